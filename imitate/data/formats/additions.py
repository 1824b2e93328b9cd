"""What our files hold beyond robomimic's layout. See datasets/README.md."""

import math
from dataclasses import dataclass

import numpy as np

from imitate.core.spec import Array, Arrays

FORMAT_VERSION = 1
VERSION_KEY = "imitate_format"


@dataclass(frozen=True)
class StateField:
    """One named part of a row of `states`."""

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
    actors: tuple[str, ...] | None = None
    """The names that the numbers in `acted_by` stand for."""
    state_fields: tuple[StateField, ...] | None = None


def flatten(states: Arrays) -> tuple[Array, tuple[StateField, ...]]:
    """Named states as the one row a step that robomimic expects, and how to part them again."""
    fields = tuple(StateField(name, v.shape[1:], v.dtype.name) for name, v in states.items())
    blocks = [v.reshape(len(v), math.prod(v.shape[1:])) for v in states.values()]
    return np.hstack(blocks, dtype=np.float64), fields


def unflatten(flat: Array, fields: tuple[StateField, ...]) -> Arrays:
    states, start = {}, 0
    for field in fields:
        block = flat[:, start : start + math.prod(field.shape)]
        states[field.name] = block.reshape(len(flat), *field.shape).astype(field.dtype)
        start += block.shape[1]
    return states
