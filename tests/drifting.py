"""Sound demonstrations of a point that goes where it is told, to spoil or edit in known ways."""

from dataclasses import replace

import numpy as np

from imitate.core.episode import Episode
from imitate.core.spec import ActionGroup, Feature, Spec
from imitate.data.dataset import Dataset, Entry
from imitate.data.store import pack

RATE, GAIN = 20, 0.05
SPEC = Spec(
    {"place": Feature("vector", (3,), "float64"), "front": Feature("image", (8, 8, 3), "uint8")},
    Feature("vector", (4,), "float64", (-1,) * 4, (1,) * 4),
    (
        ActionGroup("arm", 0, 3, "delta", "cartesian"),
        ActionGroup("grip", 3, 4, "absolute", "gripper"),
    ),
    RATE,
)


def driven_by(actions, seed=0):
    """The camera shows a new picture at every step in which the point moves."""
    random, steps = np.random.default_rng(seed), len(actions)
    moves = np.vstack([random.uniform(-1, 1, 3), GAIN * actions[:, :3]])
    pictures = random.integers(0, 256, (steps + 2, 8, 8, 3), np.uint8)
    return Episode(
        {"place": moves.cumsum(axis=0), "front": pictures[moves.any(axis=1).cumsum()]},
        actions,
        rewards=random.random(steps),
        terminated=True,
        truncated=False,
        success=True,
        timestamps=np.arange(steps + 1) / RATE,
        states={"count": np.arange(steps + 1)},
        extras={"step": np.arange(steps)},
    )


def commands(seed, steps=40):
    random = np.random.default_rng([seed, 1])
    arm = random.uniform(-0.5, 0.5, 3) + random.uniform(-0.5, 0.5, (steps, 3))
    return np.column_stack([arm, np.where(np.arange(steps) < steps // 2, 1.0, -1.0)])


def sound(count=8, first_seed=0):
    return [driven_by(commands(seed), seed) for seed in range(first_seed, first_seed + count)]


def with_rest(seed, before=0, after=0):
    """The arm is told nothing for so many steps at each end."""
    actions = np.pad(commands(seed), ((before, after), (0, 0)), "edge")
    actions[:before, :3] = actions[len(actions) - after :, :3] = 0
    return driven_by(actions, seed)


def write(path, episodes, spec=SPEC, **facts):
    """A packed file, whose episodes are e0, e1, …"""
    by_id = {f"e{number}": episode for number, episode in enumerate(episodes)}
    entries = [Entry(name, len(episode)) for name, episode in by_id.items()]
    pack(replace(Dataset(path, "", spec, None, entries, {}, by_id.get), **facts), path)
    return path
