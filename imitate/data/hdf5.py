"""Reading HDF5 files that may be damaged, or not HDF5 at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from imitate.core.errors import InputError
from imitate.core.spec import Array

LARGEST_ARRAY = 2**32
"""Bytes in one array of one episode, images aside."""


class LayoutError(Exception):
    """The file is sound HDF5, but does not hold what it should. `opened` adds the path."""


@contextmanager
def opened(path: Path) -> Iterator[h5py.File]:
    """The file, for reading. Whatever damage the block runs into becomes an InputError."""
    try:
        # Finished files never change, and cluster file systems often have no locks.
        with h5py.File(path, "r", locking=False) as file:
            yield file
    except LayoutError as error:
        raise InputError(f"{path}: {error}") from None
    except (OSError, RuntimeError, KeyError, ValueError, TypeError) as error:
        raise InputError(_diagnosis(path, error)) from error


def _diagnosis(path: Path, error: Exception) -> str:
    if isinstance(error, OSError) and error.errno:
        return f"cannot read {path}: {os.strerror(error.errno)}. Check the path and permissions."
    if path.stat().st_size == 0:
        return f"{path} is empty (0 bytes). Copy or record it again."
    if not h5py.is_hdf5(path):
        return f"{path} is not an HDF5 file. Give a robomimic .hdf5 file or a recorded folder."
    if "truncated" in str(error):
        return f"{path} is truncated: it ends before its contents do. Copy or download it again."
    return f"{path} is damaged ({error}). Copy or download it again."


def members(group: h5py.Group) -> dict[str, Any]:
    """A group's children, none of which may lead out of the file."""
    found = {}
    for name in group:
        outside = group.id.links.get_info(name.encode()).type == h5py.h5l.TYPE_EXTERNAL
        child = None if outside else group[name]
        if child is None or child.id.fileno != group.id.fileno:
            raise LayoutError(f"{group.name}/{name} links to another file. Copy its data in.")
        found[name] = child
    return found


def arrays_under(node: Any, depth: int = 16) -> dict[str, h5py.Dataset]:
    """Every array below a group, by its path from there."""
    if not isinstance(node, h5py.Group) or depth == 0:
        raise LayoutError(f"{node.name} should be a group of named arrays. Write it as one.")
    found: dict[str, h5py.Dataset] = {}
    for name, child in members(node).items():
        if isinstance(child, h5py.Group):
            found |= {f"{name}/{k}": array for k, array in arrays_under(child, depth - 1).items()}
        else:
            found[name] = child
    return found


def numbers(node: Any) -> h5py.Dataset:
    """`node`, if it is an array of numbers that is stored in this file."""
    if not isinstance(node, h5py.Dataset) or node.dtype.kind not in "biuf" or not node.shape:
        raise LayoutError(f"{node.name} should be an array of numbers. Write it as one.")
    if node.id.get_offset() is None and (node.is_virtual or node.external):
        raise LayoutError(f"{node.name} is stored in another file. Copy its data in.")
    return node


def read(node: Any) -> Array:
    if numbers(node).nbytes > LARGEST_ARRAY:
        raise LayoutError(
            f"{node.name} declares {node.nbytes:,} bytes, over the limit of {LARGEST_ARRAY:,}. "
            "Split the episode."
        )
    return node[()]


def text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


@dataclass(frozen=True)
class StoredFrames:
    """Images that stay on disk until they are indexed by step."""

    path: Path
    shape: tuple[int, ...]
    name: str
    final_name: str | None
    """The array whose last row is the final image, if that is stored apart."""

    def __getitem__(self, steps: Any) -> Array:
        wanted = np.arange(self.shape[0])[steps]
        with opened(self.path) as file:
            stored = file[self.name]
            frames = np.empty((wanted.size, *self.shape[1:]), stored.dtype)
            for frame, step in zip(frames, wanted.flat, strict=True):
                frame[:] = stored[step] if step < len(stored) else file[self.final_name][-1]
        return frames.reshape(*wanted.shape, *self.shape[1:])
