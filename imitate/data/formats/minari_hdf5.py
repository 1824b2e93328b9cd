"""Minari's HDF5 storage: one file, with a group for each episode."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from imitate.core.episode import Series
from imitate.core.spec import Array, Feature
from imitate.data import hdf5
from imitate.data.formats.lazy_frames import LazyFrames, decode_picture
from imitate.data.formats.minari_spaces import Key

FILE = "main_data.hdf5"


class Hdf5Episodes:
    def __init__(self, path: Path, root: hdf5.Group) -> None:
        self._path, self._root = path, root
        self._episode = functools.lru_cache(1)(lambda number: root.group(f"episode_{number}"))

    def numbers(self) -> list[int]:
        suffixes = (name.removeprefix("episode_") for name in self._root.names())
        return sorted(int(suffix) for suffix in suffixes if suffix.isdecimal())

    def steps(self, number: int) -> int:
        return self._episode(number).rows("rewards") or 0

    def fact(self, number: int, name: str) -> Any:
        return self._episode(number).attribute(name)

    def facts(self, number: int, prefix: str) -> dict[str, Any]:
        names = [n for n in self._episode(number).attribute_names() if n.startswith(f"{prefix}/")]
        return {name.removeprefix(f"{prefix}/"): self.fact(number, name) for name in names}

    def info(self, number: int, name: str) -> Array | None:
        episode = self._episode(number)
        if "infos" not in episode or name not in (infos := episode.group("infos")):
            return None
        return infos.numbers(name).read()

    def series(self, number: int, key: Key, feature: Feature) -> Series:
        names = [f"_index_{part}" if isinstance(part, int) else part for part in key]
        name = "/".join([f"episode_{number}", *names])
        if feature.kind != "image":
            return self._root.numbers(name).read()
        fetch = functools.partial(_frames, self._path, name, feature)
        return LazyFrames(f"{self._path}: {name}", len(self._root.blobs(name)), feature, fetch)


@contextmanager
def opened(folder: Path) -> Iterator[Hdf5Episodes]:
    with hdf5.opened(folder / FILE) as root:
        yield Hdf5Episodes(folder / FILE, root)


def _frames(path: Path, name: str, feature: Feature, steps: Array) -> Iterator[Array]:
    with hdf5.opened(path) as root:
        try:
            stored = root.numbers(name)
        except hdf5.NotNumbersError:
            stored = None
        # The rows tell, where the metadata of older versions does not, whether they are JPEG.
        if stored is None or len(stored.shape) == 2:
            encoded = root.blobs(name)
            yield from (decode_picture(encoded[step], feature.shape) for step in steps.tolist())
            return
        frames = stored.room(len(steps))
        stored.gather(steps, np.arange(len(steps)), frames)
        yield from frames
