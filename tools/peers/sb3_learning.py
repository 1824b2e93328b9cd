"""Prints, as JSON, how fast Stable-Baselines3 learns from scratch, and how its practice goes.

Arguments: ppo or td3, the seconds to learn for, and our method's settings as JSON. It first tries
each way of using two cores, and takes the fastest. Run it with `python -O`, without which
gymnasium-robotics' Fetch fails on MuJoCo 4.
"""

import json
import sys
import time
from contextlib import closing

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO, TD3, HerReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

TRIAL = 0.08
"""Each set-up is tried for this share of the seconds."""
SET_UPS = ((2, True, 1), (8, True, 1), (8, True, 2), (8, False, 2))
"""Copies of the environment, whether each has a process, and torch's threads."""
DOOR_STEPS, FETCH_STEPS, PALM_FROM_HANDLE = 200, 50, slice(35, 38)


class DistanceCosts(gymnasium.Wrapper):
    """Version 1 pays 0.1 for each metre from the handle, where the paper charges it."""

    def step(self, action):
        seen, reward, terminated, truncated, info = self.env.step(action)
        reward -= 0.2 * np.linalg.norm(seen[PALM_FROM_HANDLE])
        return seen, reward, terminated, truncated, {"is_success": info["success"]}


def door():
    return DistanceCosts(gymnasium.make("gymnasium_robotics:AdroitHandDoor-v1"))


def fetch():
    return gymnasium.make("gymnasium_robotics:FetchPickAndPlace-v4")


def ppo(env, ours):
    layers = [ours["width"]] * ours["depth"]
    return PPO(
        "MlpPolicy",
        VecNormalize(env, gamma=ours["discount"]),
        n_steps=ours["episodes"] * DOOR_STEPS // env.num_envs,
        batch_size=ours["batch_size"],
        n_epochs=ours["epochs"],
        gamma=ours["discount"],
        gae_lambda=ours["trace"],
        policy_kwargs={
            "net_arch": {"pi": layers, "vf": layers},
            "activation_fn": torch.nn.Hardswish,
            "log_std_init": -1,
        },
        seed=0,
        device="cpu",
    )


def td3(env, ours):
    cycle, size = env.num_envs * FETCH_STEPS, env.action_space.shape
    actor = critic = [ours["width"]] * ours["depth"]
    return TD3(
        "MultiInputPolicy",
        env,
        buffer_size=200_000,
        learning_starts=cycle - 1,
        batch_size=ours["batch_size"],
        gamma=ours["discount"],
        train_freq=FETCH_STEPS,
        gradient_steps=round(ours["updates_per_step"] * cycle),
        action_noise=NormalActionNoise(np.zeros(size), np.full(size, 0.2)),
        replay_buffer_class=HerReplayBuffer,
        policy_kwargs={"net_arch": {"pi": actor, "qf": critic}},
        seed=0,
        device="cpu",
    )


class Watch(BaseCallback):
    """Stops just after a round of updates, so that every step that counts has been learned from."""

    def __init__(self, seconds):
        super().__init__()
        self.seconds, self.began, self.episodes = seconds, time.perf_counter(), []
        self.steps, self.taken = 0, 0.0

    def _on_rollout_start(self):
        self.steps, self.taken = self.model.num_timesteps, time.perf_counter() - self.began

    def _on_step(self):
        now = time.perf_counter() - self.began
        for done, info in zip(self.locals["dones"], self.locals["infos"], strict=True):
            if done:
                self.episodes.append((now, bool(info["is_success"])))
        return self.taken < self.seconds or not self.steps


def learn(method, seconds, ours, set_up):
    task, algorithm = {"ppo": (door, ppo), "td3": (fetch, td3)}[method]
    copies, apart, threads = set_up
    torch.set_num_threads(threads)
    tasks = [task] * copies
    with closing(SubprocVecEnv(tasks, "fork") if apart else DummyVecEnv(tasks)) as env:
        model, watch = algorithm(env, ours), Watch(seconds)
        model.learn(10**9, watch)
    where = "processes" if apart else "environments in one process"
    return {
        "steps_a_second": watch.steps / watch.taken,
        "episodes": watch.episodes,
        "set_up": f"{copies} {where}, torch threads {threads}",
    }


def fastest(method, seconds, ours):
    def speed(set_up):
        return learn(method, TRIAL * seconds, ours, set_up)["steps_a_second"]

    return learn(method, seconds, ours, max(SET_UPS, key=speed))


if __name__ == "__main__":
    print(json.dumps(fastest(sys.argv[1], float(sys.argv[2]), json.loads(sys.argv[3]))))
