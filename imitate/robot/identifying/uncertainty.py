"""How well a fit is determined, judged by how its groups of misses agree about nearby guesses.

The usual inverse of the curvature will not do. It takes roughness for information, and so vouches
for a parameter that does nothing but stir up a contact.
"""

import numpy as np

from imitate.core.spec import Array
from imitate.robot.identifying.fitting import Problem, scales_of, surprise

NEAR, FAR = 0.07, 0.28
FLAT = 0.5
"""The deviation that stands for "not known", along a line where the cost does not clearly rise."""


def covariance(problem: Problem, at: Array, curvature: Array) -> Array:
    """First each unknown alone, and then the combinations of those that have an effect."""
    (misses,) = problem.misses(at[None])
    scales = scales_of(problem, misses)
    alone = _deviations(problem, at, np.eye(len(at)), scales)
    # One that rests on a bound is held by it.
    is_free = (alone < FLAT) & (np.minimum(at - problem.low, problem.high - at) > NEAR)
    found = np.diag(np.where(is_free, 0, alone**2))
    if is_free.any():
        _, directions = np.linalg.eigh(curvature[np.ix_(is_free, is_free)])
        axes = directions.T @ np.eye(len(at))[is_free]
        spread = axes * _deviations(problem, at, axes, scales)[:, None]
        found += spread.T @ spread
    return found


def _deviations(problem: Problem, at: Array, axes: Array, scales: Array) -> Array:
    """How far along each axis the best guess may lie: the cost's doubtful tilt over its slope."""
    guesses = at + np.multiply.outer([NEAR, -NEAR, FAR, -FAR], axes).reshape(-1, len(at))
    by_step = surprise(problem.misses(guesses.clip(problem.low, problem.high)), scales).sum(axis=2)
    by_group = np.array([np.bincount(problem.owners, costs) for costs in by_step])
    ahead, behind, far_ahead, far_behind = np.split(by_group, 4)
    rises, tilts = (far_ahead + far_behind - ahead - behind) / 2, (ahead - behind) / 2
    rise, groups = rises.sum(axis=1), by_group.shape[1]
    # A rise of less than 2 is within what the sensors' noise alone allows.
    is_clear = rise > 2 + 2 * rises.std(axis=1, ddof=1) * np.sqrt(groups)
    doubt = np.hypot(tilts.sum(axis=1), tilts.std(axis=1, ddof=1) * np.sqrt(groups)) + 1
    reach = FAR - NEAR
    return np.where(is_clear, np.minimum(reach * doubt / rise.clip(1), FLAT), FLAT)
