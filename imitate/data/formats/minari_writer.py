"""Writes a Minari dataset in its HDF5 storage, with images kept exactly."""

import json
import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import SINGLE_OBSERVATION, Spec
from imitate.data.dataset import Dataset
from imitate.data.formats import companion, minari_hdf5
from imitate.data.formats.lazy_frames import batches
from imitate.data.formats.minari import METADATA
from imitate.data.formats.minari_spaces import to_space
from imitate.data.patient_file import PatientFile

MINARI_VERSION = "0.6.0"


def write(dataset: Dataset, folder: Path) -> None:
    """Fill an empty folder, whose name becomes the dataset's."""
    spec, data = dataset.spec, folder / "data"
    if not spec.action.size or not spec.observations:
        raise InputError(
            f"Minari needs actions and observations, and {dataset.path} lacks one of them. Name "
            "the actions with --actions, or convert to hdf5."
        )
    data.mkdir()
    steps, stand_ins = 0, set()
    episodes = companion.accompanied(dataset, data, {key: key for key in spec.observations})
    with PatientFile(data / minari_hdf5.FILE) as target, h5py.File(target, "w") as file:
        for number, episode in enumerate(episodes):
            group = file.create_group(f"episode_{number}")
            stand_ins |= _write_episode(group, spec, episode)
            facts = {"id": number, "total_steps": len(episode)}
            known = {"seed": episode.seed, "success": episode.success}
            group.attrs.update(facts | {k: v for k, v in known.items() if v is not None})
            steps += len(episode)
            target.check()
    description = "Written by Imitate."
    if stand_ins:
        description += f" Where the source has none: {'; '.join(sorted(stand_ins))}."
        log.warning("Minari needs more than the source has, so %s.", "; ".join(sorted(stand_ins)))
    identifier = re.sub(r"[^-\w]", "-", folder.name)
    metadata = {
        "dataset_id": identifier if re.search(r".-v\d+$", identifier) else f"{identifier}-v0",
        "description": description,
        "minari_version": MINARI_VERSION,
        "data_format": "hdf5",
        "jpeg_encoding": False,
        "total_episodes": len(dataset.entries),
        "total_steps": steps,
        "dataset_size": round((data / minari_hdf5.FILE).stat().st_size / 1e6, 1),
        "observation_space": json.dumps(_observation_space(spec)),
        "action_space": json.dumps(to_space(spec.action)),
    }
    (data / METADATA).write_text(json.dumps(metadata))


def _observation_space(spec: Spec) -> dict[str, Any]:
    if list(spec.observations) == [SINGLE_OBSERVATION]:
        return to_space(spec.observations[SINGLE_OBSERVATION])
    root: dict[str, Any] = {"type": "Dict", "subspaces": {}}
    for name, feature in spec.observations.items():
        space, (*parents, leaf) = root, name.split("/")
        for parent in parents:
            space = space["subspaces"].setdefault(parent, {"type": "Dict", "subspaces": {}})
        space["subspaces"][leaf] = to_space(feature)
    return root


def _write_episode(group: h5py.Group, spec: Spec, episode: Episode) -> set[str]:
    """Return what was put in the place of all that Minari requires and the episode lacks."""
    steps, stand_ins = len(episode), set()
    is_single = list(spec.observations) == [SINGLE_OBSERVATION]
    for name, feature in spec.observations.items():
        series, row = episode.observations[name], 0
        # One chunk a frame keeps random access cheap.
        packing = {"chunks": (1, *feature.shape), "compression": 1}
        stored = group.create_dataset(
            "observations" if is_single else f"observations/{name}",
            (steps + 1, *feature.shape),
            feature.dtype,
            **(packing if feature.kind == "image" else {}),
        )
        for batch in batches(series, series.shape[0]):
            stored[row : row + len(batch)] = batch
            row += len(batch)
        if row == steps:
            stored[steps] = batch[-1]
            stand_ins.add("the final observation repeats the one before")
    if episode.rewards is None:
        stand_ins.add("rewards are 0")
    if episode.terminated is None and episode.truncated is None:
        stand_ins.add("episodes end as truncated")
    is_last = np.arange(steps) == steps - 1
    group["actions"] = episode.actions
    group["rewards"] = np.zeros(steps) if episode.rewards is None else episode.rewards
    group["terminations"] = is_last & bool(episode.terminated)
    group["truncations"] = is_last & bool(episode.truncated or not episode.terminated)
    group.create_group("infos")
    return stand_ins
