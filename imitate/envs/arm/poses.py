"""Poses as rows of seven: a position, then a quaternion with w first.

SciPy and NumPy have all of this, but their checks would take half of a single world's step.
"""

import numpy as np

from imitate.core.spec import Array

_IDENTITY = np.eye(3)
_LEVI_CIVITA = np.cross(_IDENTITY[:, None], _IDENTITY)
_NEXT, _LAST = np.array([[1, 2, 0], [2, 0, 1]])


def axes(poses: Array) -> Array:
    """(rows, 3, 3) rotation matrices, whose columns are the pose's own axes."""
    w, v = poses[:, 3, None, None], poses[:, 4:]
    skew = -np.matvec(_LEVI_CIVITA, v[:, None])
    return _IDENTITY + 2 * (w * skew + skew @ skew)


def heading(poses: Array) -> Array:
    """(rows, 1): the direction of the x axis as seen from above, in radians from the world's."""
    w, x, y, z = poses[:, 3:].T
    return np.arctan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z))[:, None]


def cross(a: Array, b: Array) -> Array:
    return a.take(_NEXT, -1) * b.take(_LAST, -1) - a.take(_LAST, -1) * b.take(_NEXT, -1)


def length(vectors: Array) -> Array:
    return np.sqrt(np.vecdot(vectors, vectors))[:, None]
