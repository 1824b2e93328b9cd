"""Reads Diffusion Policy's replay buffer: `data/*` end to end, parted by `meta/episode_ends`."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Array, Feature, Spec
from imitate.data.dataset import Dataset, Entry
from imitate.data.flat import is_observed
from imitate.data.formats.guards import explained, require_modest
from imitate.data.formats.lazy_frames import LazyFrames
from imitate.data.implied import NO_ACTION, no_actions, observation
from imitate.data.reading import Reading

ENDS = "meta/episode_ends"
ROLES = {
    "actions": ("action", "actions"),
    "rewards": ("reward", "rewards"),
    "timestamps": ("timestamp", "timestamps"),
}


@dataclass(frozen=True)
class Column:
    """One stored array, and how its rows become a feature's."""

    name: str
    feature: Feature
    scale: int | None = None
    """What turns stored floats into bytes, where they are bytes in disguise."""


def recognises(path: Path) -> bool:
    if path.is_dir():
        return any((path / name).is_file() for name in (".zgroup", "zarr.json", f"{ENDS}/.zarray"))
    return path.suffix.lower() == ".zip"


def open_dataset(path: Path, reading: Reading) -> Dataset:
    from imitate.data.formats import zarr_arrays

    zarr_arrays.forget()
    with explained(path):
        stored = zarr_arrays.arrays(path)
        prefix = _prefix(path, stored.names())
        if obstacle := stored.obstacle(prefix + ENDS):
            raise InputError(f"{path}: '{ENDS}' {obstacle}.")
        spans = _spans(path, stored[prefix + ENDS])
        steps = sum(map(len, spans.values()))
        columns = {}
        for name in stored.names():
            if (key := name.removeprefix(f"{prefix}data/")) == name:
                continue
            if obstacle := stored.obstacle(name):
                log.warning("%s: '%s' is left out, since it %s.", path, name, obstacle)
            else:
                columns[key] = _column(path, name, stored[name], steps)
    roles = {}
    for role, keys in ROLES.items():
        found = next(filter(columns.__contains__, keys), None)
        if found and (role == "actions" or columns[found].feature.size == 1):
            roles[role] = columns.pop(found)
    unseen = {key: column for key, column in columns.items() if not is_observed(key, columns)}
    columns = {key: column for key, column in columns.items() if key not in unseen}
    extras = {key: column for key, column in unseen.items() if column.feature.kind != "image"}
    action = roles["actions"].feature if "actions" in roles else NO_ACTION
    return Dataset(
        path=path,
        format="zarr",
        spec=Spec({key: column.feature for key, column in columns.items()}, action),
        task=None,
        entries=[Entry(episode_id, len(span)) for episode_id, span in spans.items()],
        masks={},
        load=functools.partial(_read, path, spans, columns, roles, extras),
    )


def _prefix(path: Path, names: list[str]) -> str:
    """The buffer's folder, since zipping one often adds a level or two."""
    found = [name.removesuffix(ENDS) for name in names if f"/{name}".endswith(f"/{ENDS}")]
    if not found:
        raise InputError(
            f"{path} has no Zarr array '{ENDS}'; it has {', '.join(names[:8]) or 'none at all'}. "
            "Give a Diffusion Policy replay buffer, or unpack an archive of another format."
        )
    if len(found) > 1:
        raise InputError(f"{path} holds {', '.join(found)}. Unpack it, and give one of them.")
    return found[0]


def _spans(path: Path, stored: Any) -> dict[str, range]:
    # Each end becomes Python objects of a few hundred bytes.
    require_modest(f"{path}: '{ENDS}'", (*stored.shape, 512))
    ends = stored[:]
    if not ends.size:
        raise InputError(f"{path} has no episodes. Record some, or give another dataset.")
    if ends.ndim != 1 or (ends % 1).any() or (np.diff(ends.astype(int), prepend=0) < 0).any():
        raise InputError(
            f"{path}: '{ENDS}' should be rising row numbers, but is {ends}. Write the running "
            "total of the episodes' lengths there."
        )
    stops = ends.astype(int).tolist()
    return {f"episode_{i}": span for i, span in enumerate(map(range, [0, *stops], stops))}


def _column(path: Path, name: str, array: Any, steps: int) -> Column:
    rows, shape, dtype = array.shape[0], array.shape[1:], array.dtype.name
    if rows < steps:
        raise InputError(
            f"{path}: '{name}' has {rows:,} rows, but '{ENDS}' counts {steps:,}. Remove that "
            "array, or the episodes that it lacks."
        )
    if rows > steps:
        log.warning("%s: the last %d rows of '%s' are in no episode.", path, rows - steps, name)
    require_modest(f"{path}: one step of '{name}'", shape, dtype)
    feature = observation(array.shape, array.dtype)
    if feature.kind != "image":
        return Column(name, feature)
    scale = None
    if array.dtype.kind == "f" and feature.shape[2] == 3 and steps:
        with explained(f"{path}: '{name}'"):
            sample = array[0] if array[0].any() else array[steps // 2]
        scale = 1 if sample.max() > 1 else 255
        if _as_bytes(sample, scale) is None:
            scale = None
    return Column(name, feature if scale is None else replace(feature, dtype="uint8"), scale)


def _as_bytes(values: Array, scale: int) -> Array | None:
    """None unless nothing is lost but the rounding of a division by 255."""
    scaled = values * scale
    with np.errstate(invalid="ignore"):
        whole = scaled.round().astype(np.uint8)
    return whole if np.abs(scaled - whole).max() < 1e-3 else None


def _read(
    path: Path,
    spans: dict[str, range],
    columns: dict[str, Column],
    roles: dict[str, Column],
    extras: dict[str, Column],
    episode_id: str,
) -> Episode:
    from imitate.data.formats.zarr_arrays import arrays

    span = spans[episode_id]

    def series(column: Column) -> Series:
        source, feature = f"{path}: '{column.name}' in {episode_id}", column.feature
        if feature.kind == "image":
            fetch = functools.partial(_frames, path, column, span.start)
            return LazyFrames(source, len(span), feature, fetch)
        require_modest(source, (len(span), *feature.shape), feature.dtype)
        with explained(source):
            return arrays(path)[column.name][span.start : span.stop].astype(feature.dtype)

    found = {role: series(column)[:] for role, column in roles.items()}
    return Episode(
        observations={key: series(column) for key, column in columns.items()},
        actions=found.get("actions", no_actions(len(span))),
        rewards=found["rewards"].ravel() if "rewards" in found else None,
        timestamps=found["timestamps"].ravel() if "timestamps" in found else None,
        extras={key: series(column)[:] for key, column in extras.items()},
    )


def _frames(path: Path, column: Column, first_row: int, steps: Array) -> Iterator[Array]:
    from imitate.data.formats.zarr_arrays import arrays

    array, rows = arrays(path)[column.name], first_row + steps
    # A chunk is decompressed whole, so each is visited once, and only one is in memory.
    for part in np.split(rows, np.flatnonzero(np.diff(rows // array.chunks[0])) + 1):
        block = array[part[0] : part[-1] + 1]
        for row in part:
            frame = block[row - part[0]]
            if column.scale and (frame := _as_bytes(frame, column.scale)) is None:
                raise InputError(
                    f"{path}: '{column.name}' begins as 8-bit colour stored in floats, but its "
                    f"row {row} is not. Save the images as uint8."
                )
            is_channels_first = frame.ndim == 3 and frame.shape != column.feature.shape
            yield np.moveaxis(frame, 0, -1) if is_channels_first else np.atleast_3d(frame)
