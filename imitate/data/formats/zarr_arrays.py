"""The arrays of a Zarr store, v2 or v3, in a folder or a zip file, where they are safe to read."""

import functools
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import zarr
from zarr.storage import LocalStore, ZipStore

from imitate.core import schema
from imitate.data.formats.guards import explained, require_modest

DESCRIPTIONS = {".zarray": 2, "zarr.json": 3}
"""The file that describes an array in each version of Zarr."""
LARGEST_DESCRIPTION = 2**24
CODECS = {
    *("blosc", "bz2", "gzip", "lz4", "lzma", "zlib", "zstd"),
    *("astype", "bitround", "delta", "fixedscaleoffset", "packbits", "quantize", "shuffle"),
    *("adler32", "crc32", "crc32c", "fletcher32"),
    *("bytes", "sharding_indexed", "transpose"),
}
"""Those that only turn bytes into numbers. Others, such as pickle, can run code."""


class ZarrArrays:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._opened: dict[str, Any] = {}
        self._descriptions: dict[str, tuple[int, Any]] = {}
        for name, content in _zipped(path) if path.is_file() else _unzipped(path):
            description = schema.read_json(content, f"{path}: {name}")
            if description.get("node_type", "array") == "array":
                self._descriptions[str(name.parent)] = DESCRIPTIONS[name.name], description
        self._store = (ZipStore if path.is_file() else LocalStore)(path, read_only=True)

    def names(self) -> list[str]:
        return sorted(self._descriptions)

    def obstacle(self, name: str) -> str | None:
        """Why an array cannot be read, if it cannot."""
        if foreign := set(_codecs(self._descriptions[name][1])) - CODECS:
            return f"is stored with the codec {min(foreign)}. Save it as numbers, with blosc"
        if self[name].dtype.kind not in "biuf" or not self[name].shape:
            return "is not an array of numbers. Save it as one"
        return None

    def __getitem__(self, name: str) -> Any:
        """Only for an array with no obstacle."""
        if name not in self._opened:
            version: Any = self._descriptions[name][0]
            with explained(f"{self._path}: '{name}'"):
                array = zarr.open_array(self._store, path=name, mode="r", zarr_format=version)
            require_modest(f"{self._path}: a chunk of '{name}'", array.chunks, array.dtype.str)
            self._opened[name] = array
        return self._opened[name]


def arrays(path: Path) -> ZarrArrays:
    """Kept between reads, since a large zip file takes long to list, but not across a fork."""
    with explained(path):
        return _arrays(path.absolute(), path.stat().st_mtime_ns, os.getpid())


@functools.lru_cache(maxsize=8)
def _arrays(path: Path, modified: int, process: int) -> ZarrArrays:
    return ZarrArrays(path)


def forget() -> None:
    _arrays.cache_clear()


def _zipped(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if name.rpartition("/")[2] in DESCRIPTIONS:
                with archive.open(name) as file:
                    yield PurePosixPath(name), file.read(LARGEST_DESCRIPTION)


def _unzipped(root: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Descends only into groups, since an array's folder may hold a million chunks."""
    groups = [root]
    for group in groups:
        for child in filter(Path.is_dir, group.iterdir()):
            found = [child / name for name in DESCRIPTIONS if (child / name).is_file()]
            content = found[0].read_bytes() if found else b""
            if found and schema.read_json(content, found[0]).get("node_type") != "group":
                yield PurePosixPath(found[0].relative_to(root)), content
            elif not child.is_symlink():
                groups.append(child)


def _codecs(description: dict[str, Any]) -> Iterator[str]:
    for codec in [description.get("compressor"), *(description.get("filters") or ())]:
        if codec:
            yield codec["id"]
    for codec in [*description.get("codecs", ()), *description.get("index_codecs", ())]:
        yield codec["name"].removeprefix("numcodecs.")
        yield from _codecs(codec.get("configuration", {}))
