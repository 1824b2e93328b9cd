"""From a POLICY, as the user names it, to an Actor."""

from dataclasses import dataclass
from pathlib import Path

from imitate.commands.load_policy import load_policy
from imitate.core.actor import Actor
from imitate.core.env import Env
from imitate.core.errors import InputError
from imitate.core.files import require_exists
from imitate.core.spec import conflicts
from imitate.envs.cameras import rig_for
from imitate.envs.catalogue import find_named_task, suggestion
from imitate.envs.task import Task
from imitate.learn.task_conditioning import learned_as
from imitate.policy.policy import Policy

EXPERT = "expert"


@dataclass(frozen=True)
class Player:
    """Someone to act in a task: a policy, or with none, the task's scripted expert."""

    name: str
    policy: Policy | None

    @property
    def observed(self) -> int:
        """How many numbers a policy is given at each step."""
        return sum(f.size for f in self.policy.spec.observations.values()) if self.policy else 0

    def actor(self, task: Task, env: Env, *, sample: bool = False) -> Actor:
        """A policy sees through the cameras that it reads, whatever `env` itself observes."""
        if self.policy is None:
            return task.make_expert(env)
        told = learned_as(task.name, self.policy.tasks, self.name)
        rig = rig_for(env, self.policy.spec)
        if found := conflicts(self.policy.spec, rig.filming().spec):
            trained_on = (
                told or self.policy.origin.task or "the task that its demonstrations came from"
            )
            raise InputError(
                f"{self.name} does not fit {task.name}, where {'; '.join(found[:3])}. Run it on "
                f"{trained_on}, or train a policy on demonstrations of {task.name}."
            )
        return rig.showing(self.policy.actor(env.size, sample=sample, task=told))


def find_player(name: str | Path) -> Player:
    if name == EXPERT:
        return Player(EXPERT, None)
    require_exists(Path(name), "policy", also=[EXPERT])
    return Player(str(name), load_policy(name))


def common_task(players: list[Player]) -> Task:
    """The one task that the players' datasets named."""
    for player in players:
        if player.policy and player.policy.tasks:
            raise InputError(
                f"{player.name} learned several tasks. Choose one with --task: "
                f"{', '.join(player.policy.tasks)}."
            )
    tasks = [
        find_named_task(player.policy.origin.task, Path(player.name))
        for player in players
        if player.policy and player.policy.origin.task
    ]
    if not tasks:
        first = players[0]
        raise InputError(
            f"{first.name} names no task. Add --task TASK; `imitate tasks` lists them."
            + (suggestion(first.policy.spec) if first.policy else "")
        )
    if len(names := sorted({task.name for task in tasks})) > 1:
        raise InputError(f"the policies name {' and '.join(names)}. Choose one with --task.")
    return tasks[0]
