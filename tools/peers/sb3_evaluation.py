"""Prints the steps a second of Stable-Baselines3's evaluate_policy on Fetch pick and place.

Arguments: width, depth, number of environments. Run it with `python -O`, without which
gymnasium-robotics' Fetch fails on MuJoCo 4.
"""

import sys
import time

import gymnasium
import torch
from stable_baselines3 import SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

EPISODES = 64


def fetch() -> gymnasium.Env:
    return gymnasium.make("gymnasium_robotics:FetchPickAndPlace-v4")


def steps_a_second(width: int, depth: int, copies: int) -> float:
    torch.set_num_threads(1)
    env = make_vec_env(fetch, copies, vec_env_cls=SubprocVecEnv if copies > 1 else DummyVecEnv)
    layers = {"net_arch": [width] * depth}
    model = SAC("MultiInputPolicy", env, buffer_size=copies, policy_kwargs=layers, device="cpu")
    evaluate_policy(model, env, copies)
    began = time.perf_counter()
    _, lengths = evaluate_policy(model, env, EPISODES, return_episode_rewards=True)
    return sum(lengths) / (time.perf_counter() - began)


if __name__ == "__main__":
    print(steps_a_second(*map(int, sys.argv[1:])))
