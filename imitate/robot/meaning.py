"""What a profile's actions mean, in the words of a Spec."""

from typing import Literal

import numpy as np

from imitate.core.errors import InputError
from imitate.core.spec import ActionGroup, Feature, Quaternion
from imitate.robot.drive_settings import CARTESIAN_AXES, POSE_NAMES, Arm, Gripper
from imitate.robot.driving.spaces import Joints, Poses
from imitate.robot.profile import Profile

Component = tuple[str, str, float | None, float | None]
"""Its name, unit, lowest value and highest."""


def action_of(profile: Profile) -> tuple[Feature, tuple[ActionGroup, ...]]:
    components: list[Component] = []
    groups, quaternions = [], []
    for name, settings in profile.groups.items():
        start = len(components)
        if isinstance(settings, Gripper):
            closed, wide = settings.action
            components.append((name, "1", min(closed, wide), max(closed, wide)))
            opens: Literal["high", "low"] = "high" if wide > closed else "low"
            groups.append(ActionGroup(name, start, start + 1, "absolute", "gripper", opens=opens))
            continue
        components += _components(name, settings, profile)
        span = name, start, len(components), settings.mode
        if settings.is_cartesian and settings.pose:
            frame = settings.frame or profile.observations[settings.pose].frame
            groups.append(ActionGroup(*span, "cartesian", frame))
            quaternions += [Quaternion(start + 3, "wxyz")] * (settings.mode == "absolute")
        else:
            groups.append(ActionGroup(*span, "joints"))
    names, units, low, high = zip(*components, strict=True)
    if len(set(names)) < len(names):
        raise InputError(
            f"{profile.name} repeats a name in its action: {', '.join(names)}. Give each arm "
            "'names' of its own."
        )
    rotations = tuple(quaternions) or None
    feature = Feature("vector", (len(names),), "float32", low, high, names, units, None, rotations)
    return feature, tuple(groups)


def _components(name: str, arm: Arm, profile: Profile) -> list[Component]:
    sensor, limits = profile.observations[arm.joint_positions], arm.limits
    low: tuple[float | None, ...]
    high: tuple[float | None, ...]
    if not arm.is_cartesian:
        names = sensor.names or profile.joints(arm)
        units = np.broadcast_to(sensor.units or "rad", len(names)).tolist()
        low, high = limits.joint_low, limits.joint_high
    elif arm.mode == "absolute":
        names, units = POSE_NAMES, [*"mmm", *"1111"]
        low, high = (
            (*(corner or ()), *[None] * 4)
            for corner in (limits.workspace_low, limits.workspace_high)
        )
    else:
        names, units = CARTESIAN_AXES, [*"mmm", *["rad"] * 3]
    if arm.is_cartesian and len(profile.arms) > 1:
        names = tuple(f"{name}.{axis}" for axis in names)
    if arm.mode != "absolute":
        units = [f"{unit}/s" if arm.mode == "velocity" else unit for unit in units]
        low = high = (None,) * len(names)
    if arm.scale is not None:
        scales = (Poses() if arm.is_cartesian else Joints(names)).each(arm.scale)
        units = [f"{scale:g} {unit}" for scale, unit in zip(scales, units, strict=True)]
        low, high = (-1.0,) * len(names), (1.0,) * len(names)
    return list(zip(arm.names or names, units, low, high, strict=True))
