"""The numbers of an episode that are worth plotting, with a name for each component."""

import math
from dataclasses import dataclass

import numpy as np

from imitate.core.episode import Episode, Series
from imitate.core.spec import Array, Feature, Spec
from imitate.data.formats.lazy_frames import batches


@dataclass(frozen=True)
class Signal:
    name: str
    role: str
    """What it is to the episode, where its name does not say."""
    values: Series
    feature: Feature | None = None

    @property
    def size(self) -> int:
        return math.prod(self.values.shape[1:])

    def components(self, first: int, count: int) -> Array:
        """Some flattened components, (count, rows), as the narrowest floats that hold them.

        A wide array is never in memory all at once.
        """
        parts = []
        for part in batches(self.values, self.values.shape[0]):
            chosen = part.reshape(len(part), -1)[:, first : first + count].T
            parts.append(chosen.astype("f4" if np.can_cast(part.dtype, "f4") else "f8", order="C"))
        return np.concatenate(parts, axis=1)


def signals(spec: Spec, episode: Episode) -> list[Signal]:
    """The action first, since it is what a policy will learn."""
    found = [Signal("action", "", episode.actions, spec.action)]
    found += [
        Signal(name, "observation", episode.observations[name], feature)
        for name, feature in spec.observations.items()
        if feature.kind != "image"
    ]
    if episode.rewards is not None:
        found.append(Signal("reward", "", episode.rewards))
    if episode.proposed_actions is not None:
        found.append(Signal("proposed action", "", episode.proposed_actions, spec.action))
    found += [Signal(name, "extra", v) for name, v in episode.extras.items() if _is_numeric(v)]
    return [signal for signal in found if signal.size and signal.values.shape[0]]


def component_names(feature: Feature) -> list[str]:
    """With units, where they are known. A component with no name goes by its index."""
    names = feature.names or [f"[{index}]" for index in range(feature.size)]
    units = feature.units or [""] * feature.size
    pairs = zip(names, units, strict=True)
    return [name if unit in ("", "1") else f"{name} ({unit})" for name, unit in pairs]


def turns(episode: Episode) -> list[tuple[str, int, int]]:
    """Who acted, from which step and until which."""
    names = episode.acted_by
    if names is None or not len(names):
        return []
    starts = [0, *(1 + np.flatnonzero(names[1:] != names[:-1])).tolist()]
    stops = [*starts[1:], len(names)]
    return [(str(names[start]), start, stop) for start, stop in zip(starts, stops, strict=True)]


def _is_numeric(values: Array) -> bool:
    return values.dtype.kind in "biuf"
