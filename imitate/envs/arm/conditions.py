"""Whether a task file's conditions of success hold."""

from collections.abc import Callable, Iterable

import numpy as np

from imitate.core.spec import Array, Arrays
from imitate.envs.arm.poses import axes, length
from imitate.envs.arm.settings import Condition, ranges

ORIGIN = np.array([[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0]])


def _degrees(cosines: Array) -> Array:
    return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


MEASURES: dict[str, Callable[[Array, Array], Array]] = {
    "x": lambda own, other: (own - other)[:, 0],
    "y": lambda own, other: (own - other)[:, 1],
    "z": lambda own, other: (own - other)[:, 2],
    "distance": lambda own, other: length((own - other)[:, :3])[:, 0],
    "horizontal": lambda own, other: length((own - other)[:, :2])[:, 0],
    "tilt": lambda own, other: _degrees(np.vecdot(axes(own)[:, :, 2], axes(other)[:, :, 2])),
    "angle": lambda own, other: 2 * _degrees(np.abs(np.vecdot(own[:, 3:], other[:, 3:]))),
}


def satisfied(conditions: Iterable[Condition], poses: Arrays) -> Array:
    """One truth a world, from the poses of the gripper and the objects by name."""
    holding = []
    for condition in conditions:
        other = poses[condition.relative_to] if condition.relative_to else ORIGIN
        for name, (low, high) in ranges(condition).items():
            measured = MEASURES[name](poses[condition.of], other)
            holding.append((low <= measured) & (measured <= high))
    return np.all(holding, axis=0)
