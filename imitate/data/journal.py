"""Episodes in progress, in files that are only ever appended to. See datasets/README.md."""

import contextlib
import math
import os
import secrets
import shutil
import struct
import zlib
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from imitate.core import schema
from imitate.core.episode import Series
from imitate.core.errors import InputError
from imitate.core.files import reading, write_bytes, writing
from imitate.core.spec import Arrays, Spec
from imitate.data import locks
from imitate.data.formats.additions import FORMAT_VERSION, Columns, Facts, Field
from imitate.data.spliced import Spliced

JOURNALS = "journals"
HEADER, LOCK, RESERVE, SUFFIX = "header.json", "lock", "reserve", ".journal"
RESERVE_SIZE = 4 * 2**20
PREFIX = struct.Struct("<IQI")
"""Before each block: the sizes of its description and of its arrays, and the CRC-32 of both."""


@dataclass(frozen=True)
class Header:
    spec: Spec
    task: str | None = None
    imitate_format: int = FORMAT_VERSION


@dataclass(frozen=True)
class Description:
    """Of one block, whose arrays continue those of the blocks before it."""

    facts: Facts
    arrays: tuple[Field, ...]
    needless: tuple[str, ...] = ()
    """Arrays that are dropped if this block is the last."""


@dataclass(frozen=True)
class Journal:
    """One recorder's folder, with a file for each episode that is not yet saved."""

    folder: Path
    header: Header

    def path(self, episode_id: str) -> Path:
        return self.folder / f"{episode_id}{SUFFIX}"

    def append(self, facts: Facts, arrays: Arrays, needless: tuple[str, ...]) -> None:
        """Add a whole block or, if the disk refuses, nothing."""
        fields = tuple(Field(name, v.shape, v.dtype.str) for name, v in arrays.items())
        text = schema.to_json(Description(facts, fields, needless)).encode()
        body = b"".join([text, *(values.tobytes() for values in arrays.values())])
        rest = memoryview(PREFIX.pack(len(text), len(body) - len(text), zlib.crc32(body)) + body)
        with writing(self.folder), self.path(facts.id).open("ab", buffering=0) as file:
            size = file.tell()
            try:
                while rest:
                    rest = rest[file.write(rest) :]
            except OSError:
                file.truncate(size)
                raise

    def sync(self, episode_id: str) -> None:
        """Make the blocks so far outlive a power cut too, unless the episode has been forgotten."""
        path = self.path(episode_id)
        with writing(self.folder), contextlib.suppress(FileNotFoundError), path.open("r+b") as file:
            os.fsync(file)

    def forget(self, episode_id: str) -> None:
        with writing(self.folder):
            self.path(episode_id).unlink(missing_ok=True)

    def release_reserve(self) -> None:
        """Make room on a full disk for the last steps."""
        with contextlib.suppress(OSError):
            (self.folder / RESERVE).unlink()

    def is_abandoned(self) -> bool:
        return locks.is_free(self.folder / LOCK)

    def episodes(self) -> Iterator[Columns]:
        paths = []
        with contextlib.suppress(FileNotFoundError):  # Another process has just recovered them.
            paths = sorted(self.folder.glob(f"*{SUFFIX}"))
        return (episode for path in paths if (episode := read_episode(path)) is not None)

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@contextlib.contextmanager
def new_journal(dataset: Path, header: Header) -> Iterator[Journal]:
    """A journal that others know to be in use. It is left behind only if it holds episodes."""
    journal = Journal(dataset / JOURNALS / secrets.token_hex(6), header)
    with writing(dataset):
        journal.folder.mkdir(parents=True)
    # Others pass over a folder with no header, so they never find this one before it is locked.
    with locks.lock_file(journal.folder / LOCK, wait=True):
        try:
            write_bytes(journal.folder / HEADER, schema.to_json(header).encode())
            with contextlib.suppress(OSError):
                # On some file systems, zeros take no room.
                (journal.folder / RESERVE).write_bytes(os.urandom(RESERVE_SIZE))
            yield journal
        finally:
            journal.release_reserve()
            if not any(journal.folder.glob(f"*{SUFFIX}")):
                journal.remove()


def journals(dataset: Path) -> Iterator[Journal]:
    """Those of living recorders and of dead ones."""
    for path in sorted(dataset.glob(f"{JOURNALS}/*/{HEADER}")):
        try:
            header = schema.parse_json(Header, path.read_bytes(), path)
        except (OSError, InputError):
            continue
        if header.imitate_format == FORMAT_VERSION:
            yield Journal(path.parent, header)


def read_episode(path: Path) -> Columns | None:
    """As far as its blocks are whole; None if none is. The arrays stay on disk."""
    description, offsets, bounds, fields = None, {}, {}, {}
    for description, offset in _blocks(path):
        for field in description.arrays:
            if field.name not in fields:
                fields[field.name] = field
                offsets[field.name], bounds[field.name] = array("q"), array("q", [0])
            offsets[field.name].append(offset)
            bounds[field.name].append(bounds[field.name][-1] + field.shape[0])
            offset += _size(field)
    if description is None:
        return None
    arrays: dict[str, Series] = {
        name: Spliced(path, field.shape[1:], field.dtype, offsets[name], bounds[name])
        for name, field in fields.items()
        if name not in description.needless
    }
    return Columns(replace(description.facts, id=path.stem), arrays)


def _blocks(path: Path) -> Iterator[tuple[Description, int]]:
    """Each block's description and where its arrays begin, up to the first that is torn."""
    # Another process may have just recovered the episode, and removed the file.
    with reading(path), contextlib.suppress(FileNotFoundError), path.open("rb") as file:
        end = os.fstat(file.fileno()).st_size
        while len(prefix := file.read(PREFIX.size)) == PREFIX.size:
            text_size, arrays_size, checksum = PREFIX.unpack(prefix)
            if not text_size or file.tell() + text_size + arrays_size > end:
                return
            text, offset = file.read(text_size), file.tell()
            if zlib.crc32(file.read(arrays_size), zlib.crc32(text)) != checksum:
                return
            yield schema.parse_json(Description, text, path), offset


def _size(field: Field) -> int:
    return math.prod(field.shape) * np.dtype(field.dtype).itemsize
