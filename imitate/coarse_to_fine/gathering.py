"""The arm films the objects from above their bottlenecks. Its own pose labels every image."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest
from typing import Any

import cv2
import numpy as np

from imitate.coarse_to_fine.arm import Arm, Path
from imitate.coarse_to_fine.poses import UP, moved, pose_from, shifted
from imitate.coarse_to_fine.replay import STRIDE, brisk, replay
from imitate.coarse_to_fine.scripts import (
    FINISHED,
    Hand,
    Refusal,
    Script,
    ScriptActor,
    require_untouched,
    travel,
    wait,
)
from imitate.coarse_to_fine.stages import TOUCH, Stage
from imitate.core.env import Env, Start
from imitate.core.episode import Episode, assemble
from imitate.core.errors import InputError, require_between
from imitate.core.progress import progress_bar
from imitate.core.rollout import Step, rollout
from imitate.core.spec import Array
from imitate.envs.overtime import with_time_for

FILMING, LADEN = "filming", "laden"
"""The extras that mark views of an object, and views of a hand that has since picked something up.
Each holds the `entry` of the stage."""
CHECKED = "checked"
"""Likewise, of the images from the bottleneck that showed the object in its place."""
NONE = np.array(-1)
MOVED = "the object has moved, or the light has changed"
ADVICE = (
    "Put the objects as the demonstration began, and clear the space above them; or keep the arm "
    "farther off, with a larger --clearance or a smaller --width."
)
LOWEST_TOP = 0.1
NARROWEST = 0.05
"""The volume's width at its floor, in metres."""
TURN = np.radians(45)
CHECKS = 4
"""How often in a stage the arm returns to see that the object is still in its place."""
SLOWEST, FASTEST, TURNING = 0.005, 0.015, 0.05
"""Metres a step at the floor and at the top, and radians a step."""
NEAR_ENOUGH = np.array([0.004, 0.04])
CHANGED_COLOUR, CHANGED_SHARE = 40, 0.001


@dataclass(frozen=True)
class Volume:
    """Where the fingertips go: a pyramid that stands on its blunt tip above a bottleneck."""

    height: float
    """Of its top above the bottleneck, in metres."""
    width: float
    """Of its square top."""
    clearance: float
    """Of its floor above the bottleneck. Below that, the hand only goes straight up and down."""
    workspace: tuple[Array, Array] | None = None
    """The corners of a box that cuts it."""
    fastest: float = FASTEST
    """Metres a step, at its top."""
    rest: int = 2
    """Steps after which the camera shows that the hand has stopped."""

    def __post_init__(self) -> None:
        require_between("height", self.height, LOWEST_TOP, 1)
        require_between("width", self.width, NARROWEST, 1)
        require_between("clearance", self.clearance, 0, round(self.height / 2, 3))

    def half_width(self, rise: Any) -> Any:
        return np.interp(rise, (self.clearance, self.height), (NARROWEST, self.width)) / 2

    def confined(self, place: Array, tip: Array) -> Array:
        """A place near to this one, within the workspace and the pyramid on that tip."""
        if self.workspace is None:
            return place
        place = place.clip(*self.workspace)
        reach = self.half_width(place[2] - tip[2]) * np.array([1, 1, np.inf])
        return place.clip(tip - reach, tip + reach)

    def top(self, bottleneck: Array) -> Array:
        """The pose from which the hand crosses to another stage's volume."""
        return _confined(shifted(bottleneck, self.height * UP), bottleneck, self)

    def draw(self, random: np.random.Generator) -> Array:
        """A twist from the bottleneck. Most are low, where precision counts."""
        rise = self.clearance + (self.height - self.clearance) * random.random() ** 2.5
        x, y = random.uniform(-1, 1, 2) * self.half_width(rise)
        return np.array([x, y, rise, 0, 0, random.uniform(-TURN, TURN)])


@dataclass(frozen=True)
class Headway:
    """What an earlier gathering has of one stage."""

    views: int
    first: Array
    """The image from the bottleneck, which tells whether the object stands as it did."""


def gather(
    env: Env,
    arm: Arm,
    demonstration: Episode,
    stages: list[Stage],
    volume: Volume,
    views: int,
    seed: int,
) -> Episode:
    """All stages' views, as one episode of what the arm sensed.

    A simulator is put back as the demonstration began; beside a real arm, a person must do that.
    """
    actor = gatherer(arm, demonstration, stages, volume, views, seed, {})
    start = Start(demonstration.seed or 0, demonstration.states and demonstration.state_at(0))
    steps = filmed_steps(rollout(with_time_for(actor, env), actor, [start]), len(stages) * views)
    episode = assemble([(step, 0) for step in steps])
    if (reason := episode.stop_reason or "the episode was ended") != FINISHED:
        raise InputError(f"gathering stopped after {len(episode):,} steps: {reason}. {ADVICE}")
    sensed = {name: episode.observations[name] for name in arm.spec.observations}
    return replace(episode, observations=sensed, states=None, rewards=None, success=None)


def gatherer(
    arm: Arm,
    demonstration: Episode,
    stages: list[Stage],
    volume: Volume,
    views: int,
    seed: int,
    earlier: Mapping[int, Headway],
) -> ScriptActor:
    """It gets from one stage to the next by replaying the demonstration, and films only what is
    lacking from `earlier`, which goes by each stage's `entry`."""
    shown = arm.path(demonstration)
    script = partial(_gather, shown, stages, volume, views, seed, earlier)
    longest = 3 * (len(shown) + len(stages) * (views + 1000))
    return ScriptActor("gatherer", arm, script, shown.grips[0], longest)


def filmed_steps(steps: Iterable[Step], views: int) -> Iterator[Step]:
    """With a bar that counts the views."""
    with progress_bar("gathering", views, "views") as bar:
        for step in steps:
            bar.update(int(step.decision.extras[FILMING][0] != NONE))
            yield step


def likely_steps(views: int, volume: Volume) -> float:
    """To film one stage: the views, and then the way down at the end of each round."""
    return views and views + CHECKS * (volume.height / volume.fastest + volume.rest + 20)


def _gather(
    shown: Path,
    stages: list[Stage],
    volume: Volume,
    views: int,
    seed: int,
    earlier: Mapping[int, Headway],
    hand: Hand,
) -> Script:
    random = np.random.default_rng(seed)
    hand.notes |= {FILMING: NONE, LADEN: NONE, CHECKED: NONE}

    def go(*poses: Array) -> Script:
        for pose in poses:
            yield from _gently(hand, travel(hand, pose, STRIDE))

    def noted(note: str, stage: Stage, script: Callable[[Hand, Array, Volume], Script]) -> Script:
        hand.notes[note] = np.array(stage.entry)
        for move in _gently(hand, script(hand, stage.bottleneck(shown), volume)):
            yield move
            hand.notes[CHECKED] = NONE
        hand.notes |= {note: NONE, CHECKED: NONE}

    def film(stage: Stage) -> Script:
        return noted(FILMING, stage, partial(_film, views, earlier.get(stage.entry), random))

    start, filmed = 0, None
    yield from go(shown.poses[0])
    for stage, following in zip_longest(stages, stages[1:]):
        here = stage.bottleneck(shown)
        above = np.flatnonzero(shown.poses[start : stage.entry + 1, 2, 3] >= here[2, 3])
        yield from replay(hand, brisk(shown[start : start + above.max(initial=0) + 1]))
        hand.grip = shown.grips[stage.entry]
        yield from go(here)
        yield from noted(LADEN, stage, _show_hand) if stage == filmed else film(stage)
        if following is None:
            return
        # What is about to be picked up would hide the next object, and might slip in a long wait.
        if stage.picks_up(shown):
            there, filmed = following.bottleneck(shown), following
            tops = volume.top(here), volume.top(there)
            yield from go(*tops, there)
            yield from film(following)
            yield from go(*tops[::-1], here)
        yield from replay(hand, brisk(stage.replayed(shown)))
        start = stage.end


def _show_hand(hand: Hand, bottleneck: Array, volume: Volume) -> Script:
    """Once around the top and back, which tells what the hand's load hides."""
    side = volume.half_width(volume.height) / 2
    ring = [(x * side, y * side, volume.height) for x, y in ((1, 1), (1, -1), (-1, -1), (-1, 1))]
    floor = volume.clearance * UP
    for offset in np.array([floor, *ring, floor, np.zeros(3)]):
        yield from _sweep(hand, shifted(bottleneck, offset), bottleneck, volume)


def _film(
    views: int,
    earlier: Headway | None,
    random: np.random.Generator,
    hand: Hand,
    bottleneck: Array,
    volume: Volume,
) -> Script:
    floor, slowly = shifted(bottleneck, volume.clearance * UP), np.array([SLOWEST, TURNING])
    lacking = views - (earlier.views if earlier else 0)
    rounds = math.ceil(CHECKS * lacking / views)
    yield from travel(hand, bottleneck, slowly)
    yield from wait(volume.rest)
    first = earlier.first if earlier else hand.now.image

    def check() -> None:
        if _differ(first, hand.now.image):
            raise Refusal(MOVED)
        hand.notes[CHECKED] = hand.notes[FILMING]

    check()
    for _ in range(rounds):
        yield from travel(hand, floor, slowly)
        # Each round goes to the top, however few views it has.
        twist, left = np.array([0, 0, volume.height, 0, 0, 0]), lacking // rounds
        while left > 0:
            left -= 1
            for move in _sweep(hand, moved(bottleneck, twist), bottleneck, volume):
                left -= 1
                yield move
            twist = volume.draw(random)
        yield from _sweep(hand, floor, bottleneck, volume)
        yield from travel(hand, bottleneck, slowly)
        yield from wait(volume.rest)
        check()


def _sweep(hand: Hand, goal: Array, bottleneck: Array, volume: Volume) -> Script:
    """Slower when lower, so that the image moves at much the same pace."""
    speed = np.array([SLOWEST, TURNING])
    for move in travel(hand, _confined(goal, bottleneck, volume), speed, NEAR_ENOUGH):
        yield move
        rise = hand.now.pose[2, 3] - bottleneck[2, 3]
        speed[0] = min(volume.fastest, np.interp(rise, (0, volume.height), (SLOWEST, FASTEST)))


def _confined(pose: Array, bottleneck: Array, volume: Volume) -> Array:
    return pose_from(volume.confined(pose[:3, 3], bottleneck[:3, 3]), pose[:3, :3])


def _gently(hand: Hand, script: Script) -> Script:
    resting = hand.now.force
    for move in script:
        require_untouched(hand, resting, TOUCH)
        yield move


def _differ(first: Array, second: Array) -> bool:
    """Whether colours appear that were not within a pixel of there before."""
    # Lines that are thinner than a pixel come and go with the least move.
    second, around = cv2.medianBlur(second, 3), np.ones((3, 3), np.uint8)
    lowest, highest = cv2.erode(first, around).astype(int), cv2.dilate(first, around).astype(int)
    strange = np.maximum(lowest - second, second - highest).max(axis=2) > CHANGED_COLOUR
    return bool(strange.mean() > CHANGED_SHARE)
