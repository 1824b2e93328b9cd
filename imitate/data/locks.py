"""Keeping apart the processes that share a dataset folder. A killed one lets go of its locks."""

import errno
import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from imitate.core import seeds
from imitate.core.files import writing

LOCKS = ".locks"
# Some cluster file systems have no locks, and one process alone needs none.
UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP)


@contextmanager
def lock(folder: Path, name: str, *, wait: bool) -> Iterator[bool]:
    """One of a dataset folder's own locks."""
    with writing(folder):
        (folder / LOCKS).mkdir(exist_ok=True)
    with lock_file(folder / LOCKS / name, wait=wait) as is_ours:
        yield is_ours


@contextmanager
def lock_file(path: Path, *, wait: bool) -> Iterator[bool]:
    """Yield whether the lock is ours, which after waiting it always is."""
    with writing(path.parent):
        file = path.open("a")
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            is_ours = True
        except OSError as error:
            is_ours = error.errno in UNSUPPORTED
            if not is_ours and not isinstance(error, BlockingIOError):
                raise
        yield is_ours


def is_free(path: Path) -> bool:
    """Whether it is certain that no process holds the lock. Asking writes nothing."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


@contextmanager
def claim_seed(folder: Path, seed: int) -> Iterator[int]:
    """The first seed from `seed` on that no other recorder has, lest two record the same starts."""
    while True:
        with lock(folder, f"seed-{seed}", wait=False) as is_ours:
            if is_ours:
                yield seed
                return
        seed = (seed + 1) % (seeds.LARGEST + 1)
