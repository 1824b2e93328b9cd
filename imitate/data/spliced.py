"""An array whose rows lie, as raw bytes, in stretches of a file."""

import math
import os
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from imitate.core.errors import InputError
from imitate.core.files import reading
from imitate.core.spec import Array


@dataclass(frozen=True)
class Spliced:
    """It holds no open file, and reads only the rows that it is asked for."""

    path: Path
    row_shape: tuple[int, ...]
    dtype: str
    offsets: Sequence[int]
    """Where in the file each stretch begins."""
    bounds: Sequence[int]
    """The first row of each stretch, and then the number of rows."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.bounds[-1], *self.row_shape

    def __getitem__(self, rows: slice) -> Array:
        """Consecutive rows."""
        start, stop, _ = rows.indices(self.bounds[-1])
        (content,) = self.read([(start, stop)])
        return np.frombuffer(content, self.dtype).reshape(stop - start, *self.row_shape).copy()

    def read(self, spans: list[tuple[int, int]]) -> list[bytes]:
        """The bytes of the rows `start:stop`, for each such pair."""
        with reading(self.path):
            file = os.open(self.path, os.O_RDONLY)
            try:
                return [self._span(file, start, stop) for start, stop in spans]
            finally:
                os.close(file)

    def _span(self, file: int, start: int, stop: int) -> bytes:
        row_size = math.prod(self.row_shape) * np.dtype(self.dtype).itemsize
        parts = []
        while start < stop:
            stretch = bisect_right(self.bounds, start) - 1
            size = ((end := min(stop, self.bounds[stretch + 1])) - start) * row_size
            offset = self.offsets[stretch] + (start - self.bounds[stretch]) * row_size
            parts.append(os.pread(file, size, offset))
            if len(parts[-1]) < size:
                raise InputError(f"{self.path} is truncated. Copy or download it again.")
            start = end
        return b"".join(parts)
