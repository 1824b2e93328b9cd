"""Reads one HDF5 file that we wrote: an episode of a folder, or a packed dataset."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from imitate.core import schema
from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError, require_version
from imitate.core.spec import Spec
from imitate.data import hdf5
from imitate.data.dataset import Dataset, Entry, Mark
from imitate.data.formats.additions import (
    FORMAT_VERSION,
    VERSION_KEY,
    Columns,
    Facts,
    final_name,
    to_episode,
)
from imitate.data.hdf5 import Group, LayoutError, Numbers
from imitate.data.spliced import Spliced

FORMAT = "imitate"


def is_ours(path: Path) -> bool:
    with hdf5.opened(path) as root:
        return root.attribute(VERSION_KEY) is not None


def open_file(path: Path) -> Dataset:
    with episodes_in(path) as (root, data):
        entries = {}
        # demo_2 comes before demo_10.
        for name in sorted(data.names(), key=lambda name: (len(name), name)):
            # A bad episode must not hide the rest. Reading it says what is wrong.
            entries[name] = Entry(name, 0)
            with contextlib.suppress(InputError, *hdf5.DAMAGE):
                demo = data.group(name)
                entries[name] = _facts(path, demo).entry(len(demo.numbers("actions")))
        groups = {entry.id: name for name, entry in entries.items()}
        if not entries:
            raise LayoutError("it has no episodes. Record some, or give another dataset.")
        if len(groups) < len(entries):
            raise LayoutError("two episodes have the same id. Remove one of them.")
        spec = schema.parse_json(Spec, data.attribute("spec") or "", f"{path}: its spec")
        masks = root.group("mask").all_texts() if "mask" in root else {}
        marks = data.attribute("marks") or "{}"
        return Dataset(
            path=path,
            format=FORMAT,
            spec=spec,
            task=task_name(data),
            entries=list(entries.values()),
            masks={
                mask: [entries[name].id if name in entries else name for name in listed]
                for mask, listed in masks.items()
            },
            load=functools.partial(_read_by_id, path, spec, groups),
            marks=schema.parse_json(dict[str, Mark], marks, f"{path}: its marks"),
        )


@contextlib.contextmanager
def episodes_in(path: Path) -> Iterator[tuple[Group, Group]]:
    """The open file's root, and its group of episodes."""
    with hdf5.opened(path) as root:
        if (version := root.attribute(VERSION_KEY)) is None:
            raise LayoutError("Imitate did not write it.")
        require_version(path, version, FORMAT_VERSION)
        yield root, root.group("data")


def task_name(data: Group) -> str | None:
    name = data.attribute("task")
    return name if isinstance(name, str) else None


def read_episode(path: Path, spec: Spec, demo: Group) -> Episode:
    """The episode `demo` of the open file at `path`."""
    facts, stored = _facts(path, demo), demo.all_numbers()
    if "actions" not in stored:
        raise LayoutError(f"{demo.name} has no actions. Remove that episode.")
    images = {f"obs/{name}" for name, seen in spec.observations.items() if seen.kind == "image"}
    arrays: dict[str, Series] = {}
    for name, array in stored.items():
        final = stored.get(final_name(name) or "")
        if name.startswith("frames/"):
            arrays[name] = _in_place(path, array)
        elif name in images:
            shape = (len(array) + (final is not None), *array.shape[1:])
            last = None if final is None else final.name
            arrays[name] = hdf5.StoredFrames(path, shape, array.name, last)
        elif final is not None:
            arrays[name] = np.concatenate([array.read(), final.read()])
        elif not name.startswith("final_"):
            arrays[name] = array.read()
    return to_episode(Columns(facts, arrays), spec)


def _read_by_id(path: Path, spec: Spec, groups: dict[str, str], episode_id: str) -> Episode:
    with episodes_in(path) as (_, data):
        return read_episode(path, spec, data.group(groups[episode_id]))


def _facts(path: Path, demo: Group) -> Facts:
    return schema.parse_json(Facts, demo.attribute("facts") or "", f"{path}: {demo.name}'s facts")


def _in_place(path: Path, array: Numbers) -> Spliced:
    """Bytes to read straight from the file, since opening it as HDF5 costs more than a frame."""
    with h5py.File(path, "r", driver="stdio", locking=False) as file:
        offset = h5py.h5d.open(file.id, array.name.encode()).get_offset()
    if array.dtype != np.uint8 or (offset is None and len(array)):
        raise LayoutError(f"{array.name} should be contiguous bytes. Restore the original file.")
    if (offset or 0) + len(array) > path.stat().st_size:
        raise LayoutError(f"{array.name} is larger than its file. Restore the original file.")
    return Spliced(path, array.shape[1:], "uint8", [offset or 0], [0, len(array)])
