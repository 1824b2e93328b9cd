"""What one `imitate train` teaches: its steps, their tasks, and the policy that it starts from."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from imitate.commands.recorded_task import recorded_task, shared_task
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import conflicts
from imitate.data.dataset import Dataset
from imitate.envs.task import Task
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.gathering import gather, select
from imitate.learn.mixing import from_robot, matched
from imitate.learn.parent import Parent, read_parent
from imitate.learn.settings import TrainSettings
from imitate.learn.task_conditioning import (
    conditioned,
    shared_observations,
    shown_tasks,
    usual_name,
)
from imitate.policy.condition import tasks_of

if TYPE_CHECKING:
    from imitate.learn.selection import Judge


def find_parent(given: TrainSettings, out: Path) -> Parent | None:
    if not given.init:
        return None
    parent = read_parent(given.init)
    if out.exists() and out.samefile(parent.path):
        raise InputError(
            f"{out} is the policy that --init continues from, and replacing it would lose it. "
            "Choose another name for --out."
        )
    parent.require_honoured(given)
    return parent


def simulated_tasks(datasets: Sequence[Dataset], chosen: str | None) -> list[Task]:
    """For rollouts: each of the datasets' tasks, once."""
    shown = zip(shown_tasks(datasets, chosen), datasets, strict=True)
    named = {task: own for task, own in shown if task and (chosen or _names(own, task))}
    return [recorded_task(own.path, own.task, chosen) for own in named.values() or datasets[:1]]


def gather_course(
    datasets: Sequence[Dataset], given: TrainSettings, parent: Parent | None
) -> Demonstrations:
    """Conditioned on the task if there are several, among the datasets' and the parent's."""
    datasets = matched(datasets, from_robot(datasets))
    shown = shown_tasks(datasets, given.task)
    naming = []
    for dataset, task in zip(datasets, shown, strict=True):
        if given.task or not task or _names(dataset, task):
            naming.append(dataset)
        else:
            log.info(f"task       {dataset.path} is from a robot, and is taken to show {task}")
    named = tuple(dict.fromkeys(filter(None, shown)))
    earlier = tasks_of(parent.header.spec) if parent else ()
    if None in shown and (earlier or named[1:]):
        raise InputError(
            f"{datasets[shown.index(None)].path} names no task, so it cannot be told from "
            f"{', '.join(earlier or named)}. Leave it out, or if all the datasets show one task, "
            "name that with --task."
        )
    if parent:
        given = parent.observing(given, [dataset.spec for dataset in datasets], shown)
    offered = shared_observations(datasets) if named[1:] and given.obs is None else None
    data = gather(select(datasets, given.mask), given, offered)
    if parent and conflicts(data.spec, parent.header.spec):
        earlier = ()  # The new policy would not fit them.
    tasks = tuple(dict.fromkeys([*earlier, *named]))
    if len(tasks) < 2:
        return replace(data, task=given.task or shared_task(naming))
    log.info(f"tasks      {', '.join(tasks)}: the policy is told which")
    if absent := [task for task in tasks if task not in named]:
        log.warning(
            f"warning    no dataset shows {', '.join(absent)}, which the policy may forget; give "
            "those demonstrations too"
        )
    return conditioned(data, list(filter(None, shown)), tasks)


def _names(dataset: Dataset, task: str) -> bool:
    return dataset.task is not None and usual_name(dataset.task) == task


@dataclass(frozen=True)
class Panel:
    """A `Judge` that takes the mean of several, such as one for each task."""

    judges: Sequence["Judge"]

    def require_fit(self, module: Any) -> None:
        for judge in self.judges:
            judge.require_fit(module)

    def value(self, module: Any) -> float | None:
        values = [value for judge in self.judges if (value := judge.value(module)) is not None]
        return statistics.fmean(values) if len(values) == len(self.judges) else None
