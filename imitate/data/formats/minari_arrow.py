"""Minari's Arrow and Parquet storage: a folder for each episode, with T + 1 rows."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from imitate.core import schema
from imitate.core.episode import Series
from imitate.core.spec import Array, Feature
from imitate.data import lfs
from imitate.data.formats.arrow_columns import to_array
from imitate.data.formats.guards import explained, require_modest
from imitate.data.formats.lazy_frames import LazyFrames, decode_picture
from imitate.data.formats.minari_spaces import Key


class ArrowEpisodes:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def numbers(self) -> list[int]:
        return sorted(int(child.name) for child in self._folder.iterdir() if child.name.isdecimal())

    def steps(self, number: int) -> int:
        return int(self.fact(number, "total_steps"))

    def fact(self, number: int, name: str) -> Any:
        path = self._folder / str(number) / "metadata.json"
        with explained(path):
            found = schema.read_json(path.read_bytes(), path)
        for part in name.split("/"):
            found = found.get(part) if isinstance(found, dict) else None
        return found

    def facts(self, number: int, prefix: str) -> dict[str, Any]:
        return self.fact(number, prefix) or {}

    def info(self, number: int, name: str) -> Array | None:
        folder = self._folder / str(number)
        with explained(folder):
            column = _column(folder, ("infos", name))
            return (
                None if column is None else to_array(column, Feature("vector", (), "float64"), name)
            )

    def series(self, number: int, key: Key, feature: Feature) -> Series:
        folder, name = self._folder / str(number), "/".join(map(str, key))
        steps = self.steps(number)
        # Every column is padded to the length of the observations.
        rows = steps + (key[0] == "observations")
        if feature.kind == "image":
            fetch = functools.partial(_frames, folder, key, feature)
            return LazyFrames(f"{folder}: '{name}'", rows, feature, fetch)
        with explained(folder):
            if (column := _column(folder, key)) is None:
                raise KeyError(name)
            if len(column) not in (steps, steps + 1):
                raise ValueError(f"'{name}' has {len(column)} rows, but 'total_steps' is {steps}")
            return to_array(column[:rows], feature, name)


@contextmanager
def opened(folder: Path) -> Iterator[ArrowEpisodes]:
    yield ArrowEpisodes(folder)


def _column(folder: Path, key: Key) -> Any:
    """None if there is no such column. Its neighbours, which may be images, stay on disk."""
    parts = []
    for path in sorted(folder.glob("part-*"), key=lambda path: (len(path.name), path.name)):
        lfs.require_content(path)
        if path.suffix == ".parquet":
            with parquet.ParquetFile(path) as file:
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                require_modest(path, (sum(group.total_byte_size for group in groups),))
                parts.append(file.read([".".join(map(str, key))], use_threads=False))
        else:
            with pa.memory_map(str(path)) as mapped:
                parts.append(pa.ipc.open_file(mapped).read_all())
            # Mapped buffers are taken on trust until they are validated.
            parts[-1].validate(full=True)
    table = pa.concat_tables(parts)
    if key[0] not in table.column_names:
        return None
    column = table[key[0]]
    for name in map(str, key[1:]):
        if (position := column.type.get_field_index(name)) < 0:
            return None
        column = column.flatten()[position]
    return column


def _frames(folder: Path, key: Key, feature: Feature, steps: Array) -> Iterator[Array]:
    column = _column(folder, key)
    for step in steps.tolist():
        if pa.types.is_binary(column.type):
            yield decode_picture(column[step].as_py(), feature.shape)
        else:
            yield to_array(column[step : step + 1], feature, str(key[-1]))[0]
