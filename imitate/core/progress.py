"""Progress and notes, all on standard error."""

import logging
from collections.abc import Iterable, Iterator
from typing import Any

from imitate.core.rollout import Step

log = logging.getLogger("imitate")


def progress_bar(description: str, total: int, unit: str) -> Any:
    """A tqdm bar, which shows only on a terminal."""
    from tqdm import tqdm

    return tqdm(desc=description, total=total, unit=f" {unit}", leave=False, disable=None)


def episode_progress(steps: Iterable[Step], description: str, episodes: int) -> Iterator[Step]:
    """A rollout's steps, with a bar that counts the episodes as they end."""
    with progress_bar(description, episodes, "episodes") as bar:
        for step in steps:
            bar.update(int(step.ended.sum()))
            yield step


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
