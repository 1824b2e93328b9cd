"""Puts LIBERO's rows in step. It stores with each action what was seen after that action."""

from dataclasses import replace

import numpy as np

from imitate.core.episode import Episode
from imitate.data.hdf5 import Group

LATE_EXTRAS = ("robot_states",)


def is_late(demo: Group) -> bool:
    """Not in a file that was made again by a script that corrects this, but copies attributes.

    A row of `states` comes before its action, and is the time and then the arm's joints.
    """
    if "states" not in demo or "joint_states" not in demo.group("obs"):
        return True
    joints = demo.numbers("obs/joint_states").read()
    true = demo.numbers("states").read()[..., 1 : 1 + joints.shape[-1]]
    if true.shape != joints.shape:
        return True
    return not np.abs(joints - true)[:-1].sum() < np.abs(joints[:-1] - true[1:]).sum()


def in_step(episode: Episode) -> Episode:
    """The first action goes, since what led to it was not kept. The last row becomes final."""
    return replace(
        episode,
        actions=episode.actions[1:],
        rewards=None if episode.rewards is None else episode.rewards[1:],
        states=episode.states and {name: rows[1:] for name, rows in episode.states.items()},
        extras={
            name: rows[:-1] if name in LATE_EXTRAS else rows[1:]
            for name, rows in episode.extras.items()
        },
    )
