"""All that DAgger learns from: the demonstrations, and the corrections so far."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from imitate.core.actor import Actor
from imitate.core.episode import LABEL, LABELLED, Episode
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.data.dataset import Dataset
from imitate.data.formats.folder import episode_ids
from imitate.data.opening import open_dataset
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.gathering import gather, select
from imitate.learn.settings import TrainSettings
from imitate.learn.task_conditioning import conditioned, learned_from
from imitate.policy.condition import CONDITION


class Syllabus:
    """If the pupil has several `tasks`, each step is conditioned on its dataset's."""

    def __init__(
        self,
        demos: Sequence[Dataset],
        mask: str | None,
        settings: TrainSettings,
        corrections: Path,
        tasks: tuple[str, ...] = (),
    ) -> None:
        self._demos, self._settings, self._folder = select(demos, mask), settings, corrections
        self._tasks = tasks
        self.demonstrations = self._gather(self._demos)
        self.seeds = {e.seed for dataset in demos for e in dataset.entries if e.seed is not None}
        """Of the demonstrated starts, where the policy has nothing more to learn."""
        self._relabelled = 0
        for earlier, _ in self._corrections():
            if LABELLED not in earlier.read(earlier.ids()[0]).extras:
                raise InputError(
                    f"{corrections} holds demonstrations, not corrections. Give --corrections a "
                    "new folder."
                )

    def relabel(self, expert: Actor, task: str | None = None) -> None:
        """Have the expert label the demonstrations too, wherever it would have acted otherwise.

        A policy that learns from two teachers who disagree does worse than with either.
        Of several tasks, the expert knows only its own `task`.
        """
        for place, (dataset, mask) in enumerate(self._demos):
            if self._task(dataset) == task:
                load = functools.partial(_labelled_by, expert, dataset)
                self._demos[place] = replace(dataset, load=load), mask
        labels = self._gather(self._demos).actions
        agrees = np.isclose(labels, self.demonstrations.actions, atol=1e-5).all(axis=1)
        if not agrees.all():
            self._relabelled = steps = self._steps_of(task)
            log.info(f"the expert acts otherwise, so it labels the {steps:,} shown steps too")

    def everything(self) -> tuple[Demonstrations, int]:
        """The steps to learn from, and how many of them the teacher labelled."""
        data = self._gather([*self._demos, *self._corrections()])
        return data, len(data.actions) - len(self.demonstrations.actions) + self._relabelled

    def _gather(self, selections: Sequence[tuple[Dataset, str | None]]) -> Demonstrations:
        shown = [task for dataset, _ in selections if (task := self._task(dataset))]
        data = gather(selections, self._settings)
        return conditioned(data, shown, self._tasks) if self._tasks else data

    def _task(self, dataset: Dataset) -> str | None:
        return learned_from(dataset, self._tasks, "the policy")

    def _steps_of(self, task: str | None) -> int:
        data = self.demonstrations
        if task is None:
            return len(data.actions)
        return int(np.count_nonzero(data.observations[CONDITION][:, self._tasks.index(task)]))

    def _corrections(self) -> list[tuple[Dataset, None]]:
        if not episode_ids(self._folder):
            return []
        # A label is as good in an episode that was never finished.
        stored = open_dataset(self._folder)
        return [
            (replace(stored, entries=[replace(e, partial=False) for e in stored.entries]), None)
        ]


def _labelled_by(expert: Actor, dataset: Dataset, episode_id: str) -> Episode:
    episode = dataset.read(episode_id)
    steps = np.arange(len(episode))
    seen = {
        name: episode.observations[name][: len(steps)]
        for name, feature in dataset.spec.observations.items()
        if feature.kind != "image"
    }
    return replace(episode, extras=episode.extras | {LABEL: expert.decide(steps, seen).actions})
