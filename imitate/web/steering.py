"""From pushes on a bank's axes to actions."""

from itertools import repeat

import numpy as np

from imitate.core.spec import ActionGroup, Array, Arrays, Feature, Spec
from imitate.web.controls import Bank

SECONDS_ACROSS = 2.0
"""How long a full push takes to carry an absolute target across its range."""
OPENING, GRIPPING = ("opening", "1"), 0.9
"""A gripper whose observed share of its full opening is below this starts closed."""


class Steering:
    """Remembers what must not move when nothing is pushed: absolute targets, and grippers."""

    def __init__(self, spec: Spec, rate: float) -> None:
        self.spec = spec
        self._low, self._high = (bound.ravel() for bound in spec.action.bounds())
        self._grippers = [group for group in spec.groups or () if group.opens]
        self._is_target, self._persists = np.zeros((2, spec.action.size), bool)
        for group in (group for group in spec.groups or () if not group.opens):
            self._is_target[group.start : group.stop] = group.mode == "absolute"
            self._persists[group.start : group.stop] = group.mode in ("velocity", "effort")

        # Where an action has no bound, a full push asks for one unit.
        self._bottom = np.where(np.isfinite(self._low), self._low, np.minimum(self._high, 0) - 1)
        self._top = np.where(np.isfinite(self._high), self._high, np.maximum(self._low, 0) + 1)
        self._stride = (self._top - self._bottom) / (SECONDS_ACROSS * rate)
        self._neutral = np.clip(0.0, self._low, self._high)
        if spec.action.kind == "discrete":
            self._neutral = (self._low + self._high) // 2
        self._rest = self._neutral.copy()
        self.is_coasting = False
        """Whether the last action would keep a robot moving until it is sent another."""

    def begin(self, observations: Arrays, resting: Array | None = None) -> None:
        """Start from where things are observed to be, so that nothing jumps or is dropped.

        Targets that are not observed are taken from the `resting` action, if there is one.
        """
        self._rest, self.is_coasting = self._neutral.copy(), False
        if resting is not None:
            self._settle(resting)
        seen = {
            meaning: value
            for name, feature in self.spec.observations.items()
            for meaning, value in zip(_meanings(feature), observations[name].flat, strict=False)
        }
        for index, meaning in enumerate(_meanings(self.spec.action)):
            if self._is_target[index]:
                self._rest[index] = seen.get(meaning, self._rest[index])
        for gripper in self._grippers:
            feature = self.spec.observations.get(gripper.name)
            is_observed = feature is not None and _meanings(feature) == [OPENING]
            self._grip(gripper, closed=is_observed and observations[gripper.name].item() < GRIPPING)

    def follow(self, action: Array) -> None:
        """Carry on from someone else's action, so that taking over neither jumps nor lets go."""
        self._settle(action)

    def _settle(self, action: Array) -> None:
        flat = np.clip(action.ravel(), self._low, self._high)
        self._rest[self._is_target] = flat[self._is_target]
        self.is_coasting = bool((flat != self._neutral)[self._persists].any())
        for gripper in self._grippers:
            self._rest[gripper.start : gripper.stop] = flat[gripper.start : gripper.stop]

    def is_closed(self, gripper: ActionGroup) -> bool:
        middle = (self._bottom + self._top)[gripper.start] / 2
        return bool(self._rest[gripper.start] < middle) == (gripper.opens == "high")

    def toggle(self, gripper: ActionGroup) -> None:
        self._grip(gripper, closed=not self.is_closed(gripper))

    def steer(self, bank: Bank, pushes: Array) -> Array:
        """The action for one push, from −1 to 1, in each slot."""
        push = np.zeros_like(self._rest)
        for axis in bank.axes:
            push[[*axis.weights]] += pushes[axis.slot] * np.array([*axis.weights.values()])
        push /= max(1.0, np.abs(push).max())  # Clipping would bend the direction.
        room = np.where(push > 0, self._top - self._neutral, self._neutral - self._bottom)
        moved = self._rest + push * np.where(self._is_target, self._stride, room)
        self._settle(moved := np.clip(moved, self._low, self._high))
        feature = self.spec.action
        whole = np.dtype(feature.dtype).kind != "f"
        return (moved.round() if whole else moved).astype(feature.dtype).reshape(feature.shape)

    def _grip(self, gripper: ActionGroup, *, closed: bool) -> None:
        extreme = self._bottom if closed == (gripper.opens == "high") else self._top
        self._rest[gripper.start : gripper.stop] = extreme[gripper.start : gripper.stop]


def _meanings(feature: Feature) -> list[tuple[str, str | None]]:
    """Each component's name and unit, if they have names."""
    return list(zip(feature.names or (), feature.units or repeat(None), strict=False))
