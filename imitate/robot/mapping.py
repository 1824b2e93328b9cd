"""From a policy's terms to a robot's: by name where the policy knows them, or as the user says."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from imitate.core.actor import Actor, Decision
from imitate.core.errors import InputError, unknown
from imitate.core.spec import ActionGroup, Array, Arrays, Feature, Spec, conflicts

SAME = "same"
"""The statement that a policy's action is the profile's, number for number."""


class Mapped:
    """`actor`, which knows the world as `needed`, in a robot that offers it as `offered`.

    `statement` is the user's: the profile's name for each of the actor's numbers, with commas
    between them and a minus before any to reverse. It fills in what `needed` leaves unknown, and
    settles names and polarity. It cannot overrule a known unit, mode, frame or rate.
    """

    def __init__(self, actor: Actor, needed: Spec, offered: Spec, statement: str | None) -> None:
        self._actor = actor
        self._columns = {
            name: order
            for name, feature in needed.observations.items()
            if name in offered.observations
            if (order := _order(feature, offered.observations[name]))
        }
        seen = offered.observations | {
            name: _reordered(offered.observations[name], order)
            for name, order in self._columns.items()
        }
        _refuse(conflicts(needed, Spec(seen, needed.action, rate=offered.rate)))
        self._places, self._reversed = _pairing(needed, offered, statement)
        _refuse(list(self._differences(needed, offered)))
        low, high = (bound[self._places] for bound in offered.action.bounds())
        is_gripper = [_group_of(offered, place).space == "gripper" for place in self._places]
        self._mirror = np.where(is_gripper, low, 0) + np.where(is_gripper, high, 0)

    def __getattr__(self, name: str) -> Any:
        """Whatever else the actor has, such as its `horizon`."""
        return getattr(vars(self)["_actor"], name)

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._actor.reset(worlds, seeds)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        ordered = {name: observations[name][:, order] for name, order in self._columns.items()}
        decision = self._actor.decide(worlds, observations | ordered)
        given = decision.actions.reshape(len(worlds), -1)
        actions = np.empty(given.shape, np.promote_types(given.dtype, np.float32))
        actions[:, self._places] = np.where(self._reversed, self._mirror - given, given)
        return replace(decision, actions=actions)

    def _differences(self, needed: Spec, offered: Spec) -> Iterator[str]:
        for index, place in enumerate(self._places):
            name = (offered.action.names or ())[place]
            ours, theirs = _meaning(needed, index), _meaning(offered, place)
            if self._reversed[index] and ours["opens"]:
                ours["opens"] = "low" if ours["opens"] == "high" else "high"
            if theirs["space"] != "gripper":
                ours["range"] = None  # An arm's bounds are limits, but a gripper's are its scale.
            for key, value in ours.items():
                if value is not None and theirs[key] is not None and value != theirs[key]:
                    cure = f" (to reverse it, write -{name} in --actions)" * (key == "opens")
                    yield f"the action '{name}' has {key} {theirs[key]!r}, not {value!r}{cure}"
        for turn in needed.action.quaternions or ():
            places = self._places[turn.start : turn.start + 4]
            for other in offered.action.quaternions or ():
                wanted = [other.start + other.order.index(axis) for axis in turn.order]
                if sorted(places) == sorted(wanted) and places != wanted:
                    names = ",".join((offered.action.names or ())[place] for place in wanted)
                    yield f"the quaternion is {other.order} (write {names} in --actions)"


def _pairing(needed: Spec, offered: Spec, statement: str | None) -> tuple[list[int], list[bool]]:
    """For each of the policy's numbers, its place in the robot's action and whether it reverses."""
    names = offered.action.names or ()
    if needed.action.size != len(names):
        _refuse([f"the action is {', '.join(names)}, not {needed.action.size} numbers"])
    cure = (
        f"Check what the profile's actions mean, then add --actions {SAME} if the policy's are "
        f"{','.join(names)}. Otherwise give those names in the policy's order, with a minus before "
        "any to reverse."
    )
    if statement is None:
        if lacking := _unknown(needed):
            raise InputError(f"the policy does not know its action's {', '.join(lacking)}. {cure}")
        words = list(needed.action.names or ())
        if sorted(words) != sorted(names):
            raise InputError(f"the policy calls its actions {','.join(words)}. {cure}")
    else:
        words = list(names) if statement == SAME else [w.strip() for w in statement.split(",")]
    plain = [word if word in names else word.removeprefix("-") for word in words]
    if strangers := [name for name in plain if name not in names]:
        raise unknown("action", strangers[0], names)
    if sorted(plain) != sorted(names):
        raise InputError(f"--actions must name each of these once: {','.join(names)}.")
    if sorted(own := list(needed.action.names or ())) == sorted(plain) and own != plain:
        raise InputError(f"the policy's actions are {','.join(own)}. Give them in that order.")
    return [names.index(name) for name in plain], [word not in names for word in words]


def _unknown(spec: Spec) -> list[str]:
    lacking = {"names": spec.action.names is None, "rate": spec.rate is None}
    for index in range(spec.action.size):
        meaning = _meaning(spec, index)
        by_space = {"cartesian": ["frame"], "gripper": ["opens", "range"]}.get(meaning["space"], [])
        lacking |= {k: True for k in ("unit", "mode", "space", *by_space) if meaning[k] is None}
    return ["polarity" if key == "opens" else key for key, lacks in lacking.items() if lacks]


def _meaning(spec: Spec, index: int) -> dict[str, Any]:
    action, group = spec.action, _group_of(spec, index)
    ends = [float(bound.flat[index]) for bound in action.bounds()]
    return {
        "mode": group.mode,
        "space": group.space,
        "frame": group.frame,
        "unit": action.units[index] if action.units else None,
        "opens": group.opens,
        "range": ends if np.isfinite(ends).all() else None,
    }


def _group_of(spec: Spec, index: int) -> ActionGroup:
    found = (group for group in spec.groups or () if group.start <= index < group.stop)
    return next(found, ActionGroup("", index, index + 1))


def _order(needed: Feature, offered: Feature) -> list[int] | None:
    """Where each needed component is, if both have the same names in another order."""
    ours, theirs = needed.names or (), offered.names or ()
    if ours == theirs or sorted(ours) != sorted(theirs) or len(set(ours)) < len(ours):
        return None
    return [theirs.index(name) for name in ours]


def _reordered(feature: Feature, order: list[int]) -> Feature:
    names, units = (v and tuple(v[i] for i in order) for v in (feature.names, feature.units))
    return Feature(feature.kind, feature.shape, feature.dtype, names=names, units=units)


def _refuse(found: list[str]) -> None:
    if found:
        raise InputError(
            f"the policy does not fit this robot, where {'; '.join(found[:3])}. Use a profile that "
            "says what the policy was trained on, or train on this robot's demonstrations."
        )
