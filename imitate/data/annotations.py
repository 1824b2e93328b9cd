"""What users say about episodes after they are recorded: masks, and marks of good or bad."""

import json
import re
import typing
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from imitate.core import schema
from imitate.core.errors import InputError, require_version, unknown
from imitate.core.files import reading, write_bytes
from imitate.data.dataset import Dataset, Mark
from imitate.data.formats.additions import FORMAT_VERSION, VERSION_KEY
from imitate.data.formats.own import FORMAT
from imitate.data.locks import lock_file

ANNOTATIONS = "annotations.json"


@dataclass(frozen=True)
class Annotations:
    imitate_format: int = FORMAT_VERSION
    masks: dict[str, list[str]] = field(default_factory=dict)
    marks: dict[str, Mark | None] = field(default_factory=dict)
    """None takes back a mark, even one that is inside a packed file."""


def annotated(dataset: Dataset) -> Dataset:
    """`dataset` with the masks and marks that are saved for it, over any of its own."""
    saved = _read(annotations_path(dataset))
    marks = {name: mark for name, mark in (dataset.marks | saved.marks).items() if mark}
    return replace(dataset, masks=dataset.masks | saved.masks, marks=marks)


def annotations_path(dataset: Dataset) -> Path:
    """Inside a folder of ours. Any other dataset is left alone, with the file beside it."""
    if dataset.format == FORMAT and dataset.path.is_dir():
        return dataset.path / ANNOTATIONS
    return Path(f"{dataset.path.resolve()}.{ANNOTATIONS}")


def write_mask(dataset: Dataset, name: str, ids: Iterable[str]) -> None:
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"a mask cannot be called '{name}'. Use letters, digits, _, - and dots.")
    # This refuses an unknown id.
    mask = {name: replace(dataset, masks={name: list(ids)}).ids(name)}
    _update(dataset, lambda saved: replace(saved, masks=saved.masks | mask))


def write_mark(dataset: Dataset, episode_id: str, mark: Mark | None) -> None:
    if mark is not None and mark not in typing.get_args(Mark):
        raise unknown("mark", str(mark), typing.get_args(Mark))
    dataset.require_episode(episode_id)
    _update(dataset, lambda saved: replace(saved, marks=saved.marks | {episode_id: mark}))


def _read(path: Path) -> Annotations:
    with reading(path):
        if not path.exists():
            return Annotations()
        content = schema.read_json(path.read_bytes(), path)
    if isinstance(content, dict):
        require_version(path, content.get(VERSION_KEY, FORMAT_VERSION), FORMAT_VERSION)
    return schema.parse(Annotations, content, path)


def _update(dataset: Dataset, change: Callable[[Annotations], Annotations]) -> None:
    path = annotations_path(dataset)
    with lock_file(path.with_name(f".{path.name}.lock"), wait=True):
        after = schema.plain(change(_read(path)))
        write_bytes(path, f"{json.dumps(after, indent=2)}\n".encode())
