"""Monitor: the limits on what an arm measures, which no command can keep by itself."""

import math
from collections import deque

import numpy as np

from imitate.core.spec import Array, Arrays
from imitate.robot.drive_settings import Arm
from imitate.robot.driving.governor import BreachError, require_within
from imitate.robot.driving.spaces import Joints

OVERSHOOT = 0.01
"""Metres or radians. A servo that is sent right up to a bound may pass it by so much."""
SPEED_WINDOW = 0.1
"""Seconds. Over less, the jitter of messages would look like speed."""


class Monitor:
    def __init__(self, arm: Arm, joints: tuple[str, ...]) -> None:
        self._arm, self._joints = arm, Joints(joints)
        self._positions = deque[tuple[float, Array]]()

    def require_sound(self, seen: Arrays, now: float) -> None:
        arm, limits = self._arm, self._arm.limits
        for kind, name, limit, unit in (
            ("force", arm.force, limits.force, "N"),
            ("torque", arm.torque, limits.torque, "N m"),
        ):
            if name and limit and (felt := math.hypot(*seen[name])) > limits.stop_at * limit:
                raise BreachError(
                    f"feels {felt:.3g} {unit}, which is over {limits.stop_at:.0%} of the limit "
                    f"'{kind}', {limit:g} {unit}"
                )
        positions, joints = seen[arm.joint_positions], self._joints.axes
        _require_inside("joint limits", positions, limits.joint_low, limits.joint_high, joints)
        if arm.pose and limits.workspace_low and limits.workspace_high:
            low, high = limits.workspace_low, limits.workspace_high
            _require_inside("workspace", seen[arm.pose][:3], low, high, ("x", "y", "z"))
        if limits.joint_speed is not None:
            found = "moves at {:.3g} a second in {}, where the limit 'joint_speed' is {:g}"
            fastest = self._joints.each(limits.joint_speed)
            require_within(self._speeds(positions, now), fastest, joints, found)

    def _speeds(self, positions: Array, now: float) -> Array:
        """Each value is timed from when it first showed, so a gap in the messages is no speed."""
        history = self._positions
        if not history or (positions != history[-1][1]).any():
            history.append((now, positions))
        latest = history[-1][0]
        while len(history) > 1 and history[1][0] <= latest - SPEED_WINDOW:
            history.popleft()
        then, before = history[0]
        return (positions - before) / max(latest - then, SPEED_WINDOW)


def _require_inside(
    what: str, values: Array, low: tuple[float, ...], high: tuple[float, ...], axes: tuple[str, ...]
) -> None:
    beyond = np.maximum(np.subtract(low, values), np.subtract(values, high))
    if beyond.max() > OVERSHOOT:
        axis = beyond.argmax()
        raise BreachError(
            f"is outside its {what}: {axes[axis]} is {values[axis]:.3f}, not between "
            f"{low[axis]:g} and {high[axis]:g}"
        )
