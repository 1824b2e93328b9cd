"""Writing files so that a crash leaves the old one or the new one, never part of either."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from imitate.core.errors import InputError


def require_writable(path: Path, *, overwrite: bool) -> None:
    """Find out now, before any work, whether `path` can be written. Makes its folder."""
    with _explained(path):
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
def written_aside(path: Path) -> Iterator[Path]:
    """Yield a hidden name to write to; once the block ends well, it durably becomes `path`."""
    aside = path.with_name(f".{secrets.token_hex(6)}.partial{path.suffix}")
    with _explained(path):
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
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        if isinstance(error, FileExistsError):
            cause = f"{error.filename} is a file, not a folder"
        raise InputError(
            f"cannot write {path}: {cause}. Choose a folder that you can write to and has room."
        ) from error
