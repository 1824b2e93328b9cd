"""An Env's observations under the names and in the layout that some dataset has them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from imitate.core.env import Env, Snapshot
from imitate.core.errors import InputError, unknown
from imitate.core.spec import Array, Arrays, Feature
from imitate.envs.observing import Observing
from imitate.envs.replay import rebuilt_start

_SLICE = re.compile(r"(.+)\[(\d*):(\d*)\]")


@dataclass(frozen=True)
class Part:
    """The components `start:stop` of an observation, flattened."""

    name: str
    start: int
    stop: int


class Rekeyed(Observing):
    """Observes only `keys`, each made of parts laid end to end: "observation[0:3],goal"."""

    def __init__(self, env: Env, keys: Mapping[str, str]) -> None:
        self._sources = sources = env.spec.observations
        self._parts = {
            key: [_parse(item.strip(), sources) for item in text.split(",")]
            for key, text in keys.items()
        }
        super().__init__(env, {key: _joined(parts, sources) for key, parts in self._parts.items()})

    def observe(self, worlds: Array, snapshot: Snapshot) -> Arrays:
        def columns(part: Part) -> Array:
            return snapshot.observations[part.name].reshape(len(worlds), -1)[
                :, part.start : part.stop
            ]

        return {
            key: np.hstack([*map(columns, self._parts[key])]).reshape(-1, *feature.shape)
            for key, feature in self.spec.observations.items()
        }

    def rebuild(self, state: Arrays, observation: Arrays) -> Arrays | None:
        """The Env knows its observations by their own names, and only if they are whole."""
        own = {name: np.full(feature.size, np.nan) for name, feature in self._sources.items()}
        for key in self._parts.keys() & observation.keys():
            ends = np.cumsum([part.stop - part.start for part in self._parts[key]])
            for part, values in zip(
                self._parts[key], np.split(observation[key].ravel(), ends[:-1]), strict=True
            ):
                own[part.name][part.start : part.stop] = values
        whole = {name: values for name, values in own.items() if np.isfinite(values).all()}
        return rebuilt_start(self.env, state, whole)


def _parse(item: str, sources: Mapping[str, Feature]) -> Part:
    match = None if item in sources else _SLICE.fullmatch(item)
    name, start, stop = match.groups() if match else (item, "", "")
    if name not in sources:
        raise unknown("observation", name, sources, "Write a part of one as NAME[START:STOP].")
    size = sources[name].size
    part = Part(name, int(start or 0), int(stop or size))
    if not part.start < part.stop <= size:
        raise InputError(f"'{item}' is not a range within {name}[0:{size}]. Correct it.")
    return part


def _joined(parts: Sequence[Part], sources: Mapping[str, Feature]) -> Feature:
    """What is known of every part stays known."""
    features = [sources[part.name] for part in parts]
    if len(parts) == 1 and parts[0].stop - parts[0].start == features[0].size:
        return features[0]
    if images := [part.name for part in parts if sources[part.name].kind == "image"]:
        raise InputError(f"the image '{images[0]}' cannot be cut or joined. Give it its own key.")

    def each(field: str) -> Any:
        known = [getattr(feature, field) for feature in features]
        if None in known:
            return None
        return tuple(
            v
            for part, values in zip(parts, known, strict=True)
            for v in values[part.start : part.stop]
        )

    size, angles, quaternions = 0, [], []
    for part, feature in zip(parts, features, strict=True):
        shift, kept = size - part.start, range(part.start, part.stop)
        angles += [index + shift for index in feature.angles or () if index in kept]
        quaternions += [
            replace(turn, start=turn.start + shift)
            for turn in feature.quaternions or ()
            if turn.start in kept and turn.start + 3 in kept
        ]
        size += len(kept)
    origins = {feature.source for feature in features}
    return Feature(
        "vector",
        (size,),
        np.result_type(*(feature.dtype for feature in features)).name,
        **{field: each(field) for field in ("low", "high", "names", "units")},
        angles=tuple(angles) or None,
        quaternions=tuple(quaternions) or None,
        source="simulator" if "simulator" in origins else None if None in origins else "sensed",
    )
