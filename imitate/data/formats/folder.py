"""Reads our own format: a folder with one finished HDF5 file for each episode."""

import contextlib
import functools
import json
from dataclasses import dataclass, field, replace
from pathlib import Path

from imitate.core import schema
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.spec import Spec
from imitate.data.dataset import Dataset, Entry
from imitate.data.formats import robomimic

EPISODES = "episodes"
INDEX = "index.jsonl"
ANNOTATIONS = "annotations.json"


@dataclass(frozen=True)
class Annotations:
    """What users say about episodes after they are recorded."""

    masks: dict[str, list[str]] = field(default_factory=dict)


def open_folder(folder: Path) -> Dataset:
    ids = episode_ids(folder)
    if not ids:
        raise InputError(
            f"{folder} is a folder with no episodes in it. Give a folder that `imitate record` "
            "wrote, or an .hdf5 file."
        )
    first = robomimic.open_file(episode_path(folder, ids[0]))
    index = read_index(folder)
    return replace(
        first,
        path=folder,
        entries=[index.get(episode_id) or _entry(folder, episode_id) for episode_id in ids],
        masks=read_annotations(folder).masks,
        load=functools.partial(_read, folder, first.spec),
    )


def episode_path(folder: Path, episode_id: str) -> Path:
    return folder / EPISODES / f"{episode_id}.hdf5"


def episode_ids(folder: Path) -> list[str]:
    """In the order of recording. Hidden files are unfinished, and not episodes."""
    return sorted(path.stem for path in (folder / EPISODES).glob("[!.]*.hdf5"))


def read_index(folder: Path) -> dict[str, Entry]:
    """The index only saves opening files, so whatever is missing or torn in it is passed over."""
    index = {}
    with contextlib.suppress(OSError):
        for line in (folder / INDEX).read_bytes().splitlines():
            with contextlib.suppress(ValueError, InputError):
                entry = schema.parse(Entry, json.loads(line), INDEX)
                index[entry.id] = entry
    return index


def read_annotations(folder: Path) -> Annotations:
    path = folder / ANNOTATIONS
    if not path.exists():
        return Annotations()
    try:
        return schema.parse(Annotations, json.loads(path.read_bytes()), path)
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}. Correct it there.") from None


def _entry(folder: Path, episode_id: str) -> Entry:
    path = episode_path(folder, episode_id)
    entries = robomimic.open_file(path).entries
    if len(entries) > 1:
        raise InputError(f"{path} holds {len(entries)} episodes, not one. Move it out of there.")
    return replace(entries[0], id=episode_id)


def _read(folder: Path, spec: Spec, episode_id: str) -> Episode:
    return robomimic.read_episode(episode_path(folder, episode_id), spec, "demo_0")
