"""From motions and openings to actions, in whatever meaning a profile gives those."""

import numpy as np

from imitate.core.spec import Array
from imitate.robot.drive_settings import Arm, Gripper
from imitate.robot.driving.spaces import Space


def arm_action(arm: Arm, space: Space, rate: float, target: Array, step: Array) -> Array:
    """That which moves the target by `step`, or as far that way as one action can."""
    if arm.mode == "absolute":
        return space.moved(target, step)
    action = step / unit_step(arm, space, rate)
    return action if arm.scale is None else shortened(action, 1.0)


def unit_step(arm: Arm, space: Space, rate: float) -> Array:
    """What a delta or a velocity of 1 does in one period."""
    return space.each(arm.scale or 1.0) / (rate if arm.mode == "velocity" else 1)


def gripper_action(gripper: Gripper, opening: float) -> Array:
    return np.interp([opening], (0, 1), gripper.action)


def first_grip(opening: float) -> float:
    """The command that leaves a gripper as it is: one that is partly closed holds something."""
    return float(opening > 0.9)


def shortened(step: Array, largest: Array | float) -> Array:
    """In the same direction."""
    return step / np.abs(step / largest).max(initial=1)
