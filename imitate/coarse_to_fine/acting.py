"""The policy. For each stage: search, approach while estimating, settle, and replay."""

from collections.abc import Generator
from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np

from imitate.coarse_to_fine.arm import Arm
from imitate.coarse_to_fine.belief import Belief, Fusion
from imitate.coarse_to_fine.poses import UP, length, placement_of, planar, shifted
from imitate.coarse_to_fine.replay import MARGIN, STRIDE, replay
from imitate.coarse_to_fine.scripts import (
    Hand,
    Refusal,
    Script,
    ScriptActor,
    extent,
    require_untouched,
    travel,
    wait,
)
from imitate.coarse_to_fine.skill import Skill, View
from imitate.coarse_to_fine.visibility import table_colour, with_visibility
from imitate.core.spec import Array

STAGE, PHASE, ESTIMATE = "stage", "phase", "bottleneck"
"""The extras of each step. The estimate is the bottleneck's x, y and yaw; zero during a search."""
LONGEST_APPROACH = 150
SETTLING = 6
"""Steps of rest after the last replay."""
SWEEP = 0.12 * np.array([(0, 0, 0), (-1, 1, 0), (1, 1, 0), (1, -1, 0), (-1, -1, 0)])
"""Where a search looks from, around the lookout."""
CRUISING = 0.08
"""The hand crosses the table at least so far above a bottleneck."""
SPEED = np.array([0.02, 0.02, 0.02, 0.1, 0.1, 0.1])
LANDING = (0.02, 0.08), (0.006, 0.02)
"""Heights above the bottleneck, and the fastest descent at each, which leaves time for views."""
CLOSE = np.array([0.002, 0.02])


class Phase(IntEnum):
    SEARCH, APPROACH, REPLAY = range(3)


@dataclass(frozen=True)
class Routine:
    """All that a coarse-to-fine policy is."""

    arm: Arm
    skills: list[Skill]
    lookout: float
    """The height above a bottleneck from which to search."""

    def actor(self, fusion: Fusion = Fusion.LAST_INCH) -> ScriptActor:
        """For any number of worlds. It draws no noise."""
        longest = sum(LONGEST_APPROACH + 3 * len(skill.path) + 100 for skill in self.skills)
        script = partial(_perform, self.skills, self.lookout, fusion)
        return ScriptActor("policy", self.arm, script, self.skills[0].path.grips[0], longest)


def _perform(skills: list[Skill], lookout: float, fusion: Fusion, hand: Hand) -> Script:
    home, watch = hand.now.pose, Watch(hand)
    for number, skill in enumerate(skills):
        hand.notes |= {STAGE: np.array(number), ESTIMATE: np.zeros(3)}
        # Of a symmetric object's placements, the best leaves the wrist as it began.
        yaw = placement_of(home)[2] - placement_of(skill.path.poses[0])[2]
        hand.grip, belief = skill.path.grips[0], Belief(skill, fusion, yaw)
        rise = max(0, skill.path.poses[0, 2, 3] + lookout - home[2, 3])
        try:
            placement = yield from _approach(hand, skill, watch, belief, shifted(home, rise * UP))
            yield from travel(hand, skill.bottleneck(placement), STRIDE)
            hand.notes[PHASE] = np.array(Phase.REPLAY)
            yield from replay(hand, skill.path.carried(planar(placement)))
        except Refusal as refusal:
            raise Refusal(f"stage {number + 1}: {refusal}") from None
    yield from wait(SETTLING)


class Watch:
    """Makes views of the hand's images. It takes the table's colour from the farthest so far."""

    def __init__(self, hand: Hand) -> None:
        self._hand, self._highest, self._table = hand, -np.inf, np.ones(3)

    def view(self, skill: Skill) -> View:
        now = self._hand.now
        image = with_visibility(now.image, skill.visible)
        if now.pose[2, 3] > self._highest:
            self._highest, self._table = now.pose[2, 3], table_colour(image)
        return View(
            image, now.pose, skill.sight.camera.poses(now.pose, self._hand.before.pose), self._table
        )


def _approach(
    hand: Hand, skill: Skill, watch: Watch, belief: Belief, lookout: Array
) -> Generator[Array, None, Array]:
    """Returns the object's placement, once the hand is close to the bottleneck over it."""
    floor, searched, resting = skill.path.poses[0, 2, 3], 0, hand.now.force.copy()
    for _ in range(LONGEST_APPROACH):
        require_untouched(hand, resting, MARGIN)
        belief.update(watch.view(skill))
        if belief.placement is None:
            hand.notes |= {PHASE: np.array(Phase.SEARCH), ESTIMATE: np.zeros(3)}
            way = hand.way_to(shifted(lookout, SWEEP[searched]))
            searched += int(length(way[:3]) < 0.03)
            if searched == len(SWEEP):
                break
        else:
            goal = skill.bottleneck(belief.placement)
            hand.notes |= {PHASE: np.array(Phase.APPROACH), ESTIMATE: placement_of(goal)}
            way = hand.way_to(goal)
            if (extent(way) < CLOSE).all():
                if doubt := belief.doubt():
                    raise Refusal(doubt)
                return belief.placement
            # It comes down no faster than it lines up, as in the volume where it gathered.
            way[2] += np.clip(length(way[:2]) + 0.1 * length(way[3:]) - 0.006, 0, 0.2)
        yield _stride(way, hand.now.pose[2, 3] - floor)
    if belief.placement is None:
        raise Refusal("the object is not seen")
    raise Refusal("the bottleneck was not reached: it may be out of the arm's reach")


def _stride(way: Array, rise: float) -> Array:
    """One step of the way, from so far above the bottleneck. From too low, it climbs first."""
    step = way.clip(-SPEED, SPEED)
    step[:2] *= np.interp(min(way[2], CRUISING - rise), (0.02, 0.05), (1, 0))
    step[2] = max(step[2], -np.interp(rise, *LANDING))
    return step
