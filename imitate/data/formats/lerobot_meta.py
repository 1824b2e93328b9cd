"""What a LeRobot dataset's `meta` folder says: its features, and where each episode lies."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from imitate.core import schema
from imitate.core.errors import InputError
from imitate.core.spec import Feature
from imitate.data import lfs
from imitate.data.formats.guards import explained, inside, require_modest

INFO = "meta/info.json"
VERSIONS = ("v2.0", "v2.1", "v3.0")
BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")
_FIELD = re.compile(r"\{(\w+)(?::(0?\dd))?\}")


@dataclass(frozen=True)
class Place:
    """Where an episode is. Paths are relative to the dataset."""

    index: int
    steps: int
    table: str
    videos: dict[str, tuple[str, float]]
    """For each camera, the file and the second at which the episode starts in it."""
    success: bool | None = None


def read_info(root: Path) -> dict[str, Any]:
    lfs.require_content(root / INFO)
    info = schema.read_json((root / INFO).read_bytes(), root / INFO)
    if (version := info.get("codebase_version")) not in VERSIONS:
        raise InputError(
            f"{root / INFO}: 'codebase_version' is {version!r}, but Imitate reads "
            f"{', '.join(VERSIONS)}. Convert the dataset with LeRobot's own scripts."
        )
    return info


def feature(described: dict[str, Any], source: str) -> Feature | None:
    """None for text, and anything else that is not numbers."""
    dtype, shape = described["dtype"], tuple(map(int, described["shape"]))
    if dtype in ("video", "image"):
        if len(shape) == 3 and shape[0] <= 4 < shape[2]:
            shape = (*shape[1:], shape[0])
        require_modest(source, shape)
        return Feature("image", shape, "uint8")
    if dtype not in np.sctypeDict or np.dtype(dtype).kind not in "biuf":
        return None
    require_modest(source, shape, dtype)
    if len(shape) in (2, 3) and min(shape[:2]) >= 32 and shape[2:] in ((), (1,), (3,), (4,)):
        return Feature("image", shape, dtype)
    names = described.get("names") or []
    if isinstance(names, dict):  # {"motors": [...]}, or each name with its position.
        lists = [part for part in names.values() if isinstance(part, list)]
        names = [name for part in lists for name in part] or sorted(names, key=names.__getitem__)
    elif len(names) == 1 and isinstance(names[0], list):  # A list for each axis.
        names = names[0]
    # Some datasets name the axes instead of the components.
    is_named = isinstance(names, list) and shape == (len(names),)
    return Feature("vector", shape, dtype, names=tuple(map(str, names)) if is_named else None)


def places(root: Path, info: dict[str, Any]) -> list[Place]:
    cameras = [key for key, found in info["features"].items() if found["dtype"] == "video"]
    read = _places_v3 if info["codebase_version"] == "v3.0" else _places_v2
    found = sorted(read(root, info, cameras), key=lambda place: place.index)
    if not found:
        raise InputError(
            f"{root / 'meta'} lists no episodes. Download its episodes files too; if recording "
            "was interrupted, record again."
        )
    if len({place.index for place in found}) < len(found):
        raise InputError(f"{root / 'meta'} lists an 'episode_index' twice. Remove one of them.")
    for name in {name for p in found for name in (p.table, *(v[0] for v in p.videos.values()))}:
        inside(root, name, f"{root / INFO}: 'data_path' or 'video_path'")
    return found


def _places_v2(root: Path, info: dict[str, Any], cameras: list[str]) -> Iterator[Place]:
    listing = root / "meta/episodes.jsonl"
    lfs.require_content(listing)
    with explained(listing):
        for line in filter(bytes.strip, listing.read_bytes().splitlines()):
            row = schema.read_json(line, listing)
            index = int(row["episode_index"])
            at = {"episode_index": index, "episode_chunk": index // info.get("chunks_size", 1000)}
            videos = {key: (_fill(info["video_path"], video_key=key, **at), 0.0) for key in cameras}
            yield Place(index, int(row["length"]), _fill(info["data_path"], **at), videos)


def _places_v3(root: Path, info: dict[str, Any], cameras: list[str]) -> Iterator[Place]:
    from pyarrow import parquet

    def file(template: str, row: dict[str, Any], prefix: str, **more: str) -> str:
        at = {name: int(row[f"{prefix}/{name}"]) for name in ("chunk_index", "file_index")}
        return _fill(template, **at, **more)

    success = "stats/next.success/max"
    for listing in root.glob("meta/episodes/*/*.parquet"):
        lfs.require_content(listing)
        with explained(listing), parquet.ParquetFile(listing) as table:
            require_modest(listing, (table.metadata.num_rows, 1024))
            names = [n for n in table.schema_arrow.names if n == success or "stats/" not in n]
            for row in table.read(names, use_threads=False).to_pylist():
                videos = {
                    key: (
                        file(info["video_path"], row, f"videos/{key}", video_key=key),
                        float(row[f"videos/{key}/from_timestamp"]),
                    )
                    for key in cameras
                }
                yield Place(
                    int(row["episode_index"]),
                    int(row["length"]),
                    file(info["data_path"], row, "data"),
                    videos,
                    bool(np.any(row[success])) if success in row else None,
                )


def _fill(template: str, **values: object) -> str:
    """Like `str.format`, which would also follow attributes and pad to any width."""
    return _FIELD.sub(lambda field: format(values[field[1]], field[2] or ""), template)
