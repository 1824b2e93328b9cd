"""Between Features and Gymnasium's spaces as Minari writes them in JSON."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from imitate.core.spec import ActionGroup, Array, Feature
from imitate.data.formats.guards import require_modest

Key = tuple[str | int, ...]
"""The way to an array through Dict spaces, by name, and Tuple spaces, by position."""


def leaves(space: dict[str, Any], key: Key, source: str) -> Iterator[tuple[Key, Feature | None]]:
    """Every array in a space. None stands for text."""
    if space["type"] in ("Dict", "Tuple"):
        parts = space["subspaces"]
        for name, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
            yield from leaves(part, (*key, name), source)
    else:
        yield key, None if space["type"] == "Text" else _feature(space, source)


def joined(parts: dict[str, Feature]) -> tuple[Feature, tuple[ActionGroup, ...]]:
    """A nested action as one vector, as a `gym:` task takes it."""
    stops = np.cumsum([part.size for part in parts.values()]).tolist()
    low, high = np.hstack([np.reshape(part.bounds(), (2, -1)) for part in parts.values()])
    dtype = np.result_type(np.float32, *(part.dtype for part in parts.values())).name
    groups = tuple(map(ActionGroup, parts, [0, *stops], stops))
    return Feature("vector", low.shape, dtype, _finite(low), _finite(high)), groups


def to_space(feature: Feature) -> dict[str, Any]:
    low, high = feature.bounds()
    if feature.kind == "discrete" and np.isfinite([low, high]).all():
        count, start = (high - low + 1).astype(int).tolist(), low.astype(int).tolist()
        if feature.shape:
            return {"type": "MultiDiscrete", "dtype": feature.dtype, "nvec": count, "start": start}
        return {"type": "Discrete", "dtype": "int64", "n": count, "start": start}
    if feature.dtype == "bool":
        low, high = np.clip([low, high], 0, 1).astype(int)
    elif np.dtype(feature.dtype).kind != "f":
        widest = np.iinfo(feature.dtype)
        below_overflow = np.nextafter(widest.max + 1.0, 0)
        low, high = np.clip([low, high], widest.min, below_overflow).astype(feature.dtype)
    box = {"type": "Box", "dtype": feature.dtype, "shape": list(feature.shape)}
    return box | {"low": low.tolist(), "high": high.tolist()}


def _feature(space: dict[str, Any], source: str) -> Feature:
    dtype = space.get("dtype", "int8" if space["type"] == "MultiBinary" else "int64")
    if space["type"] == "Box":
        shape = tuple(space["shape"])
        require_modest(source, shape, dtype)
        if dtype == "uint8" and len(shape) >= 2 and np.min(space["high"]) == 255:
            return Feature("image", shape, dtype)
        return Feature("vector", shape, dtype, _finite(space["low"]), _finite(space["high"]))
    if space["type"] == "MultiBinary":
        shape = tuple(np.ravel(space["n"]).tolist())
        # Each bound becomes a Python number.
        require_modest(source, (*shape, 64))
        counts: Array = np.full(shape, 2)
    elif space["type"] in ("Discrete", "MultiDiscrete"):
        counts = np.array(space["nvec" if "nvec" in space else "n"])
    else:
        raise ValueError(f"'{space['type']}' is not a space that Minari stores")
    low = np.broadcast_to(space.get("start", 0), counts.shape)
    return Feature("discrete", counts.shape, dtype, _finite(low), _finite(low + counts - 1))


def _finite(bound: Any) -> tuple[float | None, ...] | None:
    values = np.ravel(bound).astype(float)
    if not np.isfinite(values).any():
        return None
    return tuple(value if math.isfinite(value) else None for value in values.tolist())
