"""Changing a dataset folder: appending episodes, saving masks, and packing it into one file."""

import contextlib
import io
import json
import re
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from imitate.core import schema
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.files import require_writable, write_bytes, writing, written_aside
from imitate.core.spec import Spec, conflicts
from imitate.data.dataset import Dataset, Entry, shape_fault
from imitate.data.formats import folder as layout
from imitate.data.formats.robomimic_writer import write_episodes
from imitate.data.locks import lock
from imitate.data.patient_file import PatientFile


def prepare_folder(folder: Path) -> None:
    """Make sure that `folder` is a dataset folder, new or old, that can be written to."""
    with writing(folder):
        is_taken = folder.is_dir() and any(folder.glob("[!.]*"))
        if is_taken and not (folder / layout.EPISODES).is_dir():
            raise InputError(f"{folder} holds other files and is not a dataset. Name a new folder.")
        (folder / layout.EPISODES).mkdir(parents=True, exist_ok=True)
    require_writable(layout.episode_path(folder, "new"), overwrite=True)


class Store:
    """Appends to a dataset folder, making it if need be. Several may share one folder."""

    def __init__(self, folder: Path, spec: Spec, task: str | None) -> None:
        self._folder, self._spec, self._task = folder, spec, task
        prepare_folder(folder)
        self.earlier: list[Entry] = []
        """The episodes that were there already."""
        if layout.episode_ids(folder):
            existing = layout.open_folder(folder)
            self._require_same_kind(existing)
            self.earlier = existing.entries
            indexed = layout.read_index(folder)
            # A damaged file counts no steps, and may yet be restored.
            self._add_to_index(e for e in self.earlier if e.steps and e.id not in indexed)

    def append(self, episode: Episode) -> str:
        """Return the episode's permanent id, once it is safely on disk."""
        if fault := shape_fault(episode, self._spec):
            raise InputError(
                f"cannot add an episode to {self._folder}: {fault}. Make the task return what it "
                "declares."
            )
        episode_id = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(3)}"
        # HDF5 recovers badly from a full disk, so it writes to memory.
        image = io.BytesIO()
        write_episodes(image, self._spec, self._task, [(episode_id, episode)], masks={})
        write_bytes(layout.episode_path(self._folder, episode_id), image.getvalue())
        self._add_to_index([Entry(episode_id, len(episode), episode.success, episode.seed)])
        return episode_id

    def _add_to_index(self, entries: Iterable[Entry]) -> None:
        # Starting with the line break keeps a torn line from spoiling the next.
        lines = "".join(f"\n{schema.to_json(entry)}" for entry in entries)
        # The episodes are safe already, and a missing line costs only time.
        with contextlib.suppress(OSError), (self._folder / layout.INDEX).open("ab") as index:
            index.write(lines.encode())

    def _require_same_kind(self, existing: Dataset) -> None:
        found = conflicts(existing.spec, self._spec) or conflicts(self._spec, existing.spec)
        if existing.task != self._task:
            found = [f"it holds episodes of {existing.task}, not {self._task}"]
        if found:
            raise InputError(f"cannot add to {self._folder}: {found[0]}. Name a new folder.")


def save_mask(folder: Path, name: str, ids: Iterable[str]) -> None:
    """Give a name to some of a folder's episodes, replacing any mask of that name."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"a mask cannot be called '{name}'. Use letters, digits, _, - and dots.")
    # This refuses an unknown id.
    mask = {name: replace(layout.open_folder(folder), masks={name: list(ids)}).ids(name)}
    with lock(folder, "annotations", wait=True):
        before = layout.read_annotations(folder)
        after = schema.plain(replace(before, masks=before.masks | mask))
        write_bytes(folder / layout.ANNOTATIONS, f"{json.dumps(after, indent=2)}\n".encode())


def pack(dataset: Dataset, path: Path) -> None:
    """Write a whole dataset as one HDF5 file, which robomimic can read."""
    masks = {name: dataset.ids(name) for name in dataset.masks}
    with written_aside(path) as aside, PatientFile(aside) as file:

        def episodes() -> Iterator[tuple[str, Episode]]:
            for episode_id in dataset.ids():
                file.check()
                yield episode_id, dataset.read(episode_id)

        write_episodes(file, dataset.spec, dataset.task, episodes(), masks)
