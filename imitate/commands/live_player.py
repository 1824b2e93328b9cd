"""From a POLICY, as the user names it, to an Actor for a robot."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from imitate.commands.player import find_player
from imitate.core.actor import Actor
from imitate.core.errors import InputError
from imitate.core.spec import Spec
from imitate.envs.catalogue import find_task
from imitate.learn.task_conditioning import learned_as
from imitate.policy.overlap import predicting_beside
from imitate.policy.policy import ONLY_WORLD
from imitate.robot.env import Robot
from imitate.robot.mapping import Mapped

WARM_UPS = 3


@dataclass(frozen=True)
class LivePlayer:
    spec: Spec
    """What it needs, in its own terms."""
    make: Callable[[], Actor]

    def actor(self, offered: Spec, statement: str | None = None) -> Actor:
        """In the robot's terms; see `Mapped`. Its networks predict beside the control loop."""
        assert offered.rate is not None
        with predicting_beside(1 / offered.rate):
            return Mapped(self.make(), self.spec, offered, statement)


def find_live_player(name: str | Path, task: str | None) -> LivePlayer:
    policy = find_player(name).policy
    if policy is None:
        if task is None:
            raise InputError("each task has an expert of its own. Add --task TASK.")
        found = find_task(task)
        with closing(found.make(1)) as env:
            expert = found.make_expert(env)
            return LivePlayer(env.spec, lambda: expert)
    if policy.tasks and task is None:
        raise InputError(
            f"{name} learned several tasks. Choose one with --task: {', '.join(policy.tasks)}."
        )
    told = learned_as(task, policy.tasks, name) if task else None
    return LivePlayer(policy.spec, lambda: policy.actor(1, task=told, batched=False))


def warm_up(actor: Actor, robot: Robot) -> None:
    """First calls are slow, and may fail. Their actions go nowhere."""
    for _ in range(WARM_UPS):
        actor.reset(ONLY_WORLD, [0])
        actor.decide(ONLY_WORLD, robot.observe())
