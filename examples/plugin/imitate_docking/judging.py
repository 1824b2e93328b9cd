"""Another reward and another success test. Every array has one row for each world."""

import numpy as np

from imitate.core.spec import Array, Arrays


def thrifty(observations: Arrays, actions: Array) -> Array:
    """Get near the dock, on little fuel."""
    distance = np.linalg.norm(observations["dock"] - observations["position"], axis=1)
    return -distance - 0.1 * np.abs(actions).sum(axis=1)


def moored(observations: Arrays) -> Array:
    """Within a rope's length of the dock, at any speed."""
    return np.linalg.norm(observations["dock"] - observations["position"], axis=1) < 0.1
