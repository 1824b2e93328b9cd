"""Where an arm's target lives: among joint positions, or among poses of the hand.

A pose is x, y, z and a wxyz quaternion. A step between poses is a translation and a rotation
vector, both in the base's frame. SciPy has these, but too slowly for every watch of the guard.
"""

import math
from typing import Protocol

import numpy as np

from imitate.core.spec import Array
from imitate.robot.drive_settings import CARTESIAN_AXES, Numbers

CONJUGATE = np.array([1, -1, -1, -1])


class Space(Protocol):
    axes: tuple[str, ...]
    """The names of a step's components."""

    def between(self, start: Array, end: Array) -> Array:
        """The step from one place to another."""

    def moved(self, place: Array, step: Array) -> Array: ...

    def each(self, numbers: Numbers) -> Array:
        """A profile's numbers, as one for each axis."""


class Joints:
    def __init__(self, names: tuple[str, ...]) -> None:
        self.axes = names

    def between(self, start: Array, end: Array) -> Array:
        return end - start

    def moved(self, place: Array, step: Array) -> Array:
        return place + step

    def each(self, numbers: Numbers) -> Array:
        return np.full(len(self.axes), numbers, float)


class Poses:
    axes: tuple[str, ...] = CARTESIAN_AXES

    def between(self, start: Array, end: Array) -> Array:
        w, *axis = _product(end[3:], start[3:] * CONJUGATE)
        sine = math.hypot(*axis)
        gain = math.copysign(2 * math.atan2(sine, abs(w)) / sine, w) if sine else 0.0
        return np.array([*(end[:3] - start[:3]), *(gain * part for part in axis)])

    def moved(self, place: Array, step: Array) -> Array:
        angle = math.hypot(*step[3:])
        gain = math.sin(angle / 2) / angle if angle else 0.0
        turned = _product(np.array([math.cos(angle / 2), *(gain * step[3:])]), place[3:])
        return np.concatenate([place[:3] + step[:3], np.divide(turned, math.hypot(*turned))])

    def each(self, numbers: Numbers) -> Array:
        return np.repeat(np.array(numbers, float), len(self.axes) // np.size(numbers))


def _product(first: Array, second: Array) -> tuple[float, float, float, float]:
    (a, b, c, d), (w, x, y, z) = first.tolist(), second.tolist()
    return (
        a * w - b * x - c * y - d * z,
        a * x + b * w + c * z - d * y,
        a * y - b * z + c * w + d * x,
        a * z + b * y - c * x + d * w,
    )
