"""Robot: an Env of one world that is real."""

from collections import deque
from collections.abc import Mapping, Sequence

import numpy as np

from imitate.core.actor import DISCARDED, Actor, Decision
from imitate.core.env import Outcome, Snapshot, Start
from imitate.core.errors import InputError, first_line
from imitate.core.spec import Array, Arrays, Feature, Spec
from imitate.core.timing import TOLERANCE
from imitate.robot.driving.guard import Clock, Guard
from imitate.robot.driving.homing import go_home
from imitate.robot.meaning import action_of
from imitate.robot.profile import Profile
from imitate.robot.referee import Referee
from imitate.robot.senses import Senses
from imitate.robot.transport import Transport

HEARING = 5.0
"""Seconds to wait for every observation."""
DECODING = 0.005
"""Seconds before an observation at which pictures are decoded, so that few delay the command."""
DELAYS_KEPT = 10_000


class Robot:
    """It listens from the start, but moves only within `with robot.guard.engaged()`. There,
    `reset` and `step` raise HaltedError after any fault. Give `rollout` a `pilot`.

    A step sends its command at once, and then waits for the period's end to observe. So an action
    answers the freshest observation, with only the actor's own time between them.
    """

    size = 1

    def __init__(
        self,
        profile: Profile,
        transport: Transport,
        needed: Mapping[str, Feature] | None = None,
        clock: Clock | None = None,
    ) -> None:
        """It observes what is `needed`, with pictures at that size, and what safety takes. By
        default it observes all that the profile has."""
        clock = clock or Clock()
        self.profile, self._now = profile, clock.now
        self.transport, self.clock = transport, clock
        sizes = {
            n: (f.shape[0], f.shape[1]) for n, f in (needed or {}).items() if f.kind == "image"
        }
        self.senses = Senses(transport, profile.sensors(needed), sizes, clock.now)
        self.guard = Guard(profile, transport, self.senses, clock)
        self.referee = Referee(profile.episodes, transport, self.guard.sleep)
        self.senses.wait(HEARING)
        self.spec = Spec(self.senses.features, *action_of(profile), profile.rate)
        self._cameras = [n for n, f in self.spec.observations.items() if f.kind == "image"]

        self.is_judged = True
        """Set to False for motion that is no episode: it has no time limit and no verdict."""
        self.horizon: int | None = None
        """The steps that the actor asks for."""
        self.is_deciding = False
        """Whether the pilot is at work."""
        self.limited_steps = 0
        """Those in which a limit changed the action."""
        self.delays = deque[float](maxlen=DELAYS_KEPT)
        """Lately, the seconds from taking an observation to its command, less the pilot's."""
        self._period, self._steps = 1 / profile.rate, 0
        self._origin = self._due = self._observed = self._thinking = 0.0
        self._stop_reason: str | None = None

    def pilot(self, actor: Actor) -> Actor:
        """`actor`, whose horizon and endings the robot honours, and whose failures halt it."""
        self.horizon = getattr(actor, "horizon", None)
        return _Pilot(actor, self)

    def observe(self) -> Arrays:
        """With a batch axis. It moves nothing."""
        self._observed = self._now()
        return {name: value[None] for name, value in self.senses.read().items()}

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        self.guard.rest()
        self.referee.abandon()
        go_home(self.guard, self.profile.rate)
        self.referee.await_scene()
        self.guard.sleep(self.profile.episodes.settle)
        self._steps = 0
        return Snapshot(self.observe(), np.zeros(1))

    def step(self, worlds: Array, actions: Array) -> Outcome:
        executed = self.guard.command(actions[0])
        sent = self._now()
        if self._steps:
            self.delays.append(sent - self._observed - self._thinking)
        else:
            # The clock starts now, so that the wait for a person to get ready is no gap.
            self._origin = self._due = sent
            if self.is_judged:
                self.referee.begin(self.horizon and self.horizon * self._period)
        self._steps += 1
        self.limited_steps += bool(np.abs(executed - actions[0]).max() > 1e-6)

        # Keeping to the schedule stops small delays from adding up. A large one starts a new one.
        slack = TOLERANCE * self._period
        self._due += self._period
        if sent > self._due - slack:
            self._due = sent + self._period
        if self._cameras:
            self.guard.sleep(self._due - DECODING - self._now())
            self.senses.read(self._cameras)
        self.guard.sleep(self._due - self._now())
        observations = self.observe()
        if self._observed > self._due + slack:
            self._due = self._observed
        after = Snapshot(observations, np.array([self._observed - self._origin]))

        is_over = self._is_over()
        success = self._conclude() if is_over else None
        return Outcome(
            executed.astype(self.spec.action.dtype)[None],
            after,
            rewards=None,
            terminated=np.array([False]),
            truncated=np.array([is_over]),
            success=None if success is None else np.array([success]),
        )

    def render(self, world: int) -> Array:
        for name in self._cameras:
            if self.spec.observations[name].shape[-1] == 3:
                return self.senses.read([name])[name]
        raise InputError(f"{self.profile.name} shows no colour camera. Add one to the profile.")

    def close(self) -> None:
        self.referee.abandon()
        self.transport.close()

    def _is_over(self) -> bool:
        longest = max(self.profile.episodes.seconds * self.profile.rate, self.horizon or 0)
        is_ended = self.referee.has_judged or (self.is_judged and self._steps >= longest)
        return is_ended or self._stop_reason is not None

    def _conclude(self) -> bool | None:
        self.guard.rest()
        if self._stop_reason == DISCARDED or not self.is_judged:
            self.referee.abandon()
            return None
        return self.referee.verdict()


class _Pilot:
    def __init__(self, actor: Actor, robot: Robot) -> None:
        self._actor, self._robot = actor, robot

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._actor.reset(worlds, seeds)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        robot, began = self._robot, self._robot._now()
        try:
            robot.is_deciding = True
            decision = self._actor.decide(worlds, observations)
        except Exception as error:
            robot.guard.halt(f"the policy failed: {type(error).__name__}: {first_line(error)}")
        finally:
            robot.is_deciding = False
        robot._thinking = robot._now() - began
        # `rollout` would refuse it too, but as bad input.
        if not np.isfinite(decision.actions).all():
            robot.guard.halt(f"the action {decision.actions[0].tolist()} is not finite")
        robot._stop_reason = decision.stop_reasons[0] if decision.stop_reasons else None
        return decision
