"""What `one-shot` learns from: the chosen demonstration, and the dataset of gathered views."""

import functools
import hashlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from imitate.coarse_to_fine.arm import CAMERA, Arm, require_camera
from imitate.coarse_to_fine.gathering import FILMING, LADEN, Volume, gather
from imitate.coarse_to_fine.learning import Material
from imitate.coarse_to_fine.sight import MOST_SYMMETRY
from imitate.coarse_to_fine.stages import Stage, split
from imitate.core.episode import Episode
from imitate.core.errors import InputError, require_between, unknown
from imitate.core.progress import counted, log
from imitate.core.spec import conflicts
from imitate.data.dataset import Dataset, Entry
from imitate.data.opening import open_dataset
from imitate.data.writing import write_dataset
from imitate.envs.cameras import rig_for
from imitate.envs.task import Task
from imitate.policy.file import Source

DEMONSTRATION, GATHERED = MASKS = "demonstration", "gathered"
"""Of a dataset of views. Each names one episode."""
MOST_BYTES = 2**30
"""Of the images that one run gathers."""


@dataclass(frozen=True)
class Plan:
    dataset: Dataset
    arm: Arm
    demonstration: Episode
    stages: list[Stage]
    images: int


def plan(dataset: Dataset, episode: str | None, entries: list[int], images: int) -> Plan:
    """Find all that can be wrong with a demonstration, before the arm moves."""
    demonstration = dataset.read(_choose(dataset, episode).id)
    arm = _arm(dataset, demonstration)
    stages = split(arm.path(demonstration), entries)
    if len(stages) * images * arm.spec.observations[CAMERA].size > MOST_BYTES:
        raise InputError(
            f"{counted(len(stages) * images, 'image')} of this size are over the limit of "
            f"{MOST_BYTES // 2**20:,} MiB. Record with a smaller --image-size, or lower --images."
        )
    # A stage that is none shows only later, and its cure needs the others' steps.
    steps = ",".join(str(stage.entry) for stage in stages)
    log.info(f"{counted(len(stages), 'stage')}, as with --bottlenecks {steps}")
    return Plan(dataset, arm, demonstration, stages, images)


def gather_views(
    plan: Plan, task: Task, volume: Volume, folder: Path, seed: int, *, overwrite: bool
) -> Material:
    """Gather in the task, and save the views beside a copy of the demonstration."""
    arm, shown, source = plan.arm, plan.demonstration, plan.dataset.path
    if shown.states is None and (shown.seed is None or shown.rewards is None):
        raise InputError(
            f"{source} does not say where its objects stood, so {task.name} cannot put them back. "
            "Record it with `imitate record`; or if it is from a robot, add --robot PROFILE."
        )
    require_fit(source, arm, task)
    with closing(task.make(1)) as simulator:
        env = rig_for(simulator, arm.spec).filming()

        def gathering() -> Episode:
            return gather(env, arm, shown, plan.stages, volume, plan.images, seed)

        return save_views(plan, task.name, folder, gathering, overwrite=overwrite)


def save_views(
    plan: Plan, task: str | None, folder: Path, gathering: Callable[[], Episode], *, overwrite: bool
) -> Material:
    """A folder that will not do is refused before `gathering` is called."""
    arm, shown = plan.arm, plan.demonstration
    if overwrite and _holds_other_episodes(folder):
        raise InputError(
            f"{folder} is a dataset, but not of views, so even --overwrite leaves it alone. Choose "
            "another folder with --views."
        )

    @functools.cache
    def episode(name: str) -> Episode:
        if name == GATHERED:
            return gathering()
        return replace(
            shown, observations={n: shown.observations[n] for n in arm.spec.observations}
        )

    entries, masks = [Entry(name, 0) for name in MASKS], {name: [name] for name in MASKS}
    views = Dataset(plan.dataset.path, "hdf5", arm.spec, task, entries, masks, episode)
    write_dataset(views, folder, "hdf5", overwrite=overwrite)
    log.info(f"saved the views in {folder}; give that as the dataset to train again")
    return Material(arm, shown, episode(GATHERED))


def require_fit(source: Path, arm: Arm, task: Task) -> None:
    with closing(task.make(1)) as simulator:
        found = conflicts(arm.spec, rig_for(simulator, arm.spec).filming().spec)
    if found:
        raise InputError(
            f"{source} does not fit {task.name}, where {'; '.join(found[:3])}. Give the task that "
            "it was recorded in."
        )


def holds_views(dataset: Dataset) -> bool:
    return all(len(dataset.masks.get(name, ())) == 1 for name in MASKS)


def _holds_other_episodes(path: Path) -> bool:
    try:
        return not holds_views(dataset := open_dataset(path)) and bool(dataset.entries)
    except InputError:
        return False


def read_views(dataset: Dataset) -> Material:
    demonstration, gathered = (dataset.read(dataset.ids(name)[0]) for name in MASKS)
    if not gathered.extras.keys() >= {FILMING, LADEN}:
        raise InputError(
            f"{dataset.path} no longer says which view is of what. Give the folder as `one-shot` "
            "wrote it, or the demonstration."
        )
    return Material(_arm(dataset, demonstration), demonstration, gathered)


def describe(material: Material, folder: Path) -> Source:
    digest, names = hashlib.sha256(), material.arm.spec.observations
    for episode in (material.demonstration, material.gathered):
        for series in (episode.actions, *(episode.observations[name][:] for name in names)):
            digest.update(np.ascontiguousarray(series).data)
    return Source(folder.resolve().name, len(MASKS), digest.hexdigest())


def require_symmetries(symmetries: list[int], stages: int) -> None:
    if symmetries and len(symmetries) != stages:
        raise InputError(
            f"--symmetry gives {counted(len(symmetries), 'number')}, but the demonstration has "
            f"{counted(stages, 'stage')}. Give one for each."
        )
    for symmetry in symmetries:
        require_between("symmetry", symmetry, 0, MOST_SYMMETRY)


def _arm(dataset: Dataset, demonstration: Episode) -> Arm:
    try:
        arm = Arm.seen_in(dataset.spec, demonstration)
        require_camera(dataset.spec)
    except InputError as error:
        raise InputError(f"{dataset.path}: {error}") from None
    return arm


def _choose(dataset: Dataset, episode: str | None) -> Entry:
    entries = {entry.id: entry for entry in dataset.entries}
    if episode is None and len(entries) != 1:
        raise InputError(
            f"{dataset.path} has {counted(len(entries), 'episode')}, but one-shot learns from one. "
            + (
                "Choose it with --episode, by id or by position from 0."
                if entries
                else "Record it."
            )
        )
    named = {str(position): entry for position, entry in enumerate(dataset.entries)} | entries
    if (name := "0" if episode is None else str(episode)) not in named:
        raise unknown("episode", name, entries, f"Or give a position from 0 to {len(entries) - 1}.")
    entry, mark = named[name], dataset.marks.get(named[name].id)
    faults = {
        "failed": entry.success is False,
        "is unfinished": entry.partial,
        "is marked bad": mark == "bad",
    }
    if mark != "good" and (fault := next(filter(faults.get, faults), None)):
        raise InputError(
            f"the demonstration {entry.id} of {dataset.path} {fault}, and the policy would repeat "
            "it. Record one that succeeds; or if this one will do, mark it good in "
            "`imitate data view`."
        )
    return entry
