"""Reads NumPy's .npz archives. Arrays of Python objects are never unpickled."""

import functools
import math
import shutil
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from imitate.core import files
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Array
from imitate.data import flat
from imitate.data.boundaries import checked_ends
from imitate.data.dataset import Dataset
from imitate.data.formats.guards import require_modest
from imitate.data.hdf5 import DEFLATE_BEST
from imitate.data.reading import Reading

UNPACKED_AT_ONCE = 64
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, tokenize.TokenError)


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".npz" and path.is_file()


def open_dataset(path: Path, reading: Reading) -> Dataset:
    members, others = {}, []
    with _opened(path) as archive:
        for entry in archive.infolist():
            name = entry.filename.removesuffix(".npy")
            if member := _member(path, archive, entry):
                members[name] = member
            else:
                others.append(name)
    is_imitations = members.keys() >= {"acts", "indices", "terminal"}
    columns = (_from_imitation if is_imitations else _end_to_end)(path, members)
    return flat.open_flat(path, "npz", columns, others, reading)


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with files.reading(path), zipfile.ZipFile(path) as archive:
            yield archive
    except DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or is not an .npz archive ({error}). Copy it again, or write it "
            "with numpy.savez."
        ) from error


@dataclass(frozen=True)
class Member:
    """An array in the archive. It is unpacked to a temporary file when it is first indexed."""

    path: Path
    entry: str
    checksum: int
    offset: int
    stored_shape: tuple[int, ...]
    stored_dtype: np.dtype[Any]
    is_fortran: bool
    shape: tuple[int, ...]
    """The stored one, or that with episodes and steps as one axis."""

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.stored_dtype.newbyteorder("=")

    def __getitem__(self, rows: slice | Array) -> Array:
        wanted = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        require_modest(
            f"{self.path}: {self.entry}", (len(wanted), *self.shape[1:]), self.dtype.name
        )
        file = _unpacked(self.path, self.entry, self.checksum)
        order: Any = "F" if self.is_fortran else "C"
        whole = np.memmap(file, self.stored_dtype, "r", self.offset, self.stored_shape, order)
        is_stacked = len(self.shape) < whole.ndim
        return np.asarray(
            whole[divmod(wanted, whole.shape[1]) if is_stacked else wanted], self.dtype
        )


@functools.lru_cache(UNPACKED_AT_ONCE)
def _unpacked(path: Path, entry: str, checksum: int) -> IO[bytes]:
    """Deflate cannot seek, and the checksum covers the whole array, so it is read through once."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115 - it closes on leaving the cache
    with _opened(path) as archive, archive.open(entry) as source:
        if checksum != archive.getinfo(entry).CRC:
            raise InputError(f"{path} changed while it was being read. Run the command again.")
        with files.writing(Path(tempfile.gettempdir())):
            shutil.copyfileobj(source, copy)
            copy.flush()
    return copy


def _member(path: Path, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Member | None:
    if not entry.filename.endswith(".npy"):
        return None
    with archive.open(entry) as file:
        is_first = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        (shape, is_fortran, dtype), offset = read_header(file), file.tell()
    if not shape or dtype.kind not in "biuf":
        return None
    most = DEFLATE_BEST * path.stat().st_size
    size = offset + math.prod(shape) * dtype.itemsize
    if min(shape) < 0 or size != entry.file_size or size > most:
        raise InputError(
            f"{path}: {entry.filename} declares the shape {list(shape)}, but does not hold that "
            "many numbers. Copy or save the file again."
        )
    return Member(path, entry.filename, entry.CRC, offset, shape, dtype, is_fortran, shape)


def _end_to_end(path: Path, members: dict[str, Member]) -> dict[str, flat.Column]:
    """Baselines and its like stack episodes of one length: actions are (episodes, steps, n)."""
    roles = {flat.role_of(name): member for name, member in members.items()}
    actions = roles.pop("actions", None)
    per_step = [roles[role] for role in roles if role not in (None, "observations", "lengths")]
    if actions is None or len(actions.shape) != 3 or any(len(m.shape) == 1 for m in per_step):
        return dict(members)
    episodes, steps, _ = actions.shape
    log.info("%s: reading its arrays as %d episodes of %d steps.", path, episodes, steps)
    stacked = ((episodes, steps), (episodes, steps + 1))
    columns: dict[str, flat.Column] = {
        name: replace(m, shape=(math.prod(m.shape[:2]), *m.shape[2:]))
        if m.shape[:2] in stacked
        else m
        for name, m in members.items()
    }
    return columns | {"episode_ends": steps * np.arange(1, episodes + 1)} if steps else columns


def _from_imitation(path: Path, members: dict[str, Member]) -> dict[str, flat.Column]:
    """The `imitation` library keeps the rows at which to split, and one `terminal` an episode."""
    columns: dict[str, flat.Column] = dict(members)
    steps, splits, terminal = members["acts"].shape[0], columns.pop("indices"), members["terminal"]
    ends = checked_ends(path, "indices", np.append(splits[:], steps), steps)
    if terminal.shape != ends.shape:
        raise InputError(
            f"{path}: 'terminal' has the shape {list(terminal.shape)}, but 'indices' makes "
            f"{len(ends):,} episodes. Give it one value for each."
        )
    require_modest(f"{path}: acts", (steps,))
    is_terminal = np.zeros(steps, bool)
    is_terminal[ends - 1] = terminal[:]
    return columns | {"episode_ends": ends, "terminal": is_terminal}
