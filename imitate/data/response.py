"""Which observations answer to which action components, and how many steps later."""

from collections.abc import Sequence

import numpy as np

from imitate.core.spec import Array
from imitate.data.motion import Motion

DELAYS = (-2, -1, 0, 1, 2)
"""Steps from an action to the motion that it causes. 0 is right: action t moves t to t + 1."""
LEAST_STEPS = 100
CLEAR = 0.6
SHARP, MARGIN = 0.8, 0.08


def responses(motions: Sequence[Motion]) -> Array | None:
    """Correlations as (delays, action components, observed columns). None if steps are too few.

    Smooth motion resembles its commands at every delay, so this compares their jolts: changes of
    velocity against changes of a relative command, or against an absolute one's acceleration.
    """
    reach = max(DELAYS)
    lost = 2 + 2 * reach
    motions = [motion for motion in motions if len(motion) > lost]
    if sum(len(motion) - lost for motion in motions) < LEAST_STEPS or not motions[0].observed.size:
        return None
    # All three are cut so that their rows are about the same steps.
    relative = np.vstack([np.diff(m.actions, axis=0)[reach : -reach - 1] for m in motions])
    absolute = np.vstack([np.diff(m.actions, 2, axis=0)[reach - 1 : -reach - 1] for m in motions])
    jolts = [np.diff(motion.observed, 2, axis=0) for motion in motions]
    found = []
    for delay in DELAYS:
        later = np.vstack([jolt[reach + delay : len(jolt) - reach + delay] for jolt in jolts])
        found.append(np.maximum(_correlations(relative, later), _correlations(absolute, later)))
    return np.array(found) * _are_smooth(motions)


def delay_of(correlations: Array) -> int:
    """0, unless the components that clearly move something agree on another delay."""
    best = correlations.max(axis=2)
    clear = best[:, best.max(axis=0) > CLEAR]
    if not clear.size:
        return 0
    scores = np.median(clear, axis=1)
    # It must leave under half as much unexplained as the delay that the dataset claims.
    claimed = scores[DELAYS.index(0)]
    is_sharp = scores.max() > max(SHARP, claimed + MARGIN, (1 + claimed) / 2)
    return DELAYS[scores.argmax()] if is_sharp else 0


def driven_columns(correlations: Array) -> Array:
    """(action components, observed columns): whether the one clearly moves the other."""
    return correlations.max(axis=0) > CLEAR


def _correlations(first: Array, second: Array) -> Array:
    def unit(values: Array) -> Array:
        centred = values - values.mean(axis=0)
        return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-30)

    return unit(first).T @ unit(second)


def _are_smooth(motions: Sequence[Motion]) -> Array:
    """Whether each column is like a position. Others may be what the action was computed from."""
    changes = np.vstack([np.diff(motion.observed, axis=0) for motion in motions])
    return changes.var(axis=0) < 0.5 * np.vstack([m.observed for m in motions]).var(axis=0)
