"""What each pair of keys does, worked out from the Spec alone."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace

from imitate.core.errors import InputError
from imitate.core.spec import ActionGroup, Spec

SLOTS = 7
"""The axes that a person can push at once. For an end effector they are, as the person sees it:
right, away, up, tilt away, roll clockwise, and turn clockwise from above."""
MOST_CHOICES, MOST_COMPONENTS = 100, 256
CARTESIAN = ("x", "y", "z", "rx", "ry", "rz")
CAREFUL_SPEED = 0.3


@dataclass(frozen=True)
class Axis:
    """One pair of keys, or one direction of a stick."""

    slot: int
    name: str
    weights: dict[int, float]
    """How much a push moves each of the action's components."""
    less: str = "−"
    more: str = "+"


@dataclass(frozen=True)
class Bank:
    """The axes that are under the person's fingers at one time."""

    name: str
    axes: tuple[Axis, ...]
    gripper: ActionGroup | None = None


@dataclass(frozen=True)
class Controls:
    banks: tuple[Bank, ...] = ()
    choices: tuple[int, ...] = ()
    """For a single discrete action, its values. Each step then waits for one to be chosen."""
    speed: float = 1.0
    """The share of the action's range that a key starts out asking for."""


def derive_controls(spec: Spec, azimuth: float = 0.0) -> Controls:
    """The controls for someone who looks `azimuth` degrees anticlockwise from the world's x."""
    action = spec.action
    if action.kind == "discrete" and action.size == 1:
        low, high = (bound.item() for bound in action.bounds())
        _require_at_most(high - low + 1, MOST_CHOICES, "choices")
        return Controls(choices=tuple(range(int(low), int(high) + 1)))
    _require_at_most(action.size, MOST_COMPONENTS, "components")

    names = action.names or tuple(f"action {index}" for index in range(action.size))
    groups = spec.groups or (ActionGroup("action", 0, action.size),)
    grippers = [group for group in groups if group.opens]
    banks = []
    for group in (group for group in groups if not group.opens):
        components = dict(enumerate(names[group.start : group.stop], group.start))
        heading = {"world": azimuth, "image": 90.0}.get(group.frame or "", 0.0)
        found = _cartesian_banks(group, components, heading) or _joint_banks(group, components)
        gripper = next((other for other in grippers if other.start == group.stop), None)
        banks += [replace(bank, gripper=gripper) for bank in found]
    attached = {bank.gripper for bank in banks}
    banks += [Bank(gripper.name, (), gripper) for gripper in grippers if gripper not in attached]
    is_robot = any(group.space for group in groups)
    return Controls(tuple(banks), speed=CAREFUL_SPEED if is_robot else 1.0)


def _cartesian_banks(group: ActionGroup, components: dict[int, str], azimuth: float) -> list[Bank]:
    """No bank unless the components are known to be some of x, y, z, rx, ry and rz."""
    index = {re.split(r"[\W_]", name)[-1]: number for number, name in components.items()}
    if not index.keys() <= set(CARTESIAN) and len(components) in (3, 6):
        index = dict(zip(CARTESIAN, components, strict=False))
    understood = index.keys() <= set(CARTESIAN) and len(index) == len(components)
    if group.space != "cartesian" or not understood:
        return []
    cos, sin = math.cos(math.radians(azimuth)), math.sin(math.radians(azimuth))
    directions = [
        ("sideways", "left", "right", {"x": sin, "y": -cos}),
        ("depth", "nearer", "away", {"x": cos, "y": -sin if group.frame == "image" else sin}),
        ("height", "down", "up", {"z": 1.0}),
        ("tilt", "tilt nearer", "tilt away", {"rx": -sin, "ry": cos}),
        ("roll", "↶ roll", "↷ roll", {"rx": cos, "ry": sin}),
        ("turn", "↺ turn", "↻ turn", {"rz": -1.0}),
    ]
    axes = []
    for slot, (name, less, more, direction) in enumerate(directions):
        weights = {index[n]: round(w, 9) for n, w in direction.items() if n in index}
        if any(weights.values()):
            axes.append(Axis(slot, name, weights, less, more))
    return [Bank(group.name, tuple(axes))]


def _joint_banks(group: ActionGroup, components: dict[int, str]) -> list[Bank]:
    """An axis for each component. A hand first gets one for each finger, such as FFJ0 to FFJ3."""
    singles = [(name, {number: 1.0}) for number, name in components.items()]
    if len(singles) <= SLOTS:
        return [_bank(group.name, singles)]
    banks = [
        _bank(f"{part[0][0]} to {part[-1][0]}", part)
        for part in (singles[first : first + SLOTS] for first in range(0, len(singles), SLOTS))
    ]
    fingers: dict[str, dict[int, float]] = defaultdict(dict)
    for number, name in components.items():
        fingers[name.rstrip("0123456789")][number] = 1.0
    together = [_bank(group.name, [*fingers.items()])] if 1 < len(fingers) <= SLOTS else []
    return together + banks


def _bank(name: str, axes: list[tuple[str, dict[int, float]]]) -> Bank:
    return Bank(name, tuple(Axis(slot, *axis) for slot, axis in enumerate(axes)))


def _require_at_most(count: float, most: int, what: str) -> None:
    if count > most:
        raise InputError(
            f"the action has {count:,.0f} {what}, and a person can steer at most {most}. "
            "Use an expert or a policy for this task."
        )
