"""Writes one HDF5 file in robomimic's layout, with our additions. See datasets/README.md."""

import json
from collections.abc import Iterable, Mapping
from typing import BinaryIO

import h5py
import numpy as np

from imitate.core import schema
from imitate.core.episode import Episode
from imitate.core.spec import Spec
from imitate.data.formats.additions import FORMAT_VERSION, VERSION_KEY, Facts, flatten
from imitate.data.formats.own import GYM_TYPE


def write_episodes(
    target: BinaryIO,
    spec: Spec,
    task: str | None,
    episodes: Iterable[tuple[str, Episode]],
    masks: Mapping[str, list[str]],
) -> None:
    """Write (id, episode) pairs one at a time. The masks list ids."""
    # HDF5 1.10's metadata is smaller, and has checksums.
    with h5py.File(target, "w", libver=("v110", "v110")) as file:
        file.attrs[VERSION_KEY] = FORMAT_VERSION
        data = file.create_group("data")
        groups, total = {}, 0
        for number, (episode_id, episode) in enumerate(episodes):
            groups[episode_id] = f"demo_{number}"
            demo = data.create_group(groups[episode_id])
            _write_episode(demo, spec, episode_id, episode)
            total += len(episode)
        name = task and task.removeprefix("gym:")
        data.attrs.update(
            total=total,
            spec=schema.to_json(spec),
            env_args=json.dumps({"env_name": name, "type": GYM_TYPE, "env_kwargs": {}}),
            **({} if task is None else {"task": task}),
        )
        for mask, ids in masks.items():
            file[f"mask/{mask}"] = np.array([groups[episode_id] for episode_id in ids], "S")


def _write_episode(demo: h5py.Group, spec: Spec, episode_id: str, episode: Episode) -> None:
    steps = len(episode)
    for name, feature in spec.observations.items():
        values = episode.observations[name][:]
        # One chunk a frame keeps random access cheap.
        is_image = feature.kind == "image"
        packing = {"chunks": (1, *feature.shape), "compression": 1} if is_image else {}
        demo.create_dataset(f"obs/{name}", data=values[:steps], **(packing if steps else {}))
        if len(values) > steps:
            demo.create_dataset(f"final_obs/{name}", data=values[steps:], **packing)

    arrays = {
        "actions": episode.actions,
        "rewards": episode.rewards,
        "dones": (np.arange(steps) == steps - 1).astype(np.uint8),
        "timestamps": episode.timestamps,
        "proposed_actions": episode.proposed_actions,
        **{f"extras/{name}": values for name, values in episode.extras.items()},
    }
    actors = state_fields = None
    if episode.acted_by is not None:
        names, numbers = np.unique(episode.acted_by, return_inverse=True)
        actors, arrays["acted_by"] = tuple(names.tolist()), numbers.astype(np.uint16)
    if episode.states:
        flat, state_fields = flatten(episode.states)
        arrays["states"] = flat[:steps]
        arrays["final_state"] = flat[steps:] if len(flat) > steps else None
    for name, array in arrays.items():
        if array is not None:
            demo.create_dataset(name, data=array)
    facts = Facts(
        episode_id,
        episode.seed,
        episode.success,
        episode.terminated,
        episode.truncated,
        episode.stop_reason,
        actors,
        state_fields,
    )
    demo.attrs.update(num_samples=steps, facts=schema.to_json(facts))
