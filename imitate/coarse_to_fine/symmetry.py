"""Whether an object looks the same when it is turned, and about which point."""

import cv2
import numpy as np
from scipy.optimize import minimize

from imitate.coarse_to_fine.poses import length
from imitate.core.spec import Array

ORDERS = (0, 6, 5, 4, 3, 2)
"""How often an object may look the same in a full turn; 0 is for a round one."""
ODD_TURN = 41
"""Degrees, by which only a round object can be turned unnoticed."""
TOLERANCE = 0.025
"""The most that a symmetric object differs from itself once turned, as a share of its contrast."""


def find_symmetry(plan: Array, radius: float, given: int | None = None) -> tuple[int, Array]:
    """The order, and the centre in cells from the middle, of what lies within `radius` cells.

    `plan` shows the object from above, less the table's colour. An order of 1 is no symmetry.
    """
    plan, middle = cv2.GaussianBlur(plan.astype(np.float32), (0, 0), 0.7), (len(plan) - 1) / 2
    disc = length(np.moveaxis(np.indices(plan.shape[:2]), 0, -1) - middle) < radius

    def asymmetry(centre: Array, order: int) -> float:
        degrees = 360 / order if order else ODD_TURN
        turn = cv2.getRotationMatrix2D(tuple(middle + centre), degrees, 1)
        turned = cv2.warpAffine(plan, turn, plan.shape[:2])
        return float(((turned - plan)[disc] ** 2).sum() / (plan[disc] ** 2).sum())

    options = {"initial_simplex": [(-2, -2), (2, -2), (0, 2)], "xatol": 0.02}
    for order in ORDERS if given is None else {given} - {1}:
        best = minimize(asymmetry, (0, 0), (order,), "Nelder-Mead", options=options)
        if best.fun < TOLERANCE or order == given:
            return order, best.x
    return 1, np.zeros(2)
