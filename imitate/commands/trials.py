"""Rollouts during training, on starts that neither `record` nor `eval` ever uses."""

import threading
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from imitate.commands.evaluate import MOST_OBSERVED
from imitate.commands.player import Player, find_player
from imitate.core import seeds
from imitate.core.errors import InputError
from imitate.core.evaluation import tally
from imitate.core.process import until
from imitate.core.progress import episode_progress
from imitate.core.rollout import rollout
from imitate.envs.task import Task
from imitate.policy import stored
from imitate.policy.file import Origin

MOST_WORLDS = 256


@dataclass(frozen=True)
class Trials:
    """A `Judge` of networks: by mean score if the task has one, else success, else return.

    Every network gets the same starts, so that luck counts for less in comparing them.
    """

    task: Task
    episodes: int
    seed: int
    stop: threading.Event

    def require_fit(self, module: Any) -> None:
        with closing(self.task.make(1)) as env:
            _player(module).actor(self.task, env)

    def value(self, module: Any) -> float | None:
        player = _player(module)
        starts = islice(seeds.starts(seeds.Purpose.TUNING, self.seed), self.episodes)
        worlds = max(1, min(self.episodes, MOST_WORLDS, MOST_OBSERVED // player.observed))
        with closing(self.task.make(worlds)) as env:
            steps = until(self.stop, rollout(env, player.actor(self.task, env), starts))
            found = tally(episode_progress(steps, "rollouts", self.episodes), self.episodes)
        if self.stop.is_set():
            return None
        for values in (found.scores, found.successes, found.returns):
            if values is not None:
                return float(values.mean())
        raise InputError(f"{self.task.name} does not judge its episodes. Leave out --rollouts.")


def _player(network: Any) -> Player:
    """Through a file, so that what is judged is just what would be saved."""
    with TemporaryDirectory() as folder:
        path = Path(folder) / "policy.safetensors"
        stored.save(path, network, Origin())
        return replace(find_player(path), name="the policy")
