"""The leash on a target that actions move, which simulated and real arms share."""

import numpy as np

from imitate.core.spec import Array


def restraint(lead: Array, motion: Array, leash: Array) -> tuple[Array, Array]:
    """For a target that is `lead` beyond the arm: the share of `motion` to make, and how much to
    take back. Motion into an obstacle fades over the leash's second half."""
    return (2 - 2 * lead * np.sign(motion) / leash).clip(0, 1), lead - lead.clip(-leash, leash)
