"""A folder of dataset files, such as one CSV an episode or a suite of LIBERO's, as one dataset."""

import functools
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path

from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.files import reading
from imitate.core.progress import log
from imitate.core.spec import conflicts
from imitate.data.dataset import Dataset, Entry
from imitate.data.implied import in_natural_order

MOST_FOLDERS = 10_000


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files with these suffixes in a folder or, failing that, in the folders within it."""

    def listed(place: Path) -> list[os.DirEntry[str]]:
        with reading(place), os.scandir(place) as entries:
            return [entry for entry in entries if not entry.name.startswith(".")]

    def chosen(entries: list[os.DirEntry[str]]) -> list[str]:
        return [e.path for e in entries if e.name.lower().endswith(suffixes) and e.is_file()]

    top = listed(folder)
    inner = islice((Path(entry.path) for entry in top if entry.is_dir()), MOST_FOLDERS)
    found = chosen(top) or [file for place in inner for file in chosen(listed(place))]
    return [Path(file) for file in in_natural_order(found)]


@contextmanager
def _each_note_once() -> Iterator[None]:
    """A note starts with its file's path, and the rest may be the same for a thousand files."""
    seen: set[object] = set()

    def is_new(record: logging.LogRecord) -> bool:
        before = len(seen)
        seen.add((record.msg, tuple(record.args or ())[1:]))
        return len(seen) > before

    log.addFilter(is_new)
    try:
        yield
    finally:
        log.removeFilter(is_new)


@_each_note_once()
def open_all(folder: Path, files: list[Path], open_file: Callable[[Path], Dataset]) -> Dataset:
    """A file that will not open is one bad episode. Sound files must be alike."""
    if len(files) == 1:
        return open_file(files[0])
    opened: dict[str, Dataset] = {}
    sources: dict[str, tuple[Dataset, str] | str] = {}
    entries: list[Entry] = []
    masks: dict[str, list[str]] = {}
    for file in files:
        name = file.relative_to(folder).as_posix()
        try:
            dataset = opened[name] = open_file(file)
        except InputError as error:
            sources[name] = str(error)
            entries.append(Entry(name, 0))
            continue
        is_single = len(dataset.entries) == 1
        ids = {entry.id: name if is_single else f"{name}/{entry.id}" for entry in dataset.entries}
        sources |= {joined: (dataset, own) for own, joined in ids.items()}
        entries += [replace(entry, id=ids[entry.id]) for entry in dataset.entries]
        for mask, listed in dataset.masks.items():
            masks.setdefault(mask, []).extend(ids.get(own, f"{name}/{own}") for own in listed)
    if not opened:
        raise InputError(sources[entries[0].id])
    (first_name, first), *others = opened.items()
    for name, other in others:
        if found := conflicts(first.spec, other.spec) or conflicts(other.spec, first.spec):
            raise InputError(
                f"{folder}: {name} is unlike {first_name}: {found[0]}. Give one file, or move "
                "the odd one out of the folder."
            )
    return replace(
        first,
        path=folder,
        task=first.task if all(other.task == first.task for _, other in others) else None,
        entries=entries,
        masks=masks,
        load=functools.partial(_read, sources),
    )


def _read(sources: dict[str, tuple[Dataset, str] | str], episode_id: str) -> Episode:
    if isinstance(source := sources[episode_id], str):
        raise InputError(f"{source} To use the other files, add --skip-bad.")
    dataset, own_id = source
    return dataset.load(own_id)
