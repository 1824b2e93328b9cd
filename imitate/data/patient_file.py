"""A file for HDF5 to write to, since HDF5 cannot even close a file once a write has failed."""

import io
from pathlib import Path
from typing import Any


class PatientFile(io.FileIO):
    """Hides the first failed write, and drops the rest, until `check` or closing raises it."""

    def __init__(self, path: Path, mode: str = "w+") -> None:
        self._failure: OSError | None = None
        super().__init__(path, mode)

    def write(self, content: Any, /) -> int:
        whole = rest = memoryview(content).cast("B")
        try:
            while rest and not self._failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._failure = error.with_traceback(None)  # It would keep HDF5's buffer in view.
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = self._failure or error
            return size or 0

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def __exit__(self, *_: object) -> None:
        self.close()
        self.check()
