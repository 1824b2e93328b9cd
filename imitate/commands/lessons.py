"""The three things that DAgger does in turn: gather corrections, train again, and measure."""

import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

from imitate.commands.player import common_task, find_player
from imitate.commands.recording_session import recording_session
from imitate.core import schema, seeds
from imitate.core.actor import DISCARDED, Actor
from imitate.core.env import Env, Start
from imitate.core.errors import InputError
from imitate.core.evaluation import tally
from imitate.core.rollout import Step, rollout
from imitate.data.opening import open_dataset
from imitate.envs.catalogue import find_task
from imitate.envs.pacing import RealTime
from imitate.learn.dagger import Corrected, with_takeovers_as_labels
from imitate.learn.doubt import Doubting
from imitate.learn.fitting import Fit, fit
from imitate.learn.gathering import LABELLED, gather
from imitate.learn.settings import TrainSettings
from imitate.policy.chunk_actor import ChunkActor
from imitate.policy.file import read_policy
from imitate.policy.stored import restore_network

WORLDS = 128
# The network stays of the same kind, but how to optimise it depends on how much data there is.
CHOSEN_AFRESH = dict.fromkeys(("updates", "minutes", "batch_size", "learning_rate", "device"))


@dataclass(frozen=True)
class Teaching:
    """As `imitate.dagger` documents them."""

    by: str
    active: bool
    episodes: int
    port: int
    spacemouse: bool


class Lessons:
    def __init__(
        self,
        policy: Path,
        demos: Path,
        folder: Path,
        task: str | None,
        teaching: Teaching,
        **changes: Any,
    ) -> None:
        self._folder, self._teaching, self._seed = folder, teaching, changes["seed"]
        player = find_player(policy)
        self._task = find_task(task) if task else common_task([player])
        with closing(self._task.make(1)) as env:
            player.actor(self._task, env)  # Refuses a policy that does not fit.
            if teaching.by == "expert":
                self._task.make_expert(env)
        header, tensors = read_policy(policy)
        self._network = restore_network(header, tensors)

        trained = schema.parse(TrainSettings, header.origin.training, policy)
        self._demos = open_dataset(demos, **trained.reading)
        if folder.resolve() == demos.resolve():
            raise InputError(f"{folder} holds the demonstrations. Give --corrections a new folder.")
        inherited = trained.mask if trained.mask in self._demos.masks else None
        changes = CHOSEN_AFRESH | changes | {"mask": changes["mask"] or inherited, "held_out": 0.0}
        self._settings = replace(trained, **changes)
        self._taught = gather([(self._demos, self._settings.mask)], self._settings.obs)

    def result(self, trials: int) -> float | None:
        starts = islice(seeds.starts(seeds.Purpose.EVALUATION, self._seed), trials)
        with closing(self._task.make(min(trials, WORLDS))) as env:
            counted = tally(rollout(env, self._actor(env), starts), trials)
        results = counted.returns if counted.successes is None else counted.successes
        return None if results is None else float(results.mean())

    def gather(self, stop: threading.Event) -> int:
        """Add a round of episodes to the corrections, and return how many steps were labelled."""
        by_hand, labels, pending = self._teaching.by == "teleop", 0, 0
        with ExitStack() as held:
            size = 1 if by_hand else min(self._teaching.episodes, WORLDS)
            env = held.enter_context(closing(self._task.make(size)))
            session = held.enter_context(
                recording_session(
                    self._folder, env.spec, self._task.name, seed=self._seed, real_time=by_hand
                )
            )
            session.recorder.keep_unfinished = by_hand
            for step in held.enter_context(closing(self._steps(env, session.starts, stop))):
                session.recorder.add(step)
                pending += int(step.decision.extras[LABELLED].sum())
                if step.ended.any():
                    is_discarded = DISCARDED in (step.decision.stop_reasons or ())
                    labels, pending = labels + (0 if is_discarded else pending), 0
        return labels

    def retrain(self, stop: threading.Event) -> Fit | None:
        """A new network, from all the demonstrations and corrections. None if it is stopped."""
        selections = [(self._demos, self._settings.mask), (open_dataset(self._folder), None)]
        self._taught = replace(gather(selections, self._settings.obs), task=self._task.name)
        fitted = fit(self._taught, self._settings, stop, quiet=True)
        self._network = fitted.network.cpu()
        return None if stop.is_set() else fitted

    def _actor(self, env: Env) -> Actor:
        return ChunkActor(self._network, env.size, sample=False, batched=True)

    def _steps(
        self, env: Env, starts: Iterator[Start], stop: threading.Event
    ) -> Generator[Step, None, None]:
        how, policy = self._teaching, self._actor(env)
        if how.active:
            policy = Doubting(policy, self._network, self._taught)
        if how.by == "expert":
            actor = Corrected(policy, self._task.make_expert(env))
            steps = rollout(env, actor, islice(starts, how.episodes))
            yield from takewhile(lambda _: not stop.is_set(), steps)
            return

        from imitate.commands.teleop import teleoperation

        with teleoperation(
            self._task,
            RealTime(env),
            starts,
            episodes=how.episodes,
            stop=stop,
            port=how.port,
            spacemouse=how.spacemouse,
            policy=policy,
        ) as driven:
            yield from map(with_takeovers_as_labels, driven)
