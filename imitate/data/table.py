"""Arrays that may be larger than memory."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

import numpy as np

from imitate.core.errors import InputError
from imitate.core.spec import Arrays


def concatenate_on_disk(blocks: Iterable[Arrays]) -> Arrays:
    """Lay blocks of rows end to end, by name, holding one block in memory at a time.

    The results map nameless temporary files, which the system caches as far as it has room and
    removes with the process, however that ends.
    """
    files: dict[str, IO[bytes]] = {}
    rows: dict[str, np.dtype] = {}
    with ExitStack() as opened:
        for block in blocks:
            for name, values in block.items():
                if name not in files:
                    files[name] = opened.enter_context(tempfile.TemporaryFile(buffering=0))
                    rows[name] = np.dtype((values.dtype, values.shape[1:]))
                _append(files[name], np.ascontiguousarray(values, rows[name].base))
        return {name: np.asarray(np.memmap(file, rows[name])) for name, file in files.items()}


def _append(file: IO[bytes], values: np.ndarray) -> None:
    try:
        values.tofile(file)
    except OSError:
        raise InputError(
            f"{Path(tempfile.gettempdir())} has no room for a working copy of the data. Set TMPDIR "
            "to a folder that has."
        ) from None
