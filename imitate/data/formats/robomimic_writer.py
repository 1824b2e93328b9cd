"""Writes one HDF5 file in robomimic's layout, with our additions. See datasets/README.md."""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path

import h5py
import numpy as np

from imitate.core import schema
from imitate.core.episode import Series
from imitate.core.spec import Array, Spec
from imitate.data.dataset import Mark
from imitate.data.formats.additions import FORMAT_VERSION, VERSION_KEY, Columns, final_name
from imitate.data.patient_file import PatientFile

GYM_TYPE = 2
"""robomimic's number for a Gym environment."""
NUMBERS_AT_ONCE = 2**19

_LINKS = h5py.h5p.create(h5py.h5p.LINK_CREATE)
_LINKS.set_create_intermediate_group(True)
_LINKS.set_char_encoding(h5py.h5t.CSET_UTF8)
_STORAGE = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
_STORAGE.set_obj_track_times(False)


def write_episodes(
    path: Path,
    spec: Spec,
    task: str | None,
    episodes: Iterable[Columns],
    masks: Mapping[str, list[str]] | None = None,
    marks: Mapping[str, Mark] | None = None,
) -> None:
    """Memory holds only a slice of one array at a time. The masks and marks name ids."""
    # HDF5 1.10's metadata is smaller, and has checksums.
    with PatientFile(path) as target, h5py.File(target, "w", libver=("v110", "v110")) as file:
        file.attrs[VERSION_KEY] = FORMAT_VERSION
        data = file.create_group("data")
        groups, total = {}, 0
        for number, episode in enumerate(episodes):
            target.check()
            groups[episode.facts.id] = f"demo_{number}"
            _write_episode(data.create_group(f"demo_{number}"), spec, episode)
            total += len(episode)
        name = task and task.removeprefix("gym:")
        data.attrs.update(
            total=total,
            spec=schema.to_json(spec),
            env_args=json.dumps({"env_name": name, "type": GYM_TYPE, "env_kwargs": {}}),
            **({} if task is None else {"task": task}),
            **({"marks": json.dumps(marks)} if marks else {}),
        )
        for mask, ids in (masks or {}).items():
            file[f"mask/{mask}"] = np.array([groups[episode_id] for episode_id in ids], "S")


def _write_episode(demo: h5py.Group, spec: Spec, episode: Columns) -> None:
    steps = len(episode)
    images = {f"obs/{name}" for name, seen in spec.observations.items() if seen.kind == "image"}
    for name, values in episode.arrays.items():
        rows = range(values.shape[0])
        if (final := final_name(name)) and len(rows) > steps:
            _write_rows(demo, final, values, rows[steps:], name in images)
            rows = rows[:steps]
        _write_rows(demo, name, values, rows, name in images)
    _write_whole(demo, "dones", (np.arange(steps) == steps - 1).astype(np.uint8))
    demo.attrs.update(num_samples=steps, facts=schema.to_json(episode.facts))


def _write_rows(demo: h5py.Group, name: str, values: Series, rows: range, is_image: bool) -> None:
    row_shape = values.shape[1:]
    at_once = 1 + NUMBERS_AT_ONCE // max(1, math.prod(row_shape))
    if not rows or (len(rows) <= at_once and not is_image):
        _write_whole(demo, name, values[rows.start : rows.stop])
        return
    # One chunk a frame keeps random access cheap.
    packing = {"chunks": (1, *row_shape), "compression": 1} if is_image else {}
    stored = demo.create_dataset(name, (len(rows), *row_shape), values[:1].dtype, **packing)
    for done in range(0, len(rows), at_once):
        part = rows[done : done + at_once]
        stored[done : done + len(part)] = values[part.start : part.stop]


def _write_whole(demo: h5py.Group, name: str, values: Array) -> None:
    """For an episode's many small arrays, h5py's `create_dataset` would take most of the time."""
    kind = h5py.h5t.py_create(values.dtype, logical=True)
    space = h5py.h5s.create_simple(values.shape)
    stored = h5py.h5d.create(demo.id, name.encode(), kind, space, _STORAGE, _LINKS)
    stored.write(h5py.h5s.ALL, h5py.h5s.ALL, np.ascontiguousarray(values))
