"""Poses as rows of seven: a position, then a quaternion with w first."""

import numpy as np
from scipy.spatial.transform import Rotation

from imitate.core.spec import Array

_NEXT, _LAST = np.array([[1, 2, 0], [2, 0, 1]])


def attitude(poses: Array) -> Rotation:
    return Rotation.from_quat(poses[:, 3:], scalar_first=True)


def heading(poses: Array) -> Array:
    """(rows, 1): the direction of the x axis as seen from above, in radians from the world's."""
    w, x, y, z = poses[:, 3:].T
    return np.arctan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z))[:, None]


def wrapped(angles: Array, period: float = 2 * np.pi) -> Array:
    """The equivalent angles nearest to zero."""
    return (angles + period / 2) % period - period / 2


def cross(a: Array, b: Array) -> Array:
    """As `np.cross`, whose checks would take a quarter of a single world's step."""
    return a[..., _NEXT] * b[..., _LAST] - a[..., _LAST] * b[..., _NEXT]


def length(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=1, keepdims=True)
