"""Reads one HDF5 file that we wrote. See datasets/README.md."""

import contextlib
import functools
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from imitate.core import schema
from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError, require_version, unknown
from imitate.core.spec import Array, Feature, Spec
from imitate.data import hdf5
from imitate.data.dataset import Dataset, Entry
from imitate.data.formats.additions import FORMAT_VERSION, VERSION_KEY, Facts, unflatten
from imitate.data.hdf5 import Group, LayoutError, Numbers

GYM_TYPE = 2
"""robomimic's number for a Gym environment."""


def is_ours(path: Path) -> bool:
    with hdf5.opened(path) as root:
        return root.attribute(VERSION_KEY) is not None


def open_file(path: Path) -> Dataset:
    with hdf5.opened(path) as root:
        is_ours, data = episodes_group(root, path)
        # demo_2 comes before demo_10.
        names = sorted(data.names(), key=_natural_order)
        if not names:
            raise LayoutError("it has no episodes. Record some, or give another dataset.")
        sound: dict[str, Entry] = {}
        for name in names:
            # A bad episode must not hide the rest. Reading it says what is wrong.
            with contextlib.suppress(InputError, *hdf5.DAMAGE):
                sound[name] = _entry(path, data, name, is_ours)
        if not sound:
            _entry(path, data, names[0], is_ours)
        entries = {name: sound.get(name, Entry(name, 0)) for name in names}
        groups = {entry.id: name for name, entry in entries.items()}
        if len(groups) < len(entries):
            raise LayoutError("two episodes have the same id. Remove one of them.")
        if is_ours:
            spec = schema.parse_json(Spec, data.attribute("spec") or "", f"{path}: its spec")
        else:
            spec = _implied_spec(data.group(next(iter(sound))))
        masks = root.group("mask").all_texts() if "mask" in root else {}
        return Dataset(
            path=path,
            format="imitate" if is_ours else "robomimic",
            spec=spec,
            task=task_name(data, is_ours),
            entries=list(entries.values()),
            masks={
                mask: [entries[name].id if name in entries else name for name in listed]
                for mask, listed in masks.items()
            },
            load=functools.partial(_read_by_id, path, spec, groups),
        )


def episodes_group(root: Group, path: Path) -> tuple[bool, Group]:
    """Whether we wrote the file, and its group of episodes."""
    version = root.attribute(VERSION_KEY)
    if version is not None:
        require_version(path, version, FORMAT_VERSION)
    if not root.is_group("data"):
        raise LayoutError(
            f"it holds {', '.join(root.names()[:8]) or 'nothing'}, but no group 'data'. Give a "
            "file in robomimic's layout: data/demo_0/obs and data/demo_0/actions."
        )
    return version is not None, root.group("data")


def task_name(data: Group, is_ours: bool) -> str | None:
    """Ours, or the Gym ID in `env_args` unless it has arguments that would change the task."""
    if is_ours:
        name = data.attribute("task")
    else:
        try:
            arguments = json.loads(data.attribute("env_args"))
        except (ValueError, TypeError):
            return None
        if not isinstance(arguments, dict) or arguments.get("env_kwargs"):
            return None
        name = arguments.get("env_name") if arguments.get("type", GYM_TYPE) == GYM_TYPE else None
    return name if isinstance(name, str) else None


def read_episode(path: Path, spec: Spec, data: Group, name: str, is_ours: bool) -> Episode:
    """The episode `name` of the open file at `path`."""
    demo = _demo(data, name)
    actions = demo.numbers("actions").read()
    return Episode(
        observations=_observations(path, spec, demo, len(actions)),
        actions=actions,
        rewards=demo.numbers("rewards").read() if "rewards" in demo else None,
        **(_additions(path, demo) if is_ours else _foreign_states(demo)),
    )


def _read_by_id(path: Path, spec: Spec, groups: dict[str, str], episode_id: str) -> Episode:
    if episode_id not in groups:
        raise InputError(f"{path}: {unknown('episode', episode_id, groups)}")
    with hdf5.opened(path) as root:
        is_ours, data = episodes_group(root, path)
        return read_episode(path, spec, data, groups[episode_id], is_ours)


def _natural_order(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]


def _demo(data: Group, name: str) -> Group:
    demo = data.group(name)
    if missing := [f"'{needed}'" for needed in ("actions", "obs") if needed not in demo]:
        cure = "Add what is missing, or remove that episode."
        if "states" in demo and "obs" not in demo:
            cure = (
                "It looks like a raw robosuite recording: make the observations from its states "
                "with robomimic's convert_robosuite.py, then dataset_states_to_obs.py."
            )
            if "actions" not in demo:
                cure = (
                    "It looks like an early robosuite recording. Write the commands that you "
                    "want to learn as 'actions', and the observations under 'obs'."
                )
        raise LayoutError(
            f"episode {name} has no {' and no '.join(missing)}, only: "
            f"{', '.join(demo.names()[:8]) or 'nothing'}. {cure}"
        )
    return demo


def _entry(path: Path, data: Group, name: str, is_ours: bool) -> Entry:
    demo = _demo(data, name)
    steps = len(demo.numbers("actions"))
    if not is_ours:
        return Entry(name, steps)
    facts = _facts(path, demo)
    return Entry(facts.id, steps, facts.success, facts.seed)


def _facts(path: Path, demo: Group) -> Facts:
    return schema.parse_json(Facts, demo.attribute("facts") or "", f"{path}: {demo.name}'s facts")


def _implied_spec(demo: Group) -> Spec:
    """All that a robomimic file says of its arrays: their shapes and types."""

    def feature(array: Numbers) -> Feature:
        shape, dtype = array.shape[1:], array.dtype.name
        # robomimic stores colour as bytes and depth as one channel of floats, both channel last.
        is_image = len(shape) == 3 and (dtype == "uint8" or shape[-1] in (1, 3))
        return Feature("image" if is_image else "vector", shape, dtype)

    observations = {name: feature(array) for name, array in demo.group("obs").all_numbers().items()}
    if not observations:
        raise LayoutError(f"{demo.name}/obs is empty. Add the observations to learn from.")
    return Spec(observations, feature(demo.numbers("actions")))


def _observations(path: Path, spec: Spec, demo: Group, steps: int) -> dict[str, Series]:
    stored = demo.group("obs").all_numbers()
    later = next((name for name in ("final_obs", "next_obs") if name in demo), None)
    finals = {} if later is None else demo.group(later).all_numbers()
    observations: dict[str, Series] = {}
    for name in filter(stored.__contains__, spec.observations):
        array, final = stored[name], finals.get(name)
        if final is not None and not (
            len(array) == steps
            and len(final) == (steps if later == "next_obs" else 1) > 0
            and final.shape[1:] == array.shape[1:]
        ):
            final = None
        if spec.observations[name].kind == "image":
            shape = (len(array) + (final is not None), *array.shape[1:])
            final_name = None if final is None else final.name
            observations[name] = hdf5.StoredFrames(path, shape, array.name, final_name)
        else:
            observations[name] = _with_final(array, final)
    return observations


def _with_final(array: Numbers, final: Numbers | None) -> Array:
    return array.read() if final is None else np.concatenate([array.read(), final.read()[-1:]])


def _foreign_states(demo: Group) -> dict[str, Any]:
    if "states" not in demo or demo.is_group("states"):
        return {}
    flat = demo.numbers("states").read()
    return {"states": {"flat": flat}} if flat.size else {}


def _additions(path: Path, demo: Group) -> dict[str, Any]:
    facts = _facts(path, demo)
    found = {
        name: getattr(facts, name)
        for name in ("terminated", "truncated", "success", "seed", "stop_reason")
    }
    for name in ("timestamps", "proposed_actions"):
        if name in demo:
            found[name] = demo.numbers(name).read()
    if "extras" in demo:
        found["extras"] = {k: v.read() for k, v in demo.group("extras").all_numbers().items()}
    if facts.actors is not None:
        found["acted_by"] = np.array(facts.actors, str)[demo.numbers("acted_by").read()]
    if facts.state_fields is not None:
        final = demo.numbers("final_state") if "final_state" in demo else None
        found["states"] = unflatten(_with_final(demo.numbers("states"), final), facts.state_fields)
    return found
