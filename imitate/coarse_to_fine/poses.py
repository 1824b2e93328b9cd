"""Poses as 4×4 matrices, and placements on the table as x, y and yaw. Any axes may lead."""

import numpy as np
from scipy.spatial.transform import Rotation

from imitate.core.angles import wrapped
from imitate.core.spec import Array

UP = np.array([0.0, 0.0, 1.0])


def pose_from(position: Array, rotation: Array) -> Array:
    pose = np.zeros((*position.shape[:-1], 4, 4))
    pose[..., :3, :3], pose[..., :3, 3], pose[..., 3, 3] = rotation, position, 1
    return pose


def planar(placement: Array) -> Array:
    """The pose that turns about the vertical by yaw, and then moves by x and y."""
    cos, sin = np.cos(placement[..., 2]), np.sin(placement[..., 2])
    pose = pose_from(placement * (1, 1, 0), np.eye(3))
    pose[..., 0, 0], pose[..., 0, 1], pose[..., 1, 0], pose[..., 1, 1] = cos, -sin, sin, cos
    return pose


def placement_of(pose: Array) -> Array:
    """x, y, and the direction of the x axis as seen from above."""
    yaw = np.arctan2(pose[..., 1, 0], pose[..., 0, 0])
    return np.stack([pose[..., 0, 3], pose[..., 1, 3], yaw], axis=-1)


def twist_between(start: Array, end: Array) -> Array:
    """A translation and a rotation vector, both along the world's axes."""
    turn = Rotation.from_matrix(end[..., :3, :3] @ start[..., :3, :3].mT, assume_valid=True)
    return np.concatenate([end[..., :3, 3] - start[..., :3, 3], turn.as_rotvec()], axis=-1)


def moved(pose: Array, twist: Array) -> Array:
    """The inverse of `twist_between`."""
    turn = Rotation.from_rotvec(twist[..., 3:]).as_matrix()
    return pose_from(pose[..., :3, 3] + twist[..., :3], turn @ pose[..., :3, :3])


def shifted(pose: Array, by: Array) -> Array:
    return pose_from(pose[..., :3, 3] + by, pose[..., :3, :3])


def length(vectors: Array) -> Array:
    return np.sqrt(np.vecdot(vectors, vectors))


def least_turn(yaw: Array, symmetry: int) -> Array:
    """The smallest turn that leaves an object looking as `yaw` does.

    The object looks the same `symmetry` times in a full turn; 0 stands for a round one.
    """
    if not symmetry:
        return np.zeros_like(yaw)
    return wrapped(yaw, 2 * np.pi / symmetry)
