"""How well a fit is determined, judged by how its groups of misses agree about nearby guesses.

The usual inverse of the curvature will not do. It takes roughness for information, and so vouches
for a parameter that does nothing but stir up a contact.
"""

import numpy as np

from imitate.core.spec import Array
from imitate.robot.identifying.fitting import Problem, scales_of, surprise

NEAR = 0.07
"""A line is probed at once, twice and four times this. If that shows nothing, twice as far."""
FLAT = 0.5
"""The deviation that stands for "not known", along a line where the cost does not clearly rise."""


class Surroundings:
    """The cost around the fitted unknowns `at`."""

    def __init__(self, problem: Problem, at: Array) -> None:
        self._problem, self._at = problem, at
        self._scales = scales_of(problem, problem.misses(at[None])[0])

    def covariance(self, curvature: Array) -> Array:
        """First each unknown alone, and then the combinations of those that have an effect."""
        problem, at, each = self._problem, self._at, np.eye(len(self._at))
        alone = self._deviations(each)
        # One that rests on a bound is held by it.
        is_free = (alone < FLAT) & (np.minimum(at - problem.low, problem.high - at) > NEAR)
        found = np.diag(np.where(is_free, 0, alone**2))
        if is_free.any():
            _, directions = np.linalg.eigh(curvature[np.ix_(is_free, is_free)])
            axes = directions.T @ each[is_free]
            spread = axes * self._deviations(axes)[:, None]
            found += spread.T @ spread
        return found

    def slide(self, valley: Array) -> tuple[Array, Array]:
        """Move along a line if that clearly fits better. Gives the place, and its covariance."""
        problem = self._problem
        offsets = NEAR * np.array([0, -6, -4, -3, -2, -1, 1, 2, 3, 4, 6])
        guesses = (self._at + np.outer(offsets, valley)).clip(problem.low, problem.high)
        costs = self._costs(guesses)
        best = costs.sum(axis=1).argmin()
        are_worse = _is_clear(costs - costs[best])
        if are_worse[0]:
            self._at, offsets = guesses[best], offsets - offsets[best]
        deviation = np.abs(offsets[~are_worse]).max() / 2
        return self._at, np.outer(valley, valley) * deviation**2

    def are_worse(self, guesses: Array) -> Array:
        """Whether each clearly fits less well."""
        costs = self._costs(np.vstack([self._at, guesses]))
        return _is_clear(costs[1:] - costs[0])

    def _deviations(self, axes: Array) -> Array:
        found = self._probe(axes, NEAR)
        if (is_flat := found >= FLAT).any():
            found[is_flat] = self._probe(axes[is_flat], 2 * NEAR)
        return found

    def _probe(self, axes: Array, near: float) -> Array:
        """How far along each axis the best guess may lie: the cost's doubtful tilt over slope."""
        offsets = np.multiply.outer(near * np.outer([1, -1], [1, 2, 4]), axes)
        costs = self._costs(self._at + offsets.reshape(-1, len(self._at)))
        ahead, behind = costs.reshape(2, 3, len(axes), -1)
        levels, tilts = (ahead + behind) / 2, (ahead - behind) / 2
        rises = levels[2] - levels[0]
        # Only close by does a tilt show that the fit is off. Further out, valleys are lopsided.
        doubt = np.hypot(tilts[0].sum(axis=1), _error_of_sum(tilts[1])) + 1
        slope = rises.sum(axis=1).clip(1) / (3 * near)
        return np.where(_is_clear(rises), np.minimum(doubt / slope, FLAT), FLAT)

    def _costs(self, guesses: Array) -> Array:
        """(guesses, groups)"""
        problem = self._problem
        misses = problem.misses(guesses.clip(problem.low, problem.high))
        by_step = surprise(misses, self._scales).sum(axis=2)
        return np.array([np.bincount(problem.owners, costs) for costs in by_step])


def _is_clear(rises: Array) -> Array:
    """Whether the groups, one in each column, agree that the cost rises."""
    # By their roots, so that one group's huge rise does not count as doubt about the others'.
    roots = np.sign(rises) * np.sqrt(np.abs(rises))
    # A rise of less than 2 is within what the sensors' noise alone allows.
    return np.asarray((rises.sum(axis=1) > 2) & (roots.sum(axis=1) > 2.5 * _error_of_sum(roots)))


def _error_of_sum(terms: Array) -> Array:
    return np.asarray(terms.std(axis=1, ddof=1) * np.sqrt(terms.shape[1]))
