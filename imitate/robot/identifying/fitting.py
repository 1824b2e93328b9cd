"""Robust least squares on a rough function.

Contacts make a simulation jump about under the least change, so finite differences are mostly
noise. This is Gauss-Newton on slopes that are regressed from a cloud of guesses. The cloud is
drawn out along the directions that matter least, and shrinks from round to round.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import lsq_linear

from imitate.core.spec import Array

PRIOR = 2.0
"""How far an unknown is expected to lie from the start. It holds those that nothing else does."""
WIDTHS = (0.4, 0.4, 0.4, 0.4, 0.4, 0.3, 0.3, 0.3, 0.2, 0.2, 0.2, 0.15, 0.15, 0.1)
"""For each round, how far the cloud reaches along its longest axes."""
THINNEST = 0.1
"""Its shortest axes, as a share of that."""
STRIDES = np.array([(0.5, 0), (1, 0), (2, 0), (4, 0), (1, 4), (1, 10), (1, 25)])
"""Multiples of the Gauss-Newton step and of its part along the long axes, where roughness makes it
timid. The best is taken."""
LONGEST_STEP = 0.5
TAILS = 3
"""The degrees of freedom of the Student's t distribution that the misses are taken to follow."""


@dataclass(frozen=True)
class Problem:
    misses: Callable[[Array], Array]
    """From (guesses, unknowns) to (guesses, steps, components)."""
    start: Array
    """On scales where 1 is a large change, such as logarithms."""
    low: Array
    high: Array
    floors: Array
    """For each component, the least miss that means anything."""
    owners: Array
    """Each step's group. Misses are independent only between groups."""


def fit(problem: Problem, tick: Callable[[], object]) -> tuple[Array, Array]:
    """The unknowns, and the cost's curvature there. `tick` is called after each of `WIDTHS`."""
    now, axes = problem.start, np.eye(len(problem.start))
    (misses,) = problem.misses(now[None])
    for width in WIDTHS:
        cloud = np.clip(now + width * np.vstack([axes, -axes]), problem.low, problem.high)
        probed = problem.misses(cloud)
        curvature, gradient = _quadratic(problem, cloud - now, probed, misses)
        step = _step(problem, now, curvature, gradient + (now - problem.start) / PRIOR**2)
        axes = _principal_axes(curvature)
        steps = STRIDES @ np.array([step, axes.T @ axes @ step])
        leaps = np.clip(now + steps, problem.low, problem.high)
        # Staying is no choice, or a point that roughness happens to favour would never be left.
        tried = [*zip([*leaps, *cloud], [*problem.misses(leaps), *probed], strict=True)]
        now, misses = tried[np.argmin([_cost(problem, *each) for each in tried])]
        tick()
    return now, curvature


def _principal_axes(curvature: Array) -> Array:
    """One in each row, at most 1 long, and the shorter the more it matters."""
    sizes, directions = np.linalg.eigh(curvature)
    lengths = np.sqrt(np.maximum(np.median(sizes) / 10, sizes[0]) / sizes).clip(THINNEST, 1)
    return np.asarray(lengths[:, None] * directions.T)


def surprise(misses: Array, scales: Array) -> Array:
    """Each miss's negative log-likelihood."""
    return np.asarray((TAILS + 1) / 2 * np.log1p((misses / scales) ** 2 / TAILS) + np.log(scales))


def scales_of(problem: Problem, misses: Array) -> Array:
    """Each component's own, by maximum likelihood, so that units and noise need not be known."""
    scales = np.hypot(np.median(np.abs(misses), axis=0), problem.floors)
    for _ in range(5):
        spread = scales * np.sqrt(np.mean((misses * _weights(misses, scales)) ** 2, axis=0))
        scales = np.hypot(spread, problem.floors)
    return np.asarray(scales)


def _weights(misses: Array, scales: Array) -> Array:
    return np.asarray(np.sqrt((TAILS + 1) / (TAILS * scales**2 + misses**2)))


def _cost(problem: Problem, unknowns: Array, misses: Array) -> float:
    """The negative logarithm of the posterior."""
    prior = np.sum((unknowns - problem.start) ** 2) / (2 * PRIOR**2)
    return float(surprise(misses, scales_of(problem, misses)).sum() + prior)


def _quadratic(problem: Problem, offsets: Array, probed: Array, own: Array) -> tuple[Array, Array]:
    """The curvature and the gradient, from the misses at a point and at offsets from it."""
    design = np.pad(offsets, [(0, 1), (1, 0)])
    design[:, 0] = 1
    samples = np.concatenate([probed, own[None]]).reshape(len(design), -1)
    line = np.linalg.pinv(design) @ samples
    roughness = ((samples - design @ line) ** 2).sum(axis=0) / (len(design) - design.shape[1])
    # A miss at the instant of an impact follows no line, and must not steer the fit.
    wild = np.sqrt(line[0] ** 2 + TAILS * roughness).reshape(own.shape)
    weighted = line * _weights(wild, scales_of(problem, own)).ravel()
    slopes = weighted[1:]
    return slopes @ slopes.T + np.eye(len(slopes)) / PRIOR**2, slopes @ weighted[0]


def _step(problem: Problem, at: Array, curvature: Array, gradient: Array) -> Array:
    """To the least of the quadratic, within the bounds and a trust region."""
    root = np.linalg.cholesky(curvature)
    low, high = problem.low - at, problem.high - at
    bounds = np.maximum(low, -LONGEST_STEP), np.minimum(high, LONGEST_STEP)
    return np.asarray(lsq_linear(root.T, -np.linalg.solve(root, gradient), bounds, "bvls").x)
