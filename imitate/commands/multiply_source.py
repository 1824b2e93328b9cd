"""From `multiply`'s SOURCE to the demonstrations that it holds, or can give."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from imitate.commands.player import EXPERT, Player, common_task, find_player
from imitate.commands.recorded_task import recorded_task
from imitate.core import seeds
from imitate.core.episode import Episode, collect
from imitate.core.errors import InputError
from imitate.core.progress import episode_progress
from imitate.core.rollout import rollout
from imitate.core.spec import Spec
from imitate.data.dataset import Dataset
from imitate.data.opening import open_dataset
from imitate.envs.cameras import rig_for
from imitate.envs.catalogue import find_task
from imitate.envs.overtime import with_time_for
from imitate.envs.task import Task

MOST_DEMONSTRATIONS = 100
TRIES_AT_ONCE, MOST_TRIES = 4, 20


@dataclass(frozen=True)
class Recorded:
    task: Task
    dataset: Dataset

    def demonstrations(self, needed: Spec, seed: int) -> Iterator[Episode]:
        dataset = self.dataset
        for name, feature in needed.observations.items():
            if name not in dataset.spec.observations or (
                dataset.spec.observations[name].shape != feature.shape
            ):
                raise InputError(
                    f"{dataset.path} lacks {self.task.name}'s observation '{name}', so it does not "
                    "say where the hand and the objects were. Give demonstrations that were "
                    "recorded in that task, or a policy from `imitate one-shot`."
                )
        usable = [
            entry.id
            for entry in dataset.entries
            if entry.success is not False and not entry.partial
            if dataset.marks.get(entry.id) != "bad"
        ]
        if not usable:
            raise InputError(
                f"every episode of {dataset.path} failed, is unfinished or is marked bad. Record "
                "one that succeeds."
            )
        return map(dataset.read, usable[:MOST_DEMONSTRATIONS])


@dataclass(frozen=True)
class Played:
    """A policy's own episodes are no good to clone: it may wait, search or replay blindly. So a
    few of them serve as demonstrations."""

    task: Task
    player: Player

    def demonstrations(self, needed: Spec, seed: int) -> Iterator[Episode]:
        starts, reason = seeds.starts(seeds.Purpose.TUNING, seed), None
        with closing(self.task.make(TRIES_AT_ONCE)) as bare:
            policy = self.player.policy
            env = rig_for(bare, policy.spec).filming() if policy else bare
            actor = self.player.actor(self.task, env)
            for _ in range(MOST_TRIES // TRIES_AT_ONCE):
                steps = rollout(with_time_for(actor, env), actor, islice(starts, TRIES_AT_ONCE))
                episodes = list(collect(episode_progress(steps, "watching", TRIES_AT_ONCE)))
                if any(episode.success for episode in episodes):
                    return (episode for episode in episodes if episode.success)
                reason = episodes[-1].stop_reason
        raise InputError(
            f"{self.player.name} failed all {MOST_TRIES} tries in {self.task.name}"
            f"{f' (the last: {reason})' if reason else ''}, so there is nothing to multiply. "
            "Check it with `imitate eval`, or give its demonstration as the source."
        )


def open_source(source: str | Path, task: str | None) -> Recorded | Played:
    if source == EXPERT or Path(source).suffix.lower() == ".safetensors":
        player = find_player(source)
        return Played(find_task(task) if task else common_task([player]), player)
    dataset = open_dataset(source)
    return Recorded(recorded_task(dataset.path, dataset.task, task), dataset)
