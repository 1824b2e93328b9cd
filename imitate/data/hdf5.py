"""Reading HDF5 files that may be damaged, or not HDF5 at all.

This goes through h5py's low-level objects: an episode is a dozen small arrays, and the high-level
ones cost several times as much to set up as such an array does to read.
"""

import math
from collections.abc import Container, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from imitate.core.errors import InputError
from imitate.core.spec import Array
from imitate.data import lfs

SUFFIXES = (".hdf5", ".h5")
LARGEST_ARRAY = 2**32
"""Bytes in the arrays of one episode, or in the images asked for at once."""
DEFLATE_BEST = 1032
"""The most that deflate can shrink anything by, so a size beyond it is false."""
LARGEST_UNCHECKED = 2**24
"""Bytes that are read without asking whether the file holds them."""
DEEPEST_NESTING = 16
MOST_MEMBERS = 10_000
"""Arrays and groups below one episode."""


class LayoutError(Exception):
    """The file is sound HDF5, but does not hold what it should. `opened` adds the path."""


class NotNumbersError(LayoutError):
    """Text, a lone value or a group stands where an array of numbers was asked for."""


DAMAGE = (LayoutError, OSError, RuntimeError, LookupError, ValueError, TypeError)
"""All that reading a bad file can raise."""


class Numbers:
    """An array of numbers with time first, stored in the open file and not yet read."""

    def __init__(self, handle: Any, name: str) -> None:
        self._handle, self.name = handle, name
        is_array = isinstance(handle, h5py.h5d.DatasetID)
        self.shape: tuple[int, ...] = handle.shape if is_array else ()
        if not self.shape or (dtype := handle.dtype).kind not in "biuf":
            raise NotNumbersError(f"{name} should be an array of numbers. Write it as one.")
        self.dtype: np.dtype[Any] = dtype.newbyteorder("=")
        _require_inside(handle, name)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def row_bytes(self) -> int:
        return math.prod(self.shape[1:]) * self.dtype.itemsize

    def read(self) -> Array:
        values = self.room(len(self))
        self._handle.read(h5py.h5s.ALL, h5py.h5s.ALL, values)
        return values

    def room(self, rows: int) -> Array:
        """Memory for that many rows."""
        require_within_limit(self.name, rows * self.row_bytes)
        # HDF5 makes up zeros for whatever was declared and never written.
        size = min(rows, len(self)) * self.row_bytes
        if size > LARGEST_UNCHECKED and size > DEFLATE_BEST * self._handle.get_storage_size():
            raise LayoutError(
                f"{self.name} declares the shape {list(self.shape)}, but the file does not hold "
                "that many numbers. Write them, or remove that array."
            )
        return np.empty((rows, *self.shape[1:]), self.dtype)

    def read_row(self, row: int, into: Array) -> None:
        """Fill `into`, which has the shape of an array of one or more rows, from that row on."""
        if into.size:
            chosen = self._handle.get_space()
            chosen.select_hyperslab((row,) + (0,) * (into.ndim - 1), into.shape)
            self._handle.read(h5py.h5s.create_simple(into.shape), chosen, into)

    def gather(self, rows: Array, places: Array, into: Array) -> None:
        """Put `rows[place]` at `into[place]` for each place, decompressing no chunk twice."""
        together = self.chunk_rows()
        if together == 1:
            for place in places.tolist():
                self.read_row(int(rows[place]), into[place : place + 1])
            return
        chunks = rows[places] // together
        for chunk in np.unique(chunks):
            inside = places[chunks == chunk]
            first, last = int(rows[inside].min()), int(rows[inside].max())
            block = self.room(last + 1 - first)
            self.read_row(first, block)
            into[inside] = block[rows[inside] - first]

    def chunk_rows(self) -> int:
        """How many rows are stored together, and must be decompressed together."""
        storage = self._handle.get_create_plist()
        return storage.get_chunk()[0] if storage.get_layout() == h5py.h5d.CHUNKED else 1


class Blobs:
    """A string of bytes for each step, such as a JPEG: padded rows, or rows of any length."""

    def __init__(self, handle: Any, name: str) -> None:
        _require_inside(handle, name)
        self._array, self.name = h5py.Dataset(handle), name
        require_within_limit(name, math.prod(handle.shape[1:]) * handle.dtype.itemsize)

    def __len__(self) -> int:
        return self._array.shape[0] if self._array.shape else 0

    def __getitem__(self, row: int) -> bytes:
        value = self._array[row]
        return value if isinstance(value, bytes) else np.asarray(value).tobytes()


class Group:
    """A group in an open file. Children are opened on request, and none may lead out of it."""

    def __init__(self, handle: Any, name: str) -> None:
        if not isinstance(handle, h5py.h5g.GroupID):
            raise LayoutError(f"{name} should be a group of named arrays. Write it as one.")
        self._handle, self.name = handle, name

    def __contains__(self, name: str) -> bool:
        return self._handle.links.exists(name.encode())

    def names(self) -> list[str]:
        found: list[bytes] = []
        self._handle.links.iterate(found.append)
        return [name.decode() for name in found]

    def attribute_names(self) -> list[str]:
        return list(h5py.Group(self._handle).attrs)

    def attribute(self, name: str) -> Any:
        """As a Python value, or None if it is absent."""
        if not h5py.h5a.exists(self._handle, name.encode()):
            return None
        value = np.asarray(h5py.Group(self._handle).attrs[name]).tolist()
        return value.decode() if isinstance(value, bytes) else value

    def is_group(self, name: str) -> bool:
        return name in self and isinstance(self._child(name), h5py.h5g.GroupID)

    def group(self, name: str) -> "Group":
        return Group(self._child(name), f"{self.name}/{name}")

    def numbers(self, name: str) -> Numbers:
        return Numbers(self._child(name), f"{self.name}/{name.lstrip('/')}")

    def all_numbers(self) -> dict[str, Numbers]:
        """Every array below this group, by its path from here."""
        return {path: Numbers(leaf, f"{self.name}/{path}") for path, leaf in self._leaves()}

    def rows(self, name: str) -> int | None:
        """The length of an array, for half of what `numbers` costs. None if there is none."""
        child = self._child(name) if name in self else None
        shape = child.shape if isinstance(child, h5py.h5d.DatasetID) else None
        return shape[0] if shape else None

    def blobs(self, name: str) -> Blobs:
        return Blobs(self._child(name), f"{self.name}/{name}")

    def contents(self, leave_out: Container[str] = ()) -> tuple[dict[str, Numbers], list[str]]:
        """The arrays of numbers below this group, and the paths of whatever else is there."""
        numbers, others = {}, []
        for path, leaf in self._leaves(leave_out):
            try:
                numbers[path] = Numbers(leaf, f"{self.name}/{path}")
            except NotNumbersError:
                others.append(path)
        return numbers, others

    def all_texts(self) -> dict[str, list[str]]:
        """Every list of strings below this group, by its path from here."""
        return {path: _texts(leaf, f"{self.name}/{path}") for path, leaf in self._leaves()}

    def _leaves(self, leave_out: Container[str] = ()) -> Iterator[tuple[str, Any]]:
        waiting = [(self, "", name) for name in reversed(self.names()) if name not in leave_out]
        # Groups can contain themselves, or each other many times over.
        for _ in range(MOST_MEMBERS):
            if not waiting:
                return
            parent, prefix, name = waiting.pop()
            child, path = parent._child(name), prefix + name
            if not isinstance(child, h5py.h5g.GroupID):
                yield path, child
            elif path.count("/") + 1 >= DEEPEST_NESTING:
                raise LayoutError(f"{self.name} is nested over {DEEPEST_NESTING} deep. Flatten it.")
            else:
                group = Group(child, f"{self.name}/{path}")
                waiting += [(group, f"{path}/", below) for below in reversed(group.names())]
        raise LayoutError(f"{self.name}/ holds over {MOST_MEMBERS:,} arrays. Remove some.")

    def _child(self, name: str) -> Any:
        """Follows links one at a time, since HDF5 would open any other file that they name."""
        handle, parts, detours = self._handle, name.encode().split(b"/"), 0
        while parts:
            if (part := parts.pop(0)) in (b"", b"."):
                continue
            if not isinstance(handle, h5py.h5g.GroupID) or not handle.links.exists(part):
                raise LayoutError(f"{self.name}/{name} is missing. Restore or remove that episode.")
            link = handle.links.get_info(part).type
            if link == h5py.h5l.TYPE_HARD:
                handle = h5py.h5o.open(handle, part)
            elif link != h5py.h5l.TYPE_SOFT:
                raise LayoutError(f"{self.name}/{name} links to another file. Copy its data in.")
            elif (detours := detours + 1) > DEEPEST_NESTING:
                raise LayoutError(f"{self.name}/{name} links to itself. Copy its data in.")
            else:
                target = handle.links.get_val(part)
                handle = h5py.h5g.open(handle, b"/") if target.startswith(b"/") else handle
                parts = target.split(b"/") + parts
        return handle


def top_names(path: Path) -> list[str]:
    """What a file holds at its root, to tell its format by. Nothing, if it is not sound HDF5."""
    try:
        with opened(path) as root:
            return root.names()
    except InputError:
        return []


@contextmanager
def opened(path: Path) -> Iterator[Group]:
    """The file's root, for reading. Whatever damage the block runs into becomes an InputError."""
    try:
        # Finished files never change, and cluster file systems often have no locks. With the
        # default driver, HDF5 would refuse that for a file that the caller has open too.
        with h5py.File(path, "r", driver="stdio", locking=False) as file:
            yield Group(h5py.h5g.open(file.id, b"/"), "")
    except LayoutError as error:
        raise InputError(f"{path}: {error}") from None
    except DAMAGE as error:
        raise InputError(_diagnosis(path, error)) from error


def _diagnosis(path: Path, error: Exception) -> str:
    try:
        with path.open("rb") as file:
            is_empty = not file.read(1)
    except OSError as refusal:
        return f"cannot read {path}: {refusal.strerror}. Check the path and permissions."
    if is_empty:
        return f"{path} is empty (0 bytes). Copy or record it again."
    lfs.require_content(path)
    if not h5py.is_hdf5(path):
        return f"{path} is not an HDF5 file. Give a dataset in a format of docs/formats.md."
    try:
        # Only the default driver says why a file will not open.
        h5py.File(path, "r", locking=False).close()
    except DAMAGE as reason:
        error = reason
    if "truncated" in str(error):
        return f"{path} is truncated: it ends before its contents do. Copy or download it again."
    return f"{path} is damaged ({error}). Copy or download it again."


def _texts(handle: Any, name: str) -> list[str]:
    array = h5py.Dataset(handle) if isinstance(handle, h5py.h5d.DatasetID) else None
    # An empty list is saved as floats unless its writer takes care.
    if (
        array is None
        or array.ndim != 1
        or (array.size and not h5py.check_string_dtype(array.dtype))
    ):
        raise LayoutError(f"{name} should be a list of names, such as demo_0. Write it as one.")
    _require_inside(handle, name)
    require_within_limit(name, array.size * max(array.dtype.itemsize, 64))
    return [value.decode() for value in array[()]]


def _require_inside(handle: Any, name: str) -> None:
    if handle.get_offset() is None:
        storage = handle.get_create_plist()
        if storage.get_layout() == h5py.h5d.VIRTUAL or storage.get_external_count():
            raise LayoutError(f"{name} is stored in another file. Copy its data in.")


def require_within_limit(source: object, size: int, refusal: type[Exception] = LayoutError) -> None:
    if size > LARGEST_ARRAY:
        raise refusal(
            f"{source} would take {size:,} bytes at once, over the limit of {LARGEST_ARRAY:,}. "
            "Correct its declared size, or split it."
        )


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
        rows = wanted.ravel()
        with opened(self.path) as root:
            stored = root.numbers(self.name)
            frames = stored.room(len(rows))
            is_final = (rows >= len(stored)) & (self.final_name is not None)
            stored.gather(rows, np.flatnonzero(~is_final), frames)
            if self.final_name is not None and is_final.any():
                final = root.numbers(self.final_name)
                final.gather(np.full_like(rows, len(final) - 1), np.flatnonzero(is_final), frames)
        return frames.reshape(*wanted.shape, *self.shape[1:])
