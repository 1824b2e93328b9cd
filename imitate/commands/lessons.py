"""Running a policy in its task, for DAgger: to be corrected, and to be measured."""

import threading
from collections.abc import Container, Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from imitate.commands.recording_session import recording_session
from imitate.core import seeds
from imitate.core.actor import Actor
from imitate.core.env import Env, Start
from imitate.core.evaluation import Tally, tally
from imitate.core.process import until
from imitate.core.progress import episode_progress
from imitate.core.rollout import Step, rollout
from imitate.envs.pacing import RealTime
from imitate.envs.task import Task
from imitate.learn.dagger import Corrected, with_takeovers_as_labels
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.doubt import Doubting
from imitate.policy.chunk_actor import ChunkActor
from imitate.policy.condition import Told, tasks_of
from imitate.policy.network import Network

WORLDS = 128


@dataclass(frozen=True)
class Lessons:
    """The fields are as `imitate.dagger` documents them. Each method ends early on `stop`."""

    task: Task
    told: str | None
    """What a policy of several tasks knows this one as."""
    corrections: Path
    by_hand: bool
    active: bool
    episodes: int
    trials: int
    seed: int
    port: int
    spacemouse: bool
    stop: threading.Event

    def measure(self, network: Network) -> Tally:
        starts = islice(seeds.starts(seeds.Purpose.EVALUATION, self.seed), self.trials)
        with closing(self.task.make(min(self.trials, WORLDS))) as env:
            actor = pupil_actor(network, env.size, self.told)
            steps = until(self.stop, rollout(env, actor, starts))
            return tally(episode_progress(steps, "evaluating", self.trials), self.trials)

    def correct(self, network: Network, taught: Demonstrations, shown: Container[int]) -> None:
        """Add one round of episodes to the corrections, from starts whose seeds are not `shown`."""
        with ExitStack() as held:
            size = 1 if self.by_hand else min(self.episodes, WORLDS)
            env = held.enter_context(closing(self.task.make(size)))
            policy = pupil_actor(network, env.size, self.told, taught if self.active else None)
            session = held.enter_context(
                recording_session(
                    self.corrections,
                    env.spec,
                    self.task.name,
                    seed=self.seed,
                    real_time=self.by_hand,
                )
            )
            session.recorder.keep_unfinished = self.by_hand
            teach = self._by_person if self.by_hand else self._by_expert
            starts = (start for start in session.starts if start.seed not in shown)
            for step in held.enter_context(closing(teach(env, policy, starts))):
                session.recorder.add(step)

    def _by_expert(
        self, env: Env, policy: Actor, starts: Iterator[Start]
    ) -> Generator[Step, None, None]:
        actor = Corrected(
            policy, self.task.make_expert(env), env.spec.action.dtype, active=self.active
        )
        steps = until(self.stop, rollout(env, actor, islice(starts, self.episodes)))
        yield from episode_progress(steps, "correcting", self.episodes)

    def _by_person(
        self, env: Env, policy: Actor, starts: Iterator[Start]
    ) -> Generator[Step, None, None]:
        from imitate.commands.teleop import teleoperation

        with teleoperation(
            self.task,
            RealTime(env),
            starts,
            episodes=self.episodes,
            stop=self.stop,
            port=self.port,
            spacemouse=self.spacemouse,
            policy=policy,
        ) as steps:
            yield from map(with_takeovers_as_labels, steps)


def pupil_actor(
    network: Network,
    size: int,
    told: str | None,
    taught: Demonstrations | None = None,
    *,
    batched: bool = True,
) -> Actor:
    """Given what it was `taught`, it says where it is unsure."""
    actor: Actor = ChunkActor(network, size, sample=False, batched=batched)
    if taught is not None:
        actor = Doubting(actor, network, taught)
    return Told(actor, told, tasks_of(network.spec)) if told else actor
