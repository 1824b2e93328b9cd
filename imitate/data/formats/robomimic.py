"""Reads robomimic's HDF5 layout, which robosuite, MimicGen, LIBERO and Isaac Lab also write."""

import contextlib
import functools
import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from imitate.core.episode import Episode
from imitate.core.progress import log
from imitate.core.spec import Arrays, Spec
from imitate.data import hdf5, implied
from imitate.data.dataset import Dataset, Entry
from imitate.data.episode_groups import Layout, read_all, survey, usual_spec
from imitate.data.formats import libero, own
from imitate.data.formats.robomimic_writer import GYM_TYPE
from imitate.data.hdf5 import Group
from imitate.data.reading import Reading

LAYOUT = Layout("obs", "actions", ("dones", "states", "initial_state"), "next_obs")
WRITERS = ("isaac-lab", "libero", "mimicgen", "robosuite", "robomimic")
"""The names that a dataset in this layout may get as its format."""


def recognises(path: Path) -> bool:
    return "data" in hdf5.top_names(path)


def open_dataset(path: Path, reading: Reading) -> Dataset:
    if own.is_ours(path):
        return own.open_file(path)
    with hdf5.opened(path) as root:
        data = root.group("data")
        entries = survey(implied.in_natural_order(data.names()), functools.partial(_entry, data))
        usual, spec = usual_spec(entries, lambda name: LAYOUT.spec(data.group(name)))
        implied.note_passed_over(path, LAYOUT.observed(data.group(usual))[1])
        writer = _writer(data, data.group(usual))
        is_late = writer == "libero" and libero.is_late(data.group(usual))
        # robosuite's own recordings keep the same arguments under another name.
        arguments = _json(data, "env_args") or {"env_kwargs": _json(data, "env_info")}
        masks = root.group("mask").all_texts() if "mask" in root else {}
    if is_late:
        log.info(
            "%s: LIBERO stores each observation after the action in its row, so it is paired with "
            "the next action. Each episode's first action is left out.",
            path,
        )
        entries = [replace(entry, steps=max(entry.steps - 1, 0)) for entry in entries]
    spec = replace(spec, rate=_rate(arguments))
    load = functools.partial(_read, path, spec, {entry.id: entry for entry in entries}, is_late)
    return Dataset(path, writer, spec, _task(arguments), entries, masks, load)


def _entry(data: Group, name: str) -> Entry:
    demo = data.group(name)
    success, seed = demo.attribute("success"), demo.attribute("seed")
    return Entry(
        name,
        LAYOUT.steps(demo),
        bool(success) if success in (0, 1) else None,
        seed if isinstance(seed, int) else None,
    )


def _writer(data: Group, demo: Group) -> str:
    if "initial_state" in demo:
        return "isaac-lab"
    if data.attribute("problem_info") is not None and "obs" in demo:
        return "libero"
    if "datagen_info" in demo:
        return "mimicgen"
    return "robosuite" if data.attribute("env") and "obs" not in demo else "robomimic"


def _json(data: Group, attribute: str) -> dict[str, Any]:
    """It only adds the task and the rate, so the episodes are worth reading without it."""
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        if isinstance(content := json.loads(data.attribute(attribute)), dict):
            return content
    return {}


def _task(arguments: dict[str, Any]) -> str | None:
    """The Gym ID, unless it has arguments that would change the task."""
    name = arguments.get("env_name")
    is_plain = arguments.get("type", GYM_TYPE) == GYM_TYPE and not arguments.get("env_kwargs")
    return name if is_plain and name and isinstance(name, str) else None


def _rate(arguments: dict[str, Any]) -> float | None:
    match arguments:
        case {"env_kwargs": {"control_freq": int(rate) | float(rate)}} if 0 < rate < 1e6:
            return float(rate)
        case {"sim_args": {"dt": float(dt), "decimation": int(n)}} if 1e-6 < dt * n < 1e6:
            return 1 / (dt * n)
    return None


def _read(path: Path, spec: Spec, entries: dict[str, Entry], is_late: bool, name: str) -> Episode:
    with hdf5.opened(path) as root:
        demo, entry = root.group(f"data/{name}"), entries[name]
        episode = LAYOUT.read(path, spec, demo)
        states = _states(demo) or None
    episode = replace(episode, success=entry.success, seed=entry.seed, states=states)
    return libero.in_step(episode) if is_late else episode


def _states(demo: Group) -> Arrays:
    if not demo.is_group("states"):
        flat = demo.numbers("states").read() if "states" in demo else np.empty(0)
        return {"flat": flat} if flat.size else {}
    states = read_all(demo, demo.group("states").contents()[0])
    if not demo.is_group("initial_state"):
        return states
    # Isaac Lab saves the state after each action, and the first one apart.
    initial = read_all(demo, demo.group("initial_state").contents()[0])
    return {
        name: np.concatenate([initial[name][-1:], array])
        for name, array in states.items()
        if name in initial and initial[name].shape[1:] == array.shape[1:]
    }
