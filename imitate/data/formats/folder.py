"""Reads our own format: a folder with one finished HDF5 file for each episode."""

import contextlib
import functools
import os
from dataclasses import replace
from pathlib import Path

from imitate.core import schema
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.files import reading
from imitate.data import hdf5
from imitate.data.annotations import annotated
from imitate.data.dataset import Dataset, Entry
from imitate.data.formats import own
from imitate.data.formats.additions import Columns, to_episode
from imitate.data.journal import Header, journals

EPISODES = "episodes"
INDEX = "index.jsonl"
SUFFIX = ".hdf5"


def open_folder(folder: Path) -> Dataset:
    """What a dead recorder left in its journal is included, and nothing is written.

    A damaged episode stays listed, so that reading it says what is wrong.
    """
    # Journals come first, lest an episode move out of one unseen between the two looks.
    left = {
        episode.facts.id: episode
        for journal in journals(folder)
        if journal.is_abandoned()
        for episode in journal.episodes()
    }
    ids = episode_ids(folder)
    if (header := read_header(folder, ids)) is None:
        hint = f" Did you mean {folder.parent}?" if folder.name == EPISODES else ""
        raise InputError(
            f"{folder} is a folder with no episodes in it. Give a folder that `imitate record` "
            f"wrote, or an .hdf5 file.{hint}"
        )
    index = read_index(folder)
    entries = {name: episode.facts.entry(len(episode)) for name, episode in left.items()}
    entries |= {name: index.get(name) or read_entry(folder, name) for name in ids}
    load = functools.partial(_read, folder, header, left)
    in_order = [entries[name] for name in sorted(entries)]
    return annotated(Dataset(folder, own.FORMAT, header.spec, header.task, in_order, {}, load))


def episode_path(folder: Path, episode_id: str) -> Path:
    return folder / EPISODES / f"{episode_id}{SUFFIX}"


def episode_ids(folder: Path) -> list[str]:
    """In the order of recording. Hidden files are unfinished, and not episodes."""
    with reading(folder):
        # Making a Path of each would take most of the time.
        names = os.listdir(folder / EPISODES) if (folder / EPISODES).is_dir() else []  # noqa: PTH208
    return sorted(n.removesuffix(SUFFIX) for n in names if n.endswith(SUFFIX) and n[0] != ".")


def read_header(folder: Path, ids: list[str]) -> Header | None:
    """The Spec and task of the first sound episode or, before there is one, of a journal."""
    for episode_id in ids:
        with contextlib.suppress(InputError):
            first = own.open_file(episode_path(folder, episode_id))
            return Header(first.spec, first.task)
    if ids:
        own.open_file(episode_path(folder, ids[0]))  # None opens, and this says why.
    return next((journal.header for journal in journals(folder)), None)


def read_index(folder: Path) -> dict[str, Entry]:
    """The index only saves opening files, so whatever is missing or torn in it is passed over."""
    lines: list[bytes] = []
    with contextlib.suppress(OSError):
        lines = [line for line in (folder / INDEX).read_bytes().splitlines() if line]
    return {entry.id: entry for entry in _sound_entries(lines)}


def _sound_entries(lines: list[bytes]) -> list[Entry]:
    """Parsing many lines at once is several times as fast, and halving finds any that is torn."""
    try:
        return schema.parse_json(list[Entry], b"[%b]" % b",".join(lines), INDEX)
    except InputError:
        half = len(lines) // 2
        return _sound_entries(lines[:half]) + _sound_entries(lines[half:]) if half else []


def read_entry(folder: Path, episode_id: str) -> Entry:
    try:
        entries = own.open_file(episode_path(folder, episode_id)).entries
    except InputError:
        return Entry(episode_id, 0)
    return replace(entries[0], id=episode_id)


def _read(folder: Path, header: Header, left: dict[str, Columns], episode_id: str) -> Episode:
    path = episode_path(folder, episode_id)
    if episode_id in left and not path.exists():
        return to_episode(left[episode_id], header.spec)
    try:
        with own.episodes_in(path) as (_, data):
            if len(names := data.names()) != 1:
                raise hdf5.LayoutError(f"it holds {len(names)} episodes, not one.")
            if (task := own.task_name(data)) != header.task:
                raise hdf5.LayoutError(f"its task is {task}, but the folder's is {header.task}.")
            return own.read_episode(path, header.spec, data.group(names[0]))
    except InputError as error:
        raise InputError(
            f"{error} To use the other episodes, move that file out of the folder."
        ) from error
