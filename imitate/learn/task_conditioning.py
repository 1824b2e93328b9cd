"""One policy for several tasks: which task each dataset shows, and which a simulator poses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import numpy as np

from imitate.core import schema
from imitate.core.errors import InputError
from imitate.core.extending import MOST_EXTENDED
from imitate.core.progress import log
from imitate.core.spec import Spec, conflicts
from imitate.data.dataset import Dataset
from imitate.envs.catalogue import find_named_task
from imitate.envs.task import built_in_files
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.mixing import from_robot
from imitate.policy.condition import CONDITION, one_hot, with_condition
from imitate.policy.inputs import Input

GOAL_KEYS = {"rules", "success", "expert", "conditions"}
"""A task file that changes one of these asks for something else than the task that it extends."""


def usual_name(task: str) -> str:
    """The same for every spelling of one task. It need not exist here."""
    try:
        return find_named_task(task, Path()).name
    except InputError:
        return task


def shown_tasks(datasets: Sequence[Dataset], chosen: str | None) -> list[str | None]:
    """For each dataset, the task that the user `chosen` for them all, or else the one it names.

    A robot's shows the simulated task that stands for it, if it is clear which that is.
    """
    named = [chosen or (dataset.task and usual_name(dataset.task)) for dataset in datasets]
    pairs = list(zip(named, from_robot(datasets), strict=True))
    simulated = {task for task, is_real in pairs if task and not is_real}
    foreign = {task for task, is_real in pairs if task and is_real and not _exists(task)}

    def simulated_as(task: str | None) -> str | None:
        if not task or foreign == {task}:
            fitting = simulated
        else:
            fitting = {own for own in simulated if set(_lineage(own)) & set(_lineage(task))}
        return next(iter(fitting)) if len(fitting) == 1 else task

    return [simulated_as(task) if is_real else task for task, is_real in pairs]


def shared_observations(datasets: Sequence[Dataset]) -> Spec:
    """The first one's Spec, with the observations that all have alike."""
    first = datasets[0].spec
    shared = [n for n in first.observations if all(offers(d.spec, first, n) for d in datasets)]
    if not shared:
        paths = " and ".join(str(dataset.path) for dataset in datasets)
        raise InputError(f"{paths} have no observation in common. Train on them separately.")
    every = dict.fromkeys(name for dataset in datasets for name in dataset.spec.observations)
    if others := [name for name in every if name not in shared]:
        log.info(f"left out   {', '.join(others)}: not alike in every task")
    return replace(first, observations={name: first.observations[name] for name in shared})


def offers(offered: Spec, needed: Spec, name: str) -> bool:
    """Whether this observation of `needed` is in `offered` too, and means the same there."""
    return not conflicts(replace(offered, observations={name: needed.observations[name]}), offered)


def conditioned(
    data: Demonstrations, shown: Sequence[str], tasks: tuple[str, ...]
) -> Demonstrations:
    """With one more input, which says which of `tasks` each of the sources has `shown`."""
    conditions = np.array([one_hot(task, tasks) for task in shown])
    of_episodes = conditions.repeat([source.episodes for source in data.sources], axis=0)
    of_steps = of_episodes[data.episodes].repeat(data.lengths, axis=0)
    return replace(
        data,
        spec=with_condition(data.spec, tasks),
        inputs=(*data.inputs, Input(CONDITION, 0, len(tasks))),
        observations=data.observations | {CONDITION: of_steps},
        task=None,
    )


def learned_as(task: str, tasks: tuple[str, ...], policy: object) -> str | None:
    """Which of a policy's `tasks`, if it has any, to tell it: this, or one that this extends."""
    if not tasks:
        return None
    known = {usual_name(name): name for name in tasks}
    # A policy may have been trained on another machine, where its task files lay elsewhere.
    moved = [name for name in tasks if name.lower().endswith(".toml") and not Path(name).exists()]
    for name in _lineage(usual_name(task)):
        namesakes = [other for other in moved if PurePath(other).name == PurePath(name).name]
        if found := known.get(name) or (namesakes[0] if len(namesakes) == 1 else None):
            return found
    raise InputError(
        f"{policy} never learned {task}, only {', '.join(tasks)}. Choose one of those, or add "
        "the task with `imitate train --init`."
    )


def learned_from(dataset: Dataset, tasks: tuple[str, ...], policy: object) -> str | None:
    """As `learned_as`, for the task that a dataset names."""
    if tasks and not dataset.task:
        raise InputError(
            f"{dataset.path} names no task, but {policy} has to be told one of: "
            f"{', '.join(tasks)}. Give a dataset that does, or to `imitate eval`, add --task."
        )
    return learned_as(dataset.task or "", tasks, policy)


def _exists(task: str) -> bool:
    try:
        find_named_task(task, Path())
    except InputError:
        return False
    return True


def _lineage(task: str) -> Iterator[str]:
    """The task, and then those that its file extends for as long as the goal stays the same."""
    yield task
    path = Path(task)
    for _ in range(MOST_EXTENDED):
        if path.suffix.lower() != ".toml" or not path.is_file():
            return
        keys = schema.read_toml(path)
        base = keys.get("extends")
        if not isinstance(base, str) or GOAL_KEYS & {*keys, *keys.get("parameters", ())}:
            return
        path = Path(base) if base in built_in_files() else path.parent / base
        yield from [base] if base in built_in_files() else [str(path), str(path.resolve())]
