"""One episode's rows of a Parquet file that may hold many, read a row group at a time."""

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from pyarrow import parquet

from imitate.core.spec import Array
from imitate.data.formats.guards import require_modest


def episode_rows(path: Path, episode: int) -> Array:
    """Found by `episode_index`, since the offsets in `meta` go stale when datasets are merged."""
    return np.flatnonzero(_layout(path, path.stat().st_mtime_ns)[2] == episode)


def read_rows(path: Path, columns: tuple[str, ...], rows: Array) -> Iterator[Any]:
    """Tables that, end to end, hold these ascending rows."""
    modified = path.stat().st_mtime_ns
    starts = _layout(path, modified)[1]
    groups = np.searchsorted(starts, rows, side="right") - 1
    for group in np.unique(groups).tolist():
        wanted = rows[groups == group] - starts[group]
        table = _row_group(path, modified, group, columns)
        is_run = wanted[-1] - wanted[0] + 1 == len(wanted)
        yield table.slice(wanted[0], len(wanted)) if is_run else table.take(wanted)


@functools.lru_cache(maxsize=8)
def _layout(path: Path, modified: int) -> tuple[Any, Array, Array]:
    """The footer, the first row of each row group, and the episode of each row."""
    with parquet.ParquetFile(path) as file:
        groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
        require_modest(path, (sum(group.num_rows for group in groups),), "int64")
        for group in groups:
            require_modest(f"a row group of {path}", (group.total_byte_size,))
        episodes = file.read(["episode_index"], use_threads=False)["episode_index"]
        starts = np.cumsum([0, *(group.num_rows for group in groups)])
        return file.metadata, starts, np.array(episodes.to_pylist()).ravel()


# Without this, a file that is one row group would be read whole for every episode.
@functools.lru_cache(maxsize=4)
def _row_group(path: Path, modified: int, group: int, columns: tuple[str, ...]) -> Any:
    with parquet.ParquetFile(path, metadata=_layout(path, modified)[0]) as file:
        return file.read_row_group(group, columns, use_threads=False)
