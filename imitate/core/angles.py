"""Angles in radians."""

import math

from imitate.core.spec import Array


def wrapped(angles: Array, period: float = math.tau) -> Array:
    """The equivalent angles nearest to zero."""
    return (angles + period / 2) % period - period / 2
