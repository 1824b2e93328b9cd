"""The real guard and drivers, on a transport that lets nothing out."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from imitate.core.actor import Actor
from imitate.core.errors import InputError
from imitate.core.spec import Array
from imitate.policy.policy import ONLY_WORLD
from imitate.robot.driving.guard import Clock, Guard, HaltedError
from imitate.robot.env import HEARING
from imitate.robot.profile import Profile
from imitate.robot.senses import Senses
from imitate.robot.transport import Message, Transport

STEPS = 3
AT_HOME = 0.05
"""Metres or radians."""


class Muted:
    """A Transport that listens, and only notes what it is asked to send."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.withheld: dict[str, Message] = {}
        # Asked for first, since a bridge also lists whatever its clients have subscribed to.
        try:
            self._topics = transport.topics()
        except InputError:
            self._topics = {}

    @property
    def link(self) -> int | None:
        return self._transport.link

    def subscribe(self, topic: str, type: str, receive: Callable[[Message], None]) -> None:
        self._transport.subscribe(topic, type, receive)

    def advertise(self, topic: str, type: str) -> None:
        pass

    def publish(self, topic: str, message: Message) -> None:
        self.withheld[topic] = message

    def send_goal(self, action: str, type: str, goal: Message) -> None:
        self.withheld[action] = goal

    def topics(self) -> dict[str, str]:
        """Empty if the robot cannot list them."""
        return self._topics

    def close(self) -> None:
        self._transport.close()


@dataclass(frozen=True)
class DryStep:
    proposed: list[float]
    """By the policy, in the robot's order."""
    allowed: list[float]
    """By the limits."""
    commands: dict[str, Message]
    """What each controller would have been sent."""


class _StoppedClock(Clock):
    """With no time passing, an arm that does not follow is no tracking error."""

    def now(self) -> float:
        return 0.0


class DryRun:
    def __init__(self, profile: Profile, transport: Muted, senses: Senses) -> None:
        self._profile, self._transport, self._senses = profile, transport, senses
        self._guard = Guard(profile, transport, senses, _StoppedClock())
        self.steps: list[DryStep] = []

    def await_stops(self) -> None:
        self._guard.await_stops(HEARING)

    def inspect(self) -> None:
        """Raises HaltedError if a stop is signalled, or an arm is beyond a limit as it stands."""
        if reason := self._guard.reason:
            raise HaltedError(reason)
        if not self._senses.fault():
            seen = self._senses.read(self._profile.watched)
            for arm in self._guard.arms.values():
                arm.restart(seen)
            self._guard.inspect()

    def act(self, actor: Actor) -> None:
        """An episode's first steps, from where the arms stand. Raises HaltedError."""
        actor.reset(ONLY_WORLD, [0])
        self._decide(actor)  # The first call is slow, and may keep the senses from listening.
        self._senses.wait(HEARING)
        actor.reset(ONLY_WORLD, [0])
        with self._guard.engaged():
            for _ in range(STEPS):
                proposed = self._decide(actor)
                self._transport.withheld.clear()
                allowed = self._guard.command(proposed)
                commands = dict(self._transport.withheld)
                self.steps.append(DryStep(proposed.tolist(), allowed.tolist(), commands))
                time.sleep(1 / self._profile.rate)

    def is_home(self) -> bool:
        """Whether an episode would begin from here."""
        seen = self._senses.read(self._profile.watched)
        for arm in self._guard.arms.values():
            goal = place = arm.measured(seen)
            for waypoint in arm.settings.home:
                goal = np.where(np.isnan(waypoint), goal, waypoint)
            if np.abs(arm.governor.space.between(place, goal)).max() > AT_HOME:
                return False
        return True

    def _decide(self, actor: Actor) -> Array:
        seen = {name: value[None] for name, value in self._senses.read().items()}
        return actor.decide(ONLY_WORLD, seen).actions[0]
