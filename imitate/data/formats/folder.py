"""Reads our own format: a folder with one finished HDF5 file for each episode."""

import contextlib
import functools
from dataclasses import dataclass, field, replace
from pathlib import Path

from imitate.core import schema
from imitate.core.episode import Episode
from imitate.core.errors import InputError, require_version, unknown
from imitate.core.files import reading
from imitate.core.spec import Spec
from imitate.data import hdf5
from imitate.data.dataset import Dataset, Entry
from imitate.data.formats import own
from imitate.data.formats.additions import FORMAT_VERSION, VERSION_KEY

EPISODES = "episodes"
INDEX = "index.jsonl"
ANNOTATIONS = "annotations.json"
SUFFIX = ".hdf5"


@dataclass(frozen=True)
class Annotations:
    """What users say about episodes after they are recorded."""

    imitate_format: int = FORMAT_VERSION
    masks: dict[str, list[str]] = field(default_factory=dict)


def open_folder(folder: Path) -> Dataset:
    """A damaged episode stays listed, so that reading it says what is wrong."""
    ids = episode_ids(folder)
    if not ids:
        inside = min(folder.glob(f"[!.]*{SUFFIX}"), default=None)
        hint = f" Did you mean {folder.parent if folder.name == EPISODES else inside}?"
        raise InputError(
            f"{folder} is a folder with no episodes in it. Give a folder that `imitate record` "
            f"wrote, or an .hdf5 file.{hint if inside else ''}"
        )
    first = _first_sound(folder, ids)
    index = read_index(folder)
    return replace(
        first,
        path=folder,
        entries=[index.get(episode_id) or _entry(folder, episode_id) for episode_id in ids],
        masks=read_annotations(folder).masks,
        load=functools.partial(_read, folder, frozenset(ids), first.spec, first.task),
    )


def episode_path(folder: Path, episode_id: str) -> Path:
    return folder / EPISODES / f"{episode_id}{SUFFIX}"


def episode_ids(folder: Path) -> list[str]:
    """In the order of recording. Hidden files are unfinished, and not episodes."""
    with reading(folder):
        files = list((folder / EPISODES).iterdir()) if (folder / EPISODES).is_dir() else []
    return sorted(file.stem for file in files if file.suffix == SUFFIX and file.name[0] != ".")


def read_index(folder: Path) -> dict[str, Entry]:
    """The index only saves opening files, so whatever is missing or torn in it is passed over."""
    index = {}
    with contextlib.suppress(OSError):
        for line in (folder / INDEX).read_bytes().splitlines():
            with contextlib.suppress(InputError):
                entry = schema.parse_json(Entry, line, INDEX)
                index[entry.id] = entry
    return index


def read_annotations(folder: Path) -> Annotations:
    path = folder / ANNOTATIONS
    with reading(path):
        content = schema.read_json(path.read_bytes(), path) if path.exists() else {}
    if isinstance(content, dict):
        require_version(path, content.get(VERSION_KEY, FORMAT_VERSION), FORMAT_VERSION)
    return schema.parse(Annotations, content, path)


def _first_sound(folder: Path, ids: list[str]) -> Dataset:
    """The episode that gives the folder its Spec and task."""
    for episode_id in ids:
        with contextlib.suppress(InputError):
            return own.open_file(episode_path(folder, episode_id))
    return own.open_file(episode_path(folder, ids[0]))  # None opens, and this says why.


def _entry(folder: Path, episode_id: str) -> Entry:
    try:
        entries = own.open_file(episode_path(folder, episode_id)).entries
    except InputError:
        return Entry(episode_id, 0)
    return replace(entries[0], id=episode_id)


def _read(
    folder: Path, ids: frozenset[str], spec: Spec, task: str | None, episode_id: str
) -> Episode:
    if episode_id not in ids:
        raise InputError(f"{folder}: {unknown('episode', episode_id, ids)}")
    path = episode_path(folder, episode_id)
    try:
        with hdf5.opened(path) as root:
            is_ours, data = own.episodes_group(root, path)
            if len(names := data.names()) != 1:
                raise hdf5.LayoutError(f"it holds {len(names)} episodes, not one.")
            if (own_task := own.task_name(data, is_ours)) != task:
                raise hdf5.LayoutError(f"its task is {own_task}, but the folder's is {task}.")
            return own.read_episode(path, spec, data, names[0], is_ours)
    except InputError as error:
        raise InputError(
            f"{error} To use the other episodes, move that file out of the folder."
        ) from error
