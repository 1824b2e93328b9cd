"""Prints a policy's success rate in Farama's own FetchPickAndPlace-v4, through `load_policy`.

Arguments: policy, episodes. Run it with `python -O`, without which gymnasium-robotics' Fetch fails
on MuJoCo 4.
"""

import sys

import gymnasium

import imitate


def success_rate(path: str, episodes: int) -> float:
    env = gymnasium.make("gymnasium_robotics:FetchPickAndPlace-v4")
    policy = imitate.load_policy(path)
    successes = 0
    for seed in range(episodes):
        observation, info = env.reset(seed=seed)
        policy.reset()
        terminated = truncated = False
        while not (terminated or truncated):
            observation, _, terminated, truncated, info = env.step(policy.act(observation))
        successes += bool(info["is_success"])
    return successes / episodes


if __name__ == "__main__":
    print(success_rate(sys.argv[1], int(sys.argv[2])))
