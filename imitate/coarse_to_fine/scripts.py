"""Behaviour written as a generator that yields one move a step, and the Actor that runs it."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

import numpy as np

from imitate.coarse_to_fine.arm import FELT, Arm, Reading
from imitate.coarse_to_fine.poses import length, twist_between
from imitate.core.actor import Decision
from imitate.core.progress import log
from imitate.core.spec import Array, Arrays

FINISHED = "finished"
"""The stop reason of a script that ran to its end."""
STILL = np.zeros(6)
STRAIN_KEPT = 0.8
"""The rest is asked for again, so that a push grows slowly until it moves what it should."""
SURPRISE_DOUBTED = 0.65
"""Over a link, a free hand that is not where it should be is most likely a late reading. At each
step this share of the surprise is still put down to that, lest the arm chase jitter."""
ARRIVED = np.array([0.0002, 0.002])
"""Metres and radians."""
STALLED_STEPS = 4

Script = Generator[Array, None, None]
"""Yields the twist of each step."""


class Refusal(Exception):  # noqa: N818 (it is an answer, not a fault)
    """Stops a script. The message becomes the episode's stop reason."""


class Hand:
    """What a script knows of the arm, and what it leaves for its runner."""

    def __init__(self, arm: Arm, first: Reading, grip: Array) -> None:
        self._lag = arm.lag
        self.patience = STALLED_STEPS + 2 * arm.delay + 4 * arm.remote
        """Steps without progress, after which the arm has gone as far as it can."""
        self.now = self.before = first
        self.grip = grip
        """The gripper's command, which stands until the script changes it."""
        self.notes: Arrays = {}
        """Kept with each step as its extras."""
        self._coasting = self._lead = self._doubted = STILL
        self._doubt = SURPRISE_DOUBTED * arm.remote
        self._on_their_way = deque([STILL] * arm.delay)
        """Twists that have been asked for, and have yet to take any effect."""

    @property
    def pending(self) -> Array:
        return sum(self._on_their_way, STILL)

    @property
    def unsettled(self) -> Array:
        """How much of `short_of` is yet to be borne out by the readings."""
        return np.abs(self.pending) + np.abs(self._doubted)

    def way_to(self, goal: Array) -> Array:
        """The twist to ask for. It allows for what was asked before and has yet to happen."""
        return twist_between(self.now.pose, goal) - self._lead - self.pending + self._doubted

    def short_of(self, goal: Array) -> Array:
        """What will be left of the way once the arm has come to rest, perhaps against something."""
        return twist_between(self.now.pose, goal) - self._coasting - self.pending + self._doubted

    def update(self, asked: Array, now: Reading) -> None:
        self.before, self.now = self.now, now
        self._on_their_way.append(asked)
        asked = self._on_their_way.popleft()
        went, coasted = twist_between(self.before.pose, now.pose), self._coasting
        self._coasting = self._lag[0] * coasted + self._lag[1] * asked
        surprise = went - (coasted + asked - self._coasting)
        self._doubted = self._doubt * (self._doubted + surprise) * (length(now.force) <= FELT)
        # Asking again and again for a move that is blocked would wind the arm up like a spring.
        strain = self._lead + asked - went - self._coasting
        self._lead = self._coasting + STRAIN_KEPT * strain * (length(now.force) > FELT)


def extent(twist: Array) -> Array:
    """How far it moves, and how far it turns."""
    return length(twist.reshape(*twist.shape[:-1], 2, 3))


def limited(twist: Array, largest: Array) -> Array:
    """Along the same line, by at most so many metres and radians."""
    return twist / (extent(twist) / largest).max(initial=1)


def travel(hand: Hand, goal: Array, speed: Array, within: Array = ARRIVED) -> Script:
    """Go straight to a pose, or as near as the arm can."""
    nearest, stalled = np.inf, 0
    while stalled < hand.patience:
        way = hand.short_of(goal)
        if (extent(np.array([way, hand.unsettled])) <= within).all():
            return
        steps_left = (extent(way) / speed).max()
        stalled = 0 if steps_left < nearest - min(0.2, steps_left / 10) else stalled + 1
        nearest = min(nearest, steps_left)
        yield limited(hand.way_to(goal), speed)


def require_untouched(hand: Hand, resting: Array, most: float) -> None:
    """Refuse if the force is more than so many newtons from what it was at rest."""
    if (force := length(hand.now.force - resting)) > most:
        raise Refusal(f"the hand touched something, with {force:.0f} N")


def wait(steps: int) -> Script:
    for _ in range(steps):
        yield STILL


class ScriptActor:
    """Runs a script in each world, and shows it only what `arm` senses.

    Once a script has ended, its world is held still and told to stop.
    """

    def __init__(
        self, name: str, arm: Arm, script: Callable[[Hand], Script], grip: Array, horizon: int
    ) -> None:
        self._name, self._arm, self._script, self._grip = name, arm, script, grip
        self.horizon = horizon
        """The most steps that an episode needs."""
        self.logs_refusals = False
        """For a caller that takes the actions alone, and so sees no stop reason."""
        self._runs: dict[int, _Run] = {}

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        for world in worlds:
            self._runs.pop(world, None)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        sensed = self._arm.spec.observations
        for row, world in enumerate(worlds):
            self._act(world, self._arm.read({name: observations[name][row] for name in sensed}))
        runs = [self._runs[world] for world in worlds]
        notes = [run.hand.notes for run in runs]
        extras = {name: np.array([own[name] for own in notes]) for name in notes[0]}
        actions = np.array([run.action for run in runs])
        return Decision(actions, self._name, extras, [run.stop_reason for run in runs])

    def _act(self, world: int, now: Reading) -> None:
        if run := self._runs.get(world):
            run.hand.update(self._arm.twist(run.action), now)
        else:
            hand = Hand(self._arm, now, self._grip)
            run = self._runs[world] = _Run(hand, self._script(hand), STILL)
        twist = STILL
        try:
            twist = next(run.script)
        except StopIteration:
            run.stop_reason = run.stop_reason or FINISHED
        except Refusal as refusal:
            run.stop_reason = str(refusal)
            if self.logs_refusals:
                log.warning(f"the {self._name} holds still: {refusal}")
        run.action = self._arm.action(twist, run.hand.grip)


@dataclass
class _Run:
    hand: Hand
    script: Script
    action: Array
    stop_reason: str | None = None
