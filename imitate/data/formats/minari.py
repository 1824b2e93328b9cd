"""Reads a Minari dataset from a local folder."""

import contextlib
import functools
import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from imitate.core import schema
from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError, unknown
from imitate.core.progress import log
from imitate.core.spec import SINGLE_OBSERVATION, Array, Arrays, Feature, Spec
from imitate.data import hdf5
from imitate.data.dataset import Dataset, Entry
from imitate.data.formats import companion, minari_hdf5, minari_spaces
from imitate.data.formats.guards import explained
from imitate.data.formats.minari_spaces import Key
from imitate.data.implied import NO_ACTION, no_actions
from imitate.data.reading import Reading

METADATA = "metadata.json"
SUCCESS_FLAGS: tuple[str, ...] = ("success", "is_success")
START_STATE = "options/initial_state_dict"


class Storage(Protocol):
    """The episodes of an open dataset, by number."""

    def numbers(self) -> list[int]: ...

    def steps(self, number: int) -> int: ...

    def fact(self, number: int, name: str) -> Any:
        """An item of the episode's metadata, or None."""

    def facts(self, number: int, prefix: str) -> dict[str, Any]:
        """The items of the episode's metadata that lie below `prefix`."""

    def info(self, number: int, name: str) -> Array | None: ...

    def series(self, number: int, key: Key, feature: Feature) -> Series: ...


@dataclass(frozen=True)
class Contents:
    folder: Path
    storage: str
    spec: Spec
    task: str | None
    observations: dict[Key, Feature]
    actions: dict[Key, Feature]
    entries: dict[str, tuple[int, Entry]]


def recognises(path: Path) -> bool:
    folder = _data_folder(path)
    return (folder / minari_hdf5.FILE).is_file() or (
        (folder / METADATA).is_file() and (folder / "0" / METADATA).is_file()
    )


def open_dataset(path: Path, reading: Reading) -> Dataset:
    folder = _data_folder(path)
    with explained(folder / METADATA):
        metadata = _metadata(folder)
        observations = _arrays(folder, metadata, "observation_space", "observations")
        actions = _arrays(folder, metadata, "action_space", "actions")
        if list(actions) == [("actions",)]:
            action, groups = actions["actions",], None
        elif actions:
            action, groups = minari_spaces.joined({_name(k): v for k, v in actions.items()})
        else:
            action, groups = NO_ACTION, None
        spec = Spec({_name(key): feature for key, feature in observations.items()}, action, groups)
        task, storage = _task(metadata.get("env_spec")), metadata.get("data_format", "hdf5")
        with _opened(folder, storage) as episodes:
            entries = _entries(episodes)
    if not entries:
        raise InputError(f"{folder} has no episodes. Record some, or give another dataset.")
    if (total := metadata.get("total_episodes")) not in (None, len(entries)):
        log.warning("%s has %d episodes, but 'total_episodes' is %s.", folder, len(entries), total)
    contents = Contents(folder, storage, spec, task, observations, actions, entries)
    listed = [entry for _, entry in entries.values()]
    found = Dataset(path, "minari", spec, task, listed, {}, functools.partial(_read, contents))
    return companion.restored(found, folder)


def _data_folder(path: Path) -> Path:
    if path.name == minari_hdf5.FILE:
        return path.parent
    return path / "data" if (path / "data").is_dir() else path


def _opened(folder: Path, storage: str) -> AbstractContextManager[Storage]:
    if storage == "hdf5":
        return minari_hdf5.opened(folder)
    if storage not in ("arrow", "parquet"):
        refusal = unknown("data_format", storage, ("arrow", "hdf5", "parquet"))
        raise InputError(f"{folder / METADATA}: {refusal}")
    from imitate.data.formats import minari_arrow

    return minari_arrow.opened(folder)


def _metadata(folder: Path) -> dict[str, Any]:
    if (folder / METADATA).is_file():
        return schema.read_json((folder / METADATA).read_bytes(), folder / METADATA)
    # Minari 0.4 kept it in the file itself.
    with hdf5.opened(folder / minari_hdf5.FILE) as root:
        return {
            key: root.attribute(key) for key in ("observation_space", "action_space", "env_spec")
        }


def _arrays(folder: Path, metadata: dict[str, Any], space: str, column: str) -> dict[Key, Feature]:
    source = f"{folder / METADATA}: '{space}'"
    if not metadata.get(space):
        raise InputError(
            f"{source} is missing. Restore that file, or add the space as "
            "minari.serialization.serialize_space gives it."
        )
    found = {}
    for key, feature in minari_spaces.leaves(json.loads(metadata[space]), (column,), source):
        if feature is None:
            log.warning("%s: '%s' is left out, since it is text.", folder, _name(key))
        else:
            found[key] = feature
    return found


def _name(key: Key) -> str:
    return "/".join(map(str, key[1:])) or SINGLE_OBSERVATION


def _task(env_spec: str | None) -> str | None:
    """The Gymnasium ID, unless wrappers or arguments may have made it another task."""
    described = json.loads(env_spec or "{}")
    arguments = set(described.get("kwargs") or ()) - {"render_mode", "reward_type"}
    return None if arguments or described.get("additional_wrappers") else described.get("id")


def _entries(episodes: Storage) -> dict[str, tuple[int, Entry]]:
    entries, flags = {}, SUCCESS_FLAGS
    for number in episodes.numbers():
        entry = Entry(f"episode_{number}", 0)
        # A bad episode must not hide the rest. Reading it says what is wrong.
        with contextlib.suppress(InputError, *hdf5.DAMAGE):
            entry = Entry(entry.id, episodes.steps(number))
            found = {f: values for f in flags if (values := episodes.info(number, f)) is not None}
            # What one episode lacks, the rest lack too, and looking takes time.
            flags = tuple(found)
            if found:
                entry = Entry(entry.id, entry.steps, bool(found[flags[0]][-1].all()))
        entries[entry.id] = number, entry
    return entries


def _read(contents: Contents, episode_id: str) -> Episode:
    number, entry = contents.entries[episode_id]
    source = f"{episode_id} of {contents.folder}"
    with explained(source), _opened(contents.folder, contents.storage) as episodes:

        def column(name: str, dtype: str) -> Array:
            return episodes.series(number, (name,), Feature("vector", (), dtype))[:].ravel()

        def series(key: Key, feature: Feature) -> Series:
            found = episodes.series(number, key, feature)
            if feature.kind == "image":
                return found
            # One number may be stored with an axis of its own or without.
            return found[:].reshape(-1, *feature.shape) if feature.size == 1 else found

        rewards, seed = column("rewards", "float64"), episodes.fact(number, "seed")
        parts = [series(key, feature)[:] for key, feature in contents.actions.items()]
        if list(contents.actions) != [("actions",)]:
            flat = [
                no_actions(len(rewards)),
                *(part.reshape(len(part), -1) for part in parts),
            ]
            parts = [np.hstack(flat).astype(contents.spec.action.dtype)]
        return Episode(
            observations={_name(k): series(k, v) for k, v in contents.observations.items()},
            actions=parts[0],
            rewards=rewards,
            terminated=bool(column("terminations", "bool")[-1:].any()),
            truncated=bool(column("truncations", "bool")[-1:].any()),
            success=entry.success,
            states=_start_state(episodes, number),
            seed=seed if isinstance(seed, int) else None,
        )


def _start_state(episodes: Storage, number: int) -> Arrays | None:
    """One row, since Minari keeps no later state. The names are those of its own simulator."""
    rows = {name: np.array([value]) for name, value in episodes.facts(number, START_STATE).items()}
    return {name: row for name, row in rows.items() if row.dtype.kind in "biuf"} or None
