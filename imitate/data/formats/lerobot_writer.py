"""Writes a LeRobot v3.0 dataset: numbers in Parquet, and a video for each camera and episode."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import SINGLE_OBSERVATION, Array, Arrays, Feature, Spec
from imitate.data.dataset import Dataset
from imitate.data.formats import companion, mp4
from imitate.data.formats import lerobot_statistics as statistics
from imitate.data.formats.arrow_columns import to_column
from imitate.data.formats.lazy_frames import batches
from imitate.data.formats.lerobot import REWARD, SUCCESS
from imitate.data.formats.lerobot_meta import INFO

FILE = "chunk-{chunk_index:03d}/file-{file_index:03d}"
DATA_PATH, VIDEO_PATH = f"data/{FILE}.parquet", f"videos/{{video_key}}/{FILE}.mp4"
FILES_IN_A_CHUNK = 1000
DATA_FILE_MB = 100
STATE = "observation.state"
STAND_IN_RATE = 30


def write(dataset: Dataset, folder: Path) -> None:
    """Fill an empty folder, whose name describes the task, if the dataset names none."""
    spec, task = dataset.spec, dataset.task or folder.name
    if spec.rate is None:
        log.warning(
            "LeRobot needs a rate and %s states none, so 'fps' is %d. Give the true one with "
            "--rate.",
            *(dataset.path, STAND_IN_RATE),
        )
    rate = Fraction(spec.rate or STAND_IN_RATE).limit_denominator(1001)
    keys = _keys(dataset)
    cameras = {k: keys[k] for k, feature in spec.observations.items() if _is_camera(feature)}
    (folder / "meta").mkdir()
    rows: list[dict[str, Any]] = []
    totals: dict[str, Arrays] = {}
    frames, columns = 0, None
    with _Tables(folder) as tables:
        for number, episode in enumerate(companion.accompanied(dataset, folder / "meta", keys)):
            steps = len(episode)
            numbers = _numbers(episode, spec, keys)
            numbers |= {
                "timestamp": (np.arange(steps) / float(rate)).astype(np.float32),
                "frame_index": np.arange(steps),
                "episode_index": np.full(steps, number),
                "index": frames + np.arange(steps),
                "task_index": np.zeros(steps, int),
            }
            numbers |= _outcomes(episode, columns)
            columns = columns or {key: values[:0].copy() for key, values in numbers.items()}
            row = {"episode_index": number, "tasks": [task], "length": steps}
            row |= _place("data", tables.append(numbers)) | _place("meta/episodes", 0)
            row |= {"dataset_from_index": frames, "dataset_to_index": frames + steps}
            found = {key: statistics.of_numbers(v) for key, v in numbers.items() if v.ndim <= 2}
            for camera, key in cameras.items():
                path = _new_file(folder, VIDEO_PATH, number, video_key=key)
                found[key] = _write_video(path, episode.observations[camera], steps, rate)
                row |= _place(f"videos/{key}", number)
                row[f"videos/{key}/from_timestamp"] = 0.0
                row[f"videos/{key}/to_timestamp"] = float(steps / rate)
            for key, part in found.items():
                row |= {f"stats/{key}/{kind}": value.tolist() for kind, value in part.items()}
                totals[key] = statistics.pooled([totals[key], part]) if key in totals else part
            rows.append(row)
            frames += steps
    listing = _new_file(folder, f"meta/episodes/{FILE}.parquet", 0)
    parquet.write_table(pa.Table.from_pylist(rows), listing)
    _write_task(folder / "meta/tasks.parquet", task)
    (folder / "meta/stats.json").write_text(json.dumps(totals, default=np.ndarray.tolist))
    fps = rate.numerator if rate.denominator == 1 else float(rate)
    info = {
        "codebase_version": "v3.0",
        "robot_type": None,
        "total_episodes": len(rows),
        "total_frames": frames,
        "total_tasks": 1,
        "chunks_size": FILES_IN_A_CHUNK,
        "data_files_size_in_mb": DATA_FILE_MB,
        "video_files_size_in_mb": 200,
        "fps": fps,
        "splits": {"train": f"0:{len(rows)}"},
        "data_path": DATA_PATH,
        "video_path": VIDEO_PATH if cameras else None,
        "features": _features(spec, keys, columns or {}, fps),
    }
    (folder / INFO).write_text(json.dumps(info, indent=2))


class _Tables(ExitStack):
    """The data files: a row group for each episode, and a new file when one is full."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder, self._number, self._room = folder, -1, 0

    def append(self, numbers: Arrays) -> int:
        """Return the number of the file that took them."""
        table = pa.table({key: to_column(values) for key, values in numbers.items()})
        if self._room <= 0:
            self.close()
            self._number, self._room = self._number + 1, DATA_FILE_MB * 2**20
            path = _new_file(self._folder, DATA_PATH, self._number)
            self._writer = self.enter_context(parquet.ParquetWriter(path, table.schema))
        self._writer.write_table(table)
        self._room -= table.nbytes
        return self._number


def _is_camera(feature: Feature) -> bool:
    """Other images, such as depth, would not survive as video, and are kept as numbers."""
    return feature.kind == "image" and feature.dtype == "uint8" and feature.shape[2:] == (3,)


def _keys(dataset: Dataset) -> dict[str, str]:
    """Each observation's name by LeRobot's conventions, which its policies rely on."""
    keys = {}
    for name, feature in dataset.spec.observations.items():
        prefix = "observation.images." if _is_camera(feature) else "observation."
        key = name if name.startswith("observation.") else prefix + name
        is_state = name == SINGLE_OBSERVATION and feature.kind != "image"
        keys[name] = STATE if is_state and STATE not in dataset.spec.observations else key
        keys[name] = keys[name].replace("/", ".")
    for key, count in Counter(keys.values()).items():
        if count > 1:
            raise InputError(
                f"{dataset.path}: {' and '.join(k for k in keys if keys[k] == key)} would both be "
                f"'{key}' in LeRobot. Rename one with `imitate data edit`."
            )
    return keys


def _numbers(episode: Episode, spec: Spec, keys: dict[str, str]) -> Arrays:
    steps, numbers, sensed = len(episode), {}, []
    for name, feature in spec.observations.items():
        if not _is_camera(feature):
            numbers[keys[name]] = episode.observations[name][:steps].astype(feature.dtype)
        if feature.kind != "image" and feature.source != "simulator":
            sensed.append(numbers[keys[name]].reshape(steps, -1))
    # LeRobot's policies read one vector, under this name.
    if sensed and STATE not in numbers:
        numbers[STATE] = np.hstack(sensed).astype(np.float32)
    if spec.action.size:
        numbers["action"] = episode.actions.astype(spec.action.dtype)
    return numbers


def _outcomes(episode: Episode, columns: Arrays | None) -> Arrays:
    """Every episode must have the same `columns`, so the first decides whether rewards are one."""
    steps, numbers = len(episode), {}
    if episode.rewards is not None if columns is None else REWARD in columns:
        known = episode.rewards if episode.rewards is not None else np.full(steps, np.nan)
        numbers[REWARD] = known.astype(float)
    if episode.success is not None if columns is None else SUCCESS in columns:
        numbers[SUCCESS] = (np.arange(steps) == steps - 1) & bool(episode.success)
    return numbers


def _write_video(path: Path, series: Series, steps: int, rate: Fraction) -> Arrays:
    """Return its statistics."""
    counts = np.zeros((3, 256), int)

    def frames() -> Iterator[Array]:
        for batch in batches(series, steps):
            counts[:] += statistics.histogram(batch)
            yield from batch

    mp4.write(path, frames(), series.shape[1:], rate)
    return statistics.of_pixels(counts, steps)


def _indices(number: int) -> dict[str, int]:
    return {"chunk_index": number // FILES_IN_A_CHUNK, "file_index": number % FILES_IN_A_CHUNK}


def _place(prefix: str, number: int) -> dict[str, int]:
    return {f"{prefix}/{name}": index for name, index in _indices(number).items()}


def _new_file(folder: Path, template: str, number: int, **more: str) -> Path:
    path = folder / template.format(**_indices(number), **more)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _write_task(path: Path, task: str) -> None:
    """LeRobot reads this with pandas, and takes the text from the index."""
    text = "__index_level_0__"
    columns = [
        {"name": name, "field_name": field, "pandas_type": kind, "numpy_type": dtype}
        for name, field, kind, dtype in (
            ("task_index", "task_index", "int64", "int64"),
            (None, text, "unicode", "object"),
        )
    ]
    pandas = json.dumps({"index_columns": [text], "column_indexes": [], "columns": columns})
    table = pa.table({"task_index": [0], text: [task]}, metadata={"pandas": pandas})
    parquet.write_table(table, path)


def _features(spec: Spec, keys: dict[str, str], columns: Arrays, fps: float) -> dict[str, Any]:
    known = {keys[name]: feature for name, feature in spec.observations.items()}
    names = {key: feature.names for key, feature in (known | {"action": spec.action}).items()}
    described: dict[str, Any] = {
        key: {"dtype": empty.dtype.name, "shape": empty.shape[1:] or (1,), "names": names.get(key)}
        for key, empty in columns.items()
    }
    for key, feature in known.items():
        if _is_camera(feature):
            video = dict(zip(("height", "width", "channels"), feature.shape, strict=True))
            axes = list(video)
            stream = {"codec": mp4.CODEC, "pix_fmt": mp4.PIXELS, "is_depth_map": False, "fps": fps}
            info = {f"video.{k}": v for k, v in {**video, **stream}.items()} | {"has_audio": False}
            described[key] = {"dtype": "video", "shape": feature.shape, "names": axes, "info": info}
    return described
