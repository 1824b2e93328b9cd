"""A file beside a dataset that we wrote in another's format, for all that the format cannot hold.

The format's own library ignores it. With it, reading the dataset back loses nothing.
"""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import h5py
import numpy as np

from imitate.core import schema
from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError, require_version
from imitate.core.progress import log
from imitate.core.spec import Array, Spec
from imitate.data import hdf5
from imitate.data.dataset import Dataset, Entry, Mark
from imitate.data.formats.additions import VERSION_KEY
from imitate.data.patient_file import PatientFile
from imitate.data.window import Window

FILE = "imitate.hdf5"
VERSION = 1
PLAIN_ARRAYS = ("rewards", "timestamps", "proposed_actions")


@dataclass(frozen=True)
class About:
    spec: Spec
    task: str | None = None
    entries: tuple[Entry, ...] = ()
    masks: dict[str, list[str]] | None = None
    marks: dict[str, Mark] | None = None
    stored_as: dict[str, str] | None = None
    """The name under which the format's reader gives each observation."""


@dataclass(frozen=True)
class Ending:
    terminated: bool | None = None
    truncated: bool | None = None
    stop_reason: str | None = None
    actors: tuple[str, ...] | None = None
    """The names that the numbers in `acted_by` stand for."""


def accompanied(dataset: Dataset, folder: Path, stored_as: dict[str, str]) -> Iterator[Episode]:
    """The dataset's episodes for a writer, with the companion written as they pass."""
    masks = {name: dataset.ids(name) for name in dataset.masks}
    entries = []
    with PatientFile(folder / FILE) as target, h5py.File(target, "w", libver="v110") as file:
        for number, entry in enumerate(dataset.entries):
            episode = dataset.read(entry.id)
            if not len(episode):
                raise InputError(
                    f"{dataset.path}: episode {entry.id} has no steps. Add --skip-bad to leave "
                    "it out."
                )
            _write_episode(file.create_group(str(number)), episode, stored_as)
            target.check()
            entries.append(
                replace(entry, steps=len(episode), success=episode.success, seed=episode.seed)
            )
            yield episode
        about = About(dataset.spec, dataset.task, tuple(entries), masks, dataset.marks, stored_as)
        file.attrs.update({VERSION_KEY: VERSION, "about": schema.to_json(about)})


def restored(found: Dataset, folder: Path) -> Dataset:
    """What was written, given what the format's reader found. Without a companion, just that."""
    path = folder / FILE
    if not path.is_file():
        return found
    with hdf5.opened(path) as root:
        require_version(path, root.attribute(VERSION_KEY), VERSION)
        about = schema.parse_json(About, root.attribute("about") or "", path)
    if [entry.steps for entry in about.entries] != [entry.steps for entry in found.entries]:
        log.warning("%s is ignored, since the episodes have changed after it was written.", path)
        return found
    names = {k: v for k, v in (about.stored_as or {}).items() if v in found.spec.observations}
    features = {k: feature for k, feature in about.spec.observations.items() if k in names}
    spec = replace(about.spec, observations=features)
    numbers = {entry.id: (number, entry) for number, entry in enumerate(about.entries)}
    return replace(
        found,
        spec=spec,
        task=about.task,
        entries=list(about.entries),
        masks=about.masks or {},
        marks=about.marks or {},
        load=functools.partial(_read, found, path, spec, names, numbers),
    )


def _write_episode(group: h5py.Group, episode: Episode, names: Iterable[str]) -> None:
    steps, actors = len(episode), None
    arrays = {name: getattr(episode, name) for name in PLAIN_ARRAYS}
    arrays |= {f"states/{name}": values for name, values in (episode.states or {}).items()}
    arrays |= {f"extras/{name}": values for name, values in episode.extras.items()}
    for name in names:
        if episode.observations[name].shape[0] > steps:
            arrays[f"final/{name}"] = episode.observations[name][steps:]
    if episode.acted_by is not None:
        distinct, arrays["acted_by"] = np.unique(episode.acted_by, return_inverse=True)
        actors = tuple(distinct.tolist())
    for name, values in arrays.items():
        if values is not None:
            is_large = values.nbytes > 2**12
            group.create_dataset(name, data=values, compression=1 if is_large else None)
    ending = Ending(episode.terminated, episode.truncated, episode.stop_reason, actors)
    group.attrs["ending"] = schema.to_json(ending)


def _read(
    found: Dataset,
    path: Path,
    spec: Spec,
    names: dict[str, str],
    numbers: dict[str, tuple[int, Entry]],
    episode_id: str,
) -> Episode:
    number, entry = numbers[episode_id]
    stored = found.read(found.entries[number].id)
    steps = len(stored)
    with hdf5.opened(path) as root:
        group = root.group(str(number))
        ending = schema.parse_json(Ending, group.attribute("ending") or "", path)
        arrays = {name: array.read() for name, array in group.all_numbers().items()}

        def below(prefix: str) -> dict[str, Array]:
            return {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}

        observations: dict[str, Series] = {}
        for name, feature in spec.observations.items():
            series, final = stored.observations[names[name]], arrays.get(f"final/{name}")
            if feature.kind == "image":
                tail = None if final is None else Window(final, 0, 1)
                observations[name] = Window(series, 0, steps, tail)
            else:
                values = series[:steps].reshape(steps, *feature.shape).astype(feature.dtype)
                observations[name] = values if final is None else np.concatenate([values, final])
        return Episode(
            observations=observations,
            actions=stored.actions.reshape(steps, *spec.action.shape).astype(spec.action.dtype),
            rewards=arrays.get("rewards"),
            terminated=ending.terminated,
            truncated=ending.truncated,
            success=entry.success,
            timestamps=arrays.get("timestamps"),
            states=below("states/") or None,
            acted_by=np.array(ending.actors)[arrays["acted_by"]] if ending.actors else None,
            proposed_actions=arrays.get("proposed_actions"),
            extras=below("extras/"),
            stop_reason=ending.stop_reason,
            seed=entry.seed,
            partial=entry.partial,
        )
