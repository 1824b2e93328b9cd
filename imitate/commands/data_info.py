"""`imitate data info`"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from imitate.core.progress import progress_bar
from imitate.core.spec import Feature


@dataclass(frozen=True)
class DatasetInfo:
    """None stands for what the dataset does not say."""

    format: str
    task: str | None
    episodes: int
    steps: int
    successes: int | None
    rate: float | None
    observations: dict[str, Feature]
    action: Feature
    masks: dict[str, int]
    """The number of episodes in each."""
    problems: list[str]


def data_info(dataset: str | Path, /, **reading: Any) -> DatasetInfo:
    """Show what is in a dataset, and what is wrong with it.

    Args:
        dataset: A recorded folder, or an HDF5 file in robomimic's layout.
    """
    from imitate.data.checks import episode_problem, mask_problems
    from imitate.data.opening import open_dataset

    opened = open_dataset(dataset, **reading)
    problems = list(mask_problems(opened))
    with progress_bar("checking", len(opened.entries), "episodes") as bar:
        for episode_id in opened.ids():
            if problem := episode_problem(opened, episode_id):
                problems.append(problem)
            bar.update()
    judged = [entry.success for entry in opened.entries if entry.success is not None]
    return DatasetInfo(
        format=opened.format,
        task=opened.task,
        episodes=len(opened.entries),
        steps=sum(entry.steps for entry in opened.entries),
        successes=sum(judged) if judged else None,
        rate=opened.spec.rate,
        observations=opened.spec.observations,
        action=opened.spec.action,
        masks={name: len(ids) for name, ids in opened.masks.items()},
        problems=problems,
    )
