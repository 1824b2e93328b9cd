"""Checking paths early, and writing so that a crash leaves the old file or the new, whole."""

import difflib
import os
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from imitate.core.errors import InputError


def require_exists(path: Path, kind: str, also: Iterable[str] = ()) -> None:
    """Refuse a path where there is nothing, suggesting the nearest neighbour or name in `also`."""
    with reading(path):
        if path.is_file() or path.is_dir():
            return
        if path.exists():
            raise InputError(f"{path} is not an ordinary file. Give the path of a saved {kind}.")
        neighbours = {other.name: str(other) for other in path.parent.glob("[!.]*")}
    neighbours |= {name: name for name in also}
    nearest = difflib.get_close_matches(path.name, neighbours, n=1)
    cure = f"Did you mean {neighbours[nearest[0]]}?" if nearest else "Check the path."
    raise InputError(f"the {kind} {path} does not exist. {cure}")


def require_writable(path: Path, *, overwrite: bool) -> None:
    """Find out now, before any work, whether `path` can be written. Makes its folder."""
    with writing(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not an ordinary file. Choose another path.")
        if path.exists() and not overwrite:
            raise InputError(f"{path} already exists. Choose another name, or add --overwrite.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=path.parent, buffering=0) as trial:
            trial.write(b"A full disk would refuse this.")


@contextmanager
def written_aside(path: Path, within: Path | None = None) -> Iterator[Path]:
    """Yield a hidden name to write to; once the block ends well, it durably becomes `path`.

    The name is beside `path`, or `within` another folder of the same file system.
    """
    aside = (within or path.parent) / f".{secrets.token_hex(6)}.partial{path.suffix}"
    with writing(path):
        try:
            yield aside
            _sync(aside)
            aside.replace(path)
            _sync(path.parent)
        finally:
            aside.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with written_aside(path) as aside:
        aside.write_bytes(content)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Explain whatever the system refuses while the block reads `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot read {path}: {error.strerror}. Check the path and permissions."
        ) from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Explain whatever the system refuses while the block writes `path`."""
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        if isinstance(error, FileExistsError):
            cause = f"{error.filename} is a file, not a folder"
        raise InputError(
            f"cannot write {path}: {cause}. Choose a folder that you can write to and has room."
        ) from error
