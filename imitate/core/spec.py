"""What the numbers in observations and actions mean. None always stands for "unknown"."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

SINGLE_OBSERVATION = "observation"
"""The name given to an observation that is one unnamed array."""


@dataclass(frozen=True)
class Quaternion:
    """Four consecutive components that are one rotation."""

    start: int
    order: Literal["wxyz", "xyzw"]


@dataclass(frozen=True)
class Feature:
    """One array of a step. Tuples describe its components, in flattened order."""

    kind: Literal["vector", "image", "discrete"]
    shape: tuple[int, ...]
    dtype: str
    low: tuple[float | None, ...] | None = None
    """Inclusive, as is `high`. None within the tuple leaves that component unbounded."""
    high: tuple[float | None, ...] | None = None
    names: tuple[str, ...] | None = None
    units: tuple[str, ...] | None = None
    angles: tuple[int, ...] | None = None
    """The components that are angles in radians and wrap around."""
    quaternions: tuple[Quaternion, ...] | None = None
    source: Literal["sensed", "simulator"] | None = None
    """Whether a real robot could sense all of it, or only a simulator knows."""

    def __post_init__(self) -> None:
        if self.dtype not in np.sctypeDict or np.dtype(self.dtype).kind not in "biuf":
            raise ValueError(f"dtype '{self.dtype}' is not a type of number")
        if any(length < 0 for length in self.shape):
            raise ValueError(f"the shape {self.shape} has a negative length")
        for field in ("low", "high", "names", "units"):
            values = getattr(self, field)
            if values is not None and len(values) != self.size:
                raise ValueError(f"{len(values)} values in '{field}' for the shape {self.shape}")

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def bounds(self) -> tuple[Array, Array]:
        """Lowest and highest values in this feature's shape; infinite where there is no bound."""

        def filled(values: tuple[float | None, ...] | None, default: float) -> Array:
            known = values or (None,) * self.size
            return np.reshape([default if v is None else v for v in known], self.shape)

        return filled(self.low, -np.inf), filled(self.high, np.inf)

    def __str__(self) -> str:
        return f"{self.kind} {list(self.shape)} {self.dtype}"


@dataclass(frozen=True)
class ActionGroup:
    """The action's components `start:stop`, which drive one arm, hand or gripper."""

    name: str
    start: int
    stop: int
    mode: Literal["absolute", "delta", "velocity", "effort"] | None = None
    space: Literal["joints", "cartesian", "gripper"] | None = None
    frame: str | None = None
    """The frame that Cartesian values are expressed in."""
    opens: Literal["high", "low"] | None = None
    """Which values open a gripper."""


@dataclass(frozen=True)
class Spec:
    """Named observations and the action. It travels inside every dataset and policy."""

    observations: dict[str, Feature]
    action: Feature
    groups: tuple[ActionGroup, ...] | None = None
    rate: float | None = None
    """Actions a second."""

    def __post_init__(self) -> None:
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise ValueError(f"the rate is {self.rate}, but must be a positive number")


def conflicts(needed: Spec, offered: Spec) -> list[str]:
    """Why `offered` cannot serve where `needed` is expected, judged on what both sides know.

    Extra observations are no conflict. Nor are bounds, or the width of a number.
    """
    found: list[str] = []
    for name, feature in needed.observations.items():
        if name in offered.observations:
            found += _differences(f"observation '{name}'", feature, offered.observations[name])
        else:
            found.append(f"observation '{name}' is missing from: {', '.join(offered.observations)}")
    found += _differences("the action", needed.action, offered.action)
    offered_groups = {(group.start, group.stop): group for group in offered.groups or ()}
    for group in needed.groups or ():
        if other := offered_groups.get((group.start, group.stop)):
            fields = ("mode", "space", "frame", "opens")
            found += _known_differences(f"action group '{group.name}'", group, other, fields)
    if needed.rate and offered.rate and not math.isclose(needed.rate, offered.rate, rel_tol=0.01):
        found.append(f"the rate is {offered.rate:g} Hz, not {needed.rate:g} Hz")
    return found


def _differences(what: str, needed: Feature, offered: Feature) -> Iterator[str]:
    # Formats disagree on whether one number has the shape () or (1,).
    if needed.shape != offered.shape and not needed.size == offered.size == 1:
        yield f"{what} has shape {list(offered.shape)}, not {list(needed.shape)}"
        return
    if needed.kind != offered.kind and not (_may_be_discrete(needed) or _may_be_discrete(offered)):
        yield f"{what} is {offered.kind}, not {needed.kind}"
    fields = ["names", "units", "quaternions"]
    if needed.kind == offered.kind == "discrete":
        fields += ["low", "high"]
    yield from _known_differences(what, needed, offered, tuple(fields))


def _may_be_discrete(feature: Feature) -> bool:
    """A file with no Spec does not say whether its whole numbers are classes or quantities."""
    return feature.kind == "vector" and feature.low is None and np.dtype(feature.dtype).kind != "f"


def _known_differences(
    what: str, needed: object, offered: object, fields: tuple[str, ...]
) -> Iterator[str]:
    for field in fields:
        ours, theirs = getattr(needed, field), getattr(offered, field)
        if ours is not None and theirs is not None and ours != theirs:
            yield f"{what} has {field} {theirs!r}, not {ours!r}"
