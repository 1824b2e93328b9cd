"""Changing a dataset: appending episodes to a folder, annotating them, and packing one file."""

import contextlib
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from imitate.core import schema
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.files import require_writable, writing, written_aside
from imitate.core.spec import Spec, conflicts
from imitate.data.annotations import write_mark, write_mask
from imitate.data.dataset import Dataset, Entry, Mark, shape_fault
from imitate.data.formats import folder as layout
from imitate.data.formats.additions import Columns, to_columns
from imitate.data.formats.robomimic_writer import write_episodes
from imitate.data.journal import Journal, journals
from imitate.data.locks import lock
from imitate.data.opening import open_dataset


def prepare_folder(folder: Path) -> None:
    """Make sure that `folder` is a dataset folder, new or old, that can be written to."""
    with writing(folder):
        is_taken = folder.is_dir() and any(folder.glob("[!.]*"))
        if is_taken and not (folder / layout.EPISODES).is_dir():
            raise InputError(f"{folder} holds other files and is not a dataset. Name a new folder.")
        (folder / layout.EPISODES).mkdir(parents=True, exist_ok=True)
    require_writable(layout.episode_path(folder, "new"), overwrite=True)


def new_id() -> str:
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(3)}"


class Store:
    """Appends to a dataset folder, making it if need be. Several may share one folder."""

    def __init__(self, folder: Path, spec: Spec, task: str | None) -> None:
        self.folder, self.spec, self.task = folder, spec, task
        prepare_folder(folder)
        self.recovered = self._recover()
        """The episodes, whole or partial, that dead recorders had left in their journals."""
        ids, index = layout.episode_ids(folder), layout.read_index(folder)
        self._require_same_kind(ids)
        self.earlier = [index.get(name) or layout.read_entry(folder, name) for name in ids]
        """The episodes that were there already, with those recovered."""
        # A damaged file counts no steps, and may yet be restored.
        self._add_to_index(e for e in self.earlier if e.steps and e.id not in index)

    def append(self, episode: Episode) -> str:
        """Return the episode's permanent id, once it is safely on disk."""
        self.require_fit(episode)
        columns = to_columns(new_id(), episode, self.spec, compressed=True)
        with written_aside(layout.episode_path(self.folder, columns.facts.id)) as aside:
            write_episodes(aside, self.spec, self.task, [columns])
        self._add_to_index([columns.facts.entry(len(columns))])
        return columns.facts.id

    def move_in(self, journal: Journal, episode: Columns) -> Entry:
        """Give an episode of a journal its own file. Doing so again after a kill does no harm."""
        entry = episode.facts.entry(len(episode))
        # What a kill leaves half written goes when the journal does.
        with written_aside(layout.episode_path(self.folder, entry.id), journal.folder) as aside:
            write_episodes(aside, journal.header.spec, journal.header.task, [episode])
        self._add_to_index([entry])
        journal.forget(entry.id)
        return entry

    def require_fit(self, episode: Episode) -> None:
        if fault := shape_fault(episode, self.spec):
            raise InputError(
                f"cannot add an episode to {self.folder}: {fault}. Make the task return what it "
                "declares."
            )

    def _recover(self) -> list[Entry]:
        recovered = []
        with lock(self.folder, "recovery", wait=True):
            for journal in filter(Journal.is_abandoned, journals(self.folder)):
                journal.release_reserve()
                recovered += [self.move_in(journal, episode) for episode in journal.episodes()]
                journal.remove()
        return recovered

    def _add_to_index(self, entries: Iterable[Entry]) -> None:
        # Starting with the line break keeps a torn line from spoiling the next.
        lines = "".join(f"\n{schema.to_json(entry)}" for entry in entries)
        # The episodes are safe already, and a missing line costs only time.
        with contextlib.suppress(OSError), (self.folder / layout.INDEX).open("ab") as index:
            index.write(lines.encode())

    def _require_same_kind(self, ids: list[str]) -> None:
        if existing := layout.read_header(self.folder, ids):
            found = conflicts(existing.spec, self.spec) or conflicts(self.spec, existing.spec)
            if existing.task != self.task:
                found = [f"it holds episodes of {existing.task}, not {self.task}"]
            if found:
                raise InputError(f"cannot add to {self.folder}: {found[0]}. Name a new folder.")


def save_mask(dataset: Path | Dataset, name: str, ids: Iterable[str]) -> None:
    """Give a name to some of a dataset's episodes, replacing any mask of that name."""
    write_mask(_opened(dataset), name, ids)


def save_mark(dataset: Path | Dataset, episode_id: str, mark: Mark | None) -> None:
    """Mark an episode as good or bad, or with None as neither."""
    write_mark(_opened(dataset), episode_id, mark)


def _opened(dataset: Path | Dataset) -> Dataset:
    return dataset if isinstance(dataset, Dataset) else open_dataset(dataset)


def pack(dataset: Dataset, path: Path) -> None:
    """Write a whole dataset as one HDF5 file with plain image arrays, which robomimic can read."""
    masks = {name: dataset.ids(name) for name in dataset.masks}
    episodes = (
        to_columns(episode_id, dataset.read(episode_id), dataset.spec, compressed=False)
        for episode_id in dataset.ids()
    )
    with written_aside(path) as aside:
        write_episodes(aside, dataset.spec, dataset.task, episodes, masks, dataset.marks)
