"""Reads one HDF5 file in robomimic's layout, and what we add to it. See datasets/README.md."""

import functools
import json
import re
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from imitate.core import schema
from imitate.core.episode import Episode, Series
from imitate.core.errors import require_version
from imitate.core.spec import Array, Arrays, Feature, Spec
from imitate.data import hdf5
from imitate.data.dataset import Dataset, Entry
from imitate.data.hdf5 import LayoutError

FORMAT_VERSION = 1
VERSION_KEY = "imitate_format"
GYM_TYPE = 2
"""robomimic's number for a Gym environment."""


def open_file(path: Path) -> Dataset:
    with hdf5.opened(path) as file:
        is_ours, data = _data(file, path)
        # demo_2 comes before demo_10.
        demos = sorted(hdf5.members(data).items(), key=lambda item: _natural_order(item[0]))
        if not demos:
            raise LayoutError("it has no episodes. Record some, or give another dataset.")
        entries = {name: _entry(name, demo, is_ours) for name, demo in demos}
        groups = {entry.id: name for name, entry in entries.items()}
        if len(groups) < len(entries):
            raise LayoutError("two episodes have the same id. Remove one of them.")
        if is_ours:
            spec = schema.parse(Spec, json.loads(data.attrs["spec"]), path)
        else:
            spec = _implied_spec(demos[0][1])
        masks = {
            mask: [entries[n].id if n in entries else n for n in map(hdf5.text, names[()])]
            for mask, names in (hdf5.arrays_under(file["mask"]) if "mask" in file else {}).items()
        }
        return Dataset(
            path=path,
            format="imitate" if is_ours else "robomimic",
            spec=spec,
            task=data.attrs.get("task") if is_ours else _environment_name(data),
            entries=list(entries.values()),
            masks=masks,
            load=functools.partial(_read_by_id, path, spec, groups),
        )


def read_episode(path: Path, spec: Spec, group: str) -> Episode:
    with hdf5.opened(path) as file:
        is_ours, data = _data(file, path)
        parts = hdf5.members(data[group])
        return Episode(
            observations=_observations(path, spec, parts),
            actions=hdf5.read(parts["actions"]),
            rewards=hdf5.read(parts["rewards"]) if "rewards" in parts else None,
            **(_additions(dict(data[group].attrs), parts) if is_ours else _foreign_states(parts)),
        )


def _read_by_id(path: Path, spec: Spec, groups: dict[str, str], episode_id: str) -> Episode:
    return read_episode(path, spec, groups[episode_id])


def _data(file: h5py.File, path: Path) -> tuple[bool, h5py.Group]:
    """Whether we wrote the file, and its group of episodes."""
    version = file.attrs.get(VERSION_KEY)
    if version is not None:
        require_version(path, np.asarray(version).tolist(), FORMAT_VERSION)
    top = hdf5.members(file)
    if not isinstance(top.get("data"), h5py.Group):
        raise LayoutError(
            f"it holds {', '.join(list(top)[:8]) or 'nothing'}, but no group 'data'. Give a file "
            "in robomimic's layout: data/demo_0/obs and data/demo_0/actions."
        )
    return version is not None, top["data"]


def _natural_order(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def _entry(name: str, demo: Any, is_ours: bool) -> Entry:
    for needed in ("actions", "obs"):
        if not isinstance(demo, h5py.Group) or needed not in demo:
            raise LayoutError(
                f"episode {name} has no '{needed}'. Every episode needs 'obs' and 'actions'; for "
                "raw robosuite recordings, robomimic's conversion scripts make them."
            )
    steps = len(hdf5.numbers(demo["actions"]))
    if not is_ours:
        return Entry(name, steps)
    facts = _facts(dict(demo.attrs))
    return Entry(str(demo.attrs["id"]), steps, facts["success"], facts["seed"])


def _implied_spec(demo: h5py.Group) -> Spec:
    """All that a robomimic file says of its arrays: their shapes and types."""

    def feature(node: Any) -> Feature:
        shape, dtype = hdf5.numbers(node).shape[1:], node.dtype.name
        # robomimic stores colour as bytes and depth as one channel of floats, both channel last.
        is_image = len(shape) == 3 and (dtype == "uint8" or shape[-1] in (1, 3))
        return Feature("image" if is_image else "vector", shape, dtype)

    observations = {name: feature(node) for name, node in hdf5.arrays_under(demo["obs"]).items()}
    if not observations:
        raise LayoutError(f"{demo.name}/obs is empty. A policy needs observations to learn from.")
    return Spec(observations, feature(demo["actions"]))


def _environment_name(data: h5py.Group) -> str | None:
    """The Gym ID in `env_args`, unless it comes with arguments that would change the task."""
    arguments = json.loads(data.attrs.get("env_args", "{}"))
    if not isinstance(arguments, dict) or arguments.get("env_kwargs"):
        return None
    name = arguments.get("env_name")
    return name if isinstance(name, str) and arguments.get("type", GYM_TYPE) == GYM_TYPE else None


def _observations(path: Path, spec: Spec, parts: dict[str, Any]) -> dict[str, Series]:
    stored = hdf5.arrays_under(parts["obs"])
    later = parts.get("final_obs", parts.get("next_obs"))
    finals = {} if later is None else hdf5.arrays_under(later)
    steps = len(parts["actions"])
    observations: dict[str, Series] = {}
    for name in filter(stored.__contains__, spec.observations):
        node, final = hdf5.numbers(stored[name]), finals.get(name)
        if final is not None and not (
            len(node) == steps and len(hdf5.numbers(final)) and final.shape[1:] == node.shape[1:]
        ):
            final = None
        if spec.observations[name].kind == "image":
            shape = (len(node) + (final is not None), *node.shape[1:])
            final_name = None if final is None else final.name
            observations[name] = hdf5.StoredFrames(path, shape, node.name, final_name)
        else:
            observations[name] = _with_final(node, final)
    return observations


def _with_final(node: Any, final: Any) -> Array:
    return hdf5.read(node) if final is None else np.concatenate([hdf5.read(node), final[-1:]])


def _facts(attributes: dict[str, Any]) -> dict[str, Any]:
    kinds = dict(terminated=bool, truncated=bool, success=bool, seed=int, stop_reason=str)  # noqa: C408
    return {
        key: kind(attributes[key]) if key in attributes else None for key, kind in kinds.items()
    }


def _foreign_states(parts: dict[str, Any]) -> dict[str, Any]:
    states = parts.get("states")
    is_flat = isinstance(states, h5py.Dataset) and states.size
    return {"states": {"flat": hdf5.read(states)}} if is_flat else {}


def _additions(attributes: dict[str, Any], parts: dict[str, Any]) -> dict[str, Any]:
    found = _facts(attributes)
    for name in ("timestamps", "proposed_actions"):
        if name in parts:
            found[name] = hdf5.read(parts[name])
    if "extras" in parts:
        found["extras"] = {k: hdf5.read(v) for k, v in hdf5.arrays_under(parts["extras"]).items()}
    if "acted_by" in parts:
        found["acted_by"] = np.array(json.loads(attributes["actors"]))[hdf5.read(parts["acted_by"])]
    if "states" in parts:
        flat = _with_final(parts["states"], parts.get("final_state"))
        found["states"] = _unflatten(flat, json.loads(attributes["state_layout"]))
    return found


def _unflatten(flat: Array, layout: dict[str, list[int]]) -> Arrays:
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in layout.values()])
    blocks = np.split(flat, ends[:-1], axis=1)
    return {
        name: block.reshape(len(flat), *shape)
        for (name, shape), block in zip(layout.items(), blocks, strict=True)
    }
