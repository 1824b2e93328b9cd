"""`imitate data info`"""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from imitate.core.process import Interrupted
from imitate.core.progress import log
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
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What is worth knowing, and no fault."""
    flagged: dict[str, list[str]] = field(default_factory=dict)
    """The ids of all episodes with each kind of problem."""
    checked: int | None = None
    """The episodes that the second pass has read. None if there was no second pass."""


def data_info(dataset: str | Path, /, *, quick: bool = False, **reading: Any) -> DatasetInfo:
    """Show what is in a dataset, then read it through and say what is wrong with it.

    Ctrl-C stops the reading, and keeps the problems found so far.

    Args:
        dataset: A dataset in any format.
        quick: Stop after the summary, which reads no episode.
    """
    from imitate.data.inspection import Inspection
    from imitate.data.opening import open_dataset

    opened = open_dataset(dataset, **reading)
    judged = [entry.success for entry in opened.entries if entry.success is not None]
    summary = DatasetInfo(
        format=opened.format,
        task=opened.task,
        episodes=len(opened.entries),
        steps=sum(entry.steps for entry in opened.entries),
        successes=sum(judged) if judged else None,
        rate=opened.spec.rate,
        observations=opened.spec.observations,
        action=opened.spec.action,
        masks={name: len(ids) for name, ids in opened.masks.items()},
    )
    inspection = Inspection(opened)

    def so_far() -> DatasetInfo:
        return replace(
            summary,
            problems=inspection.problems(),
            notes=inspection.notes(),
            flagged=inspection.flagged(),
            checked=None if quick else inspection.checked,
        )

    try:
        if not quick:
            log.info(summary)
            inspection.run()
    except KeyboardInterrupt:
        raise Interrupted(so_far()) from None
    return so_far()
