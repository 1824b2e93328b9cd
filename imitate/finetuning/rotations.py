"""One rotation can be written in several ways, and a correction must not take that for a move."""

import numpy as np

from imitate.core.spec import Array, Feature, Quaternion
from imitate.envs.replay import differences
from imitate.policy.architecture import Architecture


def nearest(actions: Array, references: Array, architecture: Architecture) -> Array:
    """The same actions, with their angles and quaternions written as near as can be to these."""
    quaternions = tuple(Quaternion(first, "wxyz") for first in architecture.action_quaternions)
    size, angles = actions.shape[1:], architecture.action_angles
    feature = Feature("vector", size, "float32", angles=angles, quaternions=quaternions)
    turns = np.isin(np.arange(feature.size), architecture.rotation_columns)
    rewritten = references + differences(feature, references, actions)
    return np.where(turns, rewritten.astype(actions.dtype), actions)
