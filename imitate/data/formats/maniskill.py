"""Reads ManiSkill's trajectories: `traj_N` groups in an .h5 file, and the JSON beside it."""

import functools
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from imitate.core import files, schema
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.spec import Spec
from imitate.data import hdf5, implied
from imitate.data.dataset import Dataset, Entry
from imitate.data.episode_groups import Layout, read_all, survey, usual_spec
from imitate.data.hdf5 import Group
from imitate.data.reading import Reading

LAYOUT = Layout("obs", "actions", ("env_states", "terminated", "truncated", "success"))
EPISODE = re.compile(r"traj_\d+")


def recognises(path: Path) -> bool:
    return any(map(EPISODE.fullmatch, hdf5.top_names(path)))


def open_dataset(path: Path, reading: Reading) -> Dataset:
    described = _described_episodes(path.with_suffix(".json"))
    with hdf5.opened(path) as root:

        def entry(name: str) -> Entry:
            group, said = root.group(name), described.get(name, {})
            success, seed = said.get("success"), said.get("episode_seed")
            return Entry(
                name,
                LAYOUT.steps(group),
                success if isinstance(success, bool) else _last_flag(group, "success"),
                seed if isinstance(seed, int) else None,
            )

        entries = survey(implied.in_natural_order(filter(EPISODE.fullmatch, root.names())), entry)
        usual, spec = usual_spec(entries, lambda name: LAYOUT.spec(root.group(name)))
        implied.note_passed_over(path, LAYOUT.observed(root.group(usual))[1])
    load = functools.partial(_read, path, spec, {entry.id: entry for entry in entries})
    # Its tasks take their observations and control mode as arguments, so the ID is not the task.
    return Dataset(path, "maniskill", spec, None, entries, {}, load)


def _described_episodes(path: Path) -> dict[str, dict[str, Any]]:
    with files.reading(path):
        content = schema.read_json(path.read_bytes(), path) if path.is_file() else {}
    try:
        return {f"traj_{said['episode_id']}": said for said in content.get("episodes", ())}
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            f"{path}: 'episodes' should be a list of objects with an 'episode_id'. Restore the "
            "file, or move it away to read the trajectories without it."
        ) from None


def _last_flag(group: Group, name: str) -> bool | None:
    return bool(group.numbers(name).read()[-1]) if group.rows(name) else None


def _read(path: Path, spec: Spec, entries: dict[str, Entry], name: str) -> Episode:
    with hdf5.opened(path) as root:
        group = root.group(name)
        if group.is_group("env_states"):
            states = group.group("env_states").contents()[0]
        else:  # ManiSkill 2 stores one row a step.
            states = {"flat": group.numbers("env_states")} if "env_states" in group else {}
        return replace(
            LAYOUT.read(path, spec, group),
            terminated=_last_flag(group, "terminated"),
            truncated=_last_flag(group, "truncated"),
            success=entries[name].success,
            seed=entries[name].seed,
            states=read_all(group, states) or None,
        )
