"""Small robomimic files, written with h5py alone, whose right answers are known."""

import json

import h5py
import numpy as np


def write_demos(path, episodes, env_name=None, masks=None):
    """Each episode is (observations by name, actions)."""
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        if env_name:
            data.attrs["env_args"] = json.dumps({"env_name": env_name, "type": 2})
        for number, (observations, actions) in enumerate(episodes):
            data[f"demo_{number}/actions"] = actions
            for name, values in observations.items():
                data[f"demo_{number}/obs/{name}"] = values
        for name, numbers in (masks or {}).items():
            file[f"mask/{name}"] = np.array([f"demo_{number}" for number in numbers], "S")
    return path


def demos_of(path, rule, size=2, episodes=20, steps=30, **options):
    """Independent random states in [−1, 1], and the action `rule(states, random)` for each."""
    random = np.random.default_rng(0)
    states = random.uniform(-1, 1, (episodes, steps, size))
    return write_demos(path, [({"state": s}, rule(s, random)) for s in states], **options)


def steer(states, random):
    return states @ [[2.0, 0.5], [-1.0, 1.5]]


def answers(policy, states):
    return np.array([(policy.reset(), policy.act(state))[1] for state in states])
