"""Reads D4RL's layout: one HDF5 file whose arrays hold all episodes end to end."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from imitate.core.spec import Array
from imitate.data import flat, hdf5
from imitate.data.dataset import Dataset
from imitate.data.reading import Reading

LARGEST_BLOCK = 2**24
"""Bytes that are kept of each array between episodes."""


def recognises(path: Path) -> bool:
    """A robot's own log may name only its clock. Then `--actions` says the rest."""
    return any(map(flat.role_of, hdf5.top_names(path)))


def open_dataset(path: Path, reading: Reading) -> Dataset:
    with hdf5.opened(path) as root:
        # `metadata` holds the weights of the policy that acted.
        arrays, others = root.contents(leave_out=("metadata",))
        columns = {
            name: StoredColumn(path, name, array.shape, array.dtype, _block_rows(array))
            for name, array in arrays.items()
        }
    return flat.open_flat(path, "d4rl", columns, others, reading)


def _block_rows(array: hdf5.Numbers) -> int:
    return max(min(array.chunk_rows(), LARGEST_BLOCK // max(array.row_bytes, 1)), 1)


@dataclass
class StoredColumn:
    """One of the file's arrays. A compressed chunk holds many episodes, so the last one is kept."""

    path: Path
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    block_rows: int
    kept: tuple[int, Array] | None = None

    def __getitem__(self, rows: slice | Array) -> Array:
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(self.shape[0])
            return self._run(start, stop)
        return hdf5.StoredFrames(self.path, self.shape, self.name, None)[rows]

    def _run(self, start: int, stop: int) -> Array:
        if (kept := self.kept) and kept[0] <= start and stop <= kept[0] + len(kept[1]):
            return kept[1][start - kept[0] : stop - kept[0]].copy()
        first = start - start % self.block_rows
        end = min(stop + -stop % self.block_rows, self.shape[0])
        with hdf5.opened(self.path) as root:
            array = root.numbers(self.name)
            values = array.room(end - first)
            array.read_row(first, values)
        last_block = max(end - self.block_rows, first)
        self.kept = last_block, values[last_block - first :].copy()
        return values[start - first : stop - first]
