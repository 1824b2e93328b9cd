"""From a dataset to the simulator that it was recorded in."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from imitate.core.errors import InputError
from imitate.data.dataset import Dataset
from imitate.data.opening import open_dataset
from imitate.envs.catalogue import find_named_task, find_task, suggestion
from imitate.envs.task import Task
from imitate.learn.task_conditioning import usual_name


def recorded_task(dataset: Path, named: str | None, chosen: str | None) -> Task:
    """The task that the user chose, or else the one that the dataset named."""
    if chosen is not None:
        return find_task(chosen)
    if named is None:
        hint = ""
        with contextlib.suppress(InputError):  # It may open only with the user's options.
            hint = suggestion(open_dataset(dataset).spec)
        raise InputError(
            f"{dataset} names no task that can be simulated here. Add --task with a name from "
            f"`imitate tasks`, gym:ID or a task file.{hint}"
        )
    return find_named_task(named, dataset)


def shared_task(datasets: Sequence[Dataset]) -> str | None:
    """The one task that the datasets name, however each spells it. It need not exist here."""
    names = {dataset.task for dataset in datasets if dataset.task}
    if len(names) > 1:
        names = set(map(usual_name, names))
    return names.pop() if len(names) == 1 else None
