"""Changing a dataset folder: appending episodes, saving masks, and packing it into one file."""

import fcntl
import io
import json
import secrets
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from imitate.core import schema
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.files import require_writable, write_bytes, written_aside
from imitate.core.spec import Spec, conflicts
from imitate.data.dataset import Dataset, Entry
from imitate.data.formats import folder as layout
from imitate.data.formats.robomimic_writer import write_episodes


class Store:
    """Appends to a dataset folder, making it if need be. Several may share one folder."""

    def __init__(self, folder: Path, spec: Spec, task: str | None) -> None:
        self._folder, self._spec, self._task = folder, spec, task
        if folder.is_dir() and any(folder.iterdir()) and not (folder / layout.EPISODES).is_dir():
            raise InputError(f"{folder} holds other files and is not a dataset. Name a new folder.")
        require_writable(layout.episode_path(folder, "new"), overwrite=False)
        self.earlier: list[Entry] = []
        """The episodes that were there already."""
        if layout.episode_ids(folder):
            existing = layout.open_folder(folder)
            self._require_same_kind(existing)
            self.earlier = existing.entries
            indexed = layout.read_index(folder)
            self._add_to_index(entry for entry in self.earlier if entry.id not in indexed)

    def append(self, episode: Episode) -> str:
        """Return the episode's permanent id, once it is safely on disk."""
        episode_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(3)}"
        # HDF5 recovers badly from a full disk, so it writes to memory.
        image = io.BytesIO()
        write_episodes(image, self._spec, self._task, [(episode_id, episode)], masks={})
        write_bytes(layout.episode_path(self._folder, episode_id), image.getvalue())
        self._add_to_index([Entry(episode_id, len(episode), episode.success, episode.seed)])
        return episode_id

    def _add_to_index(self, entries: Iterable[Entry]) -> None:
        # Starting with the line break keeps a torn line from spoiling the next.
        lines = "".join(f"\n{json.dumps(schema.plain(entry))}" for entry in entries)
        with (self._folder / layout.INDEX).open("a") as index:
            index.write(lines)

    def _require_same_kind(self, existing: Dataset) -> None:
        found = conflicts(existing.spec, self._spec) or conflicts(self._spec, existing.spec)
        if existing.task != self._task:
            found = [f"it holds episodes of {existing.task}, not {self._task}"]
        if found:
            raise InputError(f"cannot add to {self._folder}: {found[0]}. Name a new folder.")


def save_mask(folder: Path, name: str, ids: Iterable[str]) -> None:
    """Give a name to some of a folder's episodes, replacing any mask of that name."""
    mask = {name: list(ids)}
    replace(layout.open_folder(folder), masks=mask).ids(name)  # Refuses an unknown id.
    with (folder / ".annotations.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        before = layout.read_annotations(folder)
        after = schema.plain(replace(before, masks=before.masks | mask))
        write_bytes(folder / layout.ANNOTATIONS, json.dumps(after, indent=2).encode())


def pack(dataset: Dataset, path: Path) -> None:
    """Write a whole dataset as one HDF5 file, which robomimic can read."""
    episodes = ((episode_id, dataset.read(episode_id)) for episode_id in dataset.ids())
    masks = {name: dataset.ids(name) for name in dataset.masks}
    with written_aside(path) as aside:
        write_episodes(aside, dataset.spec, dataset.task, episodes, masks)
