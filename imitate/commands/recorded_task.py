"""From a dataset to the simulator that it was recorded in."""

from pathlib import Path

from imitate.core.errors import InputError
from imitate.envs.catalogue import find_named_task, find_task
from imitate.envs.task import Task


def recorded_task(dataset: Path, named: str | None, chosen: str | None) -> Task:
    """The task that the user chose, or else the one that the dataset named."""
    if chosen is not None:
        return find_task(chosen)
    if named is None:
        raise InputError(
            f"{dataset} names no task that can be simulated here. Add --task with a name from "
            "`imitate tasks`, gym:ID or a task file."
        )
    return find_named_task(named, dataset)
