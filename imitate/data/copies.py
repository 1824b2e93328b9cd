"""Observations that hold the very action that is to be chosen."""

import numpy as np

from imitate.core.spec import Array

LEAST_CHANGES = 10
AGREEMENT = 0.98


def copied_columns(observation: Array, actions: Array) -> list[int]:
    """The columns of `observation` that equal some action component in the same row.

    Both are (steps, size). Only rows where the component has just changed count, since a joint
    at rest equals its own target quite innocently.
    """
    copies = np.zeros(observation.shape[1], bool)
    for component in actions.T.astype(float):
        rows = 1 + np.flatnonzero(np.diff(component))
        rows = rows[:: 1 + len(rows) // 1000]
        if len(rows) >= LEAST_CHANGES:
            tolerance = 1e-5 * np.ptp(component)
            equal = np.abs(observation[rows] - component[rows, None]) <= tolerance
            copies |= equal.mean(axis=0) >= AGREEMENT
    return np.flatnonzero(copies).tolist()
