"""An episode as our files and journals hold it: facts and named arrays. See datasets/README.md."""

import math
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from imitate.core.episode import Episode, Series
from imitate.core.spec import Array, Arrays, Spec
from imitate.data.dataset import Entry
from imitate.data.frames import CompressedFrames, Encoding, compress
from imitate.data.spliced import Spliced

FORMAT_VERSION = 1
VERSION_KEY = "imitate_format"

PLAIN_FACTS = ("seed", "success", "terminated", "truncated", "stop_reason", "partial")
PLAIN_ARRAYS = ("actions", "rewards", "timestamps", "proposed_actions")
"""These two list what an Episode holds in the same form, under the same name."""


@dataclass(frozen=True)
class Field:
    """A named array, or one named part of a row of `states`."""

    name: str
    shape: tuple[int, ...]
    dtype: str


@dataclass(frozen=True)
class Facts:
    """All of an episode that is not an array. It is one attribute, since each is slow to read."""

    id: str
    seed: int | None = None
    success: bool | None = None
    terminated: bool | None = None
    truncated: bool | None = None
    stop_reason: str | None = None
    partial: bool = False
    actors: tuple[str, ...] | None = None
    """The names that the numbers in `acted_by` stand for."""
    state_fields: tuple[Field, ...] | None = None
    encodings: dict[str, Encoding] | None = None
    """The observations that are in `frames`, and not in `obs`."""

    def entry(self, steps: int) -> Entry:
        return Entry(self.id, steps, self.success, self.seed, partial=self.partial)


@dataclass(frozen=True)
class Columns:
    facts: Facts
    arrays: dict[str, Series]
    """By their names in a file, except that `obs/NAME` and `states` include their final rows."""

    def __len__(self) -> int:
        return self.arrays["actions"].shape[0]


def to_columns(
    episode_id: str, episode: Episode, spec: Spec, *, compressed: bool, actors: tuple[str, ...] = ()
) -> Columns:
    """`actors` are those who have numbers already, in an earlier piece of the episode."""
    arrays = {name: v for name in PLAIN_ARRAYS if (v := getattr(episode, name)) is not None}
    arrays |= {f"extras/{name}": values for name, values in episode.extras.items()}
    facts = {name: getattr(episode, name) for name in PLAIN_FACTS}
    for name, feature in spec.observations.items():
        if compressed and feature.kind == "image":
            content, sizes, encoding = compress(episode.observations[name], feature)
            arrays[f"frames/{name}"], arrays[f"frame_sizes/{name}"] = content, sizes
            facts.setdefault("encodings", {})[name] = encoding
        else:
            arrays[f"obs/{name}"] = episode.observations[name]
    if episode.acted_by is not None:
        names = episode.acted_by.tolist()
        numbers = {name: number for number, name in enumerate(dict.fromkeys([*actors, *names]))}
        facts["actors"] = tuple(numbers)
        arrays["acted_by"] = np.array([numbers[name] for name in names], np.uint16)
    if episode.states:
        arrays["states"], facts["state_fields"] = _flatten(episode.states)
    return Columns(Facts(episode_id, **facts), arrays)


def to_episode(columns: Columns, spec: Spec) -> Episode:
    """Images stay on disk. An observation that is absent is left for `Dataset.read` to name."""
    facts, arrays = columns.facts, columns.arrays
    observations: dict[str, Series] = {}
    for name, feature in spec.observations.items():
        if encoding := (facts.encodings or {}).get(name):
            content = cast(Spliced, arrays[f"frames/{name}"])
            sizes = arrays[f"frame_sizes/{name}"][:].astype(np.uint32)
            bounds = np.insert(sizes.cumsum(dtype=np.int64), 0, 0)
            if content.shape != (bounds[-1],):
                raise ValueError(f"frame_sizes/{name} does not add up to frames/{name}")
            observations[name] = CompressedFrames(content, bounds, encoding, feature)
        elif (values := arrays.get(f"obs/{name}")) is not None:
            observations[name] = values if feature.kind == "image" else values[:]
    found: dict[str, Any] = {name: getattr(facts, name) for name in PLAIN_FACTS}
    found |= {name: arrays[name][:] for name in PLAIN_ARRAYS if name in arrays}
    if facts.actors is not None:
        found["acted_by"] = np.array(facts.actors, str)[arrays["acted_by"][:]]
    if facts.state_fields is not None:
        found["states"] = _unflatten(arrays["states"][:], facts.state_fields)
    extras = {
        name.removeprefix("extras/"): values[:]
        for name, values in arrays.items()
        if name.startswith("extras/")
    }
    return Episode(observations, extras=extras, **found)


def final_name(name: str) -> str | None:
    """Where a file keeps an array's row T + 1, if robomimic expects only T rows in it."""
    if name.startswith("obs/"):
        return f"final_{name}"
    return "final_state" if name == "states" else None


def _flatten(states: Arrays) -> tuple[Array, tuple[Field, ...]]:
    """Named states as the one row a step that robomimic expects, and how to part them again."""
    fields = tuple(Field(name, v.shape[1:], v.dtype.name) for name, v in states.items())
    blocks = [v.reshape(len(v), math.prod(v.shape[1:])) for v in states.values()]
    return np.hstack(blocks, dtype=np.float64), fields


def _unflatten(flat: Array, fields: tuple[Field, ...]) -> Arrays:
    states, start = {}, 0
    for field in fields:
        block = flat[:, start : start + math.prod(field.shape)]
        states[field.name] = block.reshape(len(flat), *field.shape).astype(field.dtype)
        start += block.shape[1]
    return states
