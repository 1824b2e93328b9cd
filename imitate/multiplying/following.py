"""Carrying out a demonstration's segments among objects that stand elsewhere.

A clone can learn only what depends on what it sees. So the move is a function of where things are
now, with no timer and no pause, and whatever is dropped or moved is simply approached again.
"""

from collections.abc import Sequence

import numpy as np

from imitate.coarse_to_fine.poses import UP, length, planar, twist_between
from imitate.core.spec import Array
from imitate.multiplying.scenes import Sight, Thing
from imitate.multiplying.segments import CLEARANCE, LEVER, Descent, Hold, Segment, Stroke, size

GAIN = 0.4
"""The share of the remaining way that one step covers."""
LOOK_AHEAD = 0.04
ALIGNED, ALIGNED_TOOL = 0.006, 0.0005
"""How nearly over its goal the hand must be to come all the way down, in metres."""
GRASPING, ARRIVED = 0.01, 0.004
"""From how far the fingers close; and how near counts as there, for all else."""
ASTRAY = 0.022
"""A thing that is further than this from its place in the hand is not held."""
SQUEEZED, LET_GO = 0.06, 0.2
"""Shares of the fingers' stroke beyond a thing's width."""


class Follower:
    """One episode's progress."""

    def __init__(self, segments: Sequence[Segment], things: dict[str, Thing]) -> None:
        self._segments, self._things = segments, things
        self._index = self._last_grasp = self._ahead = 0
        self._frame, self._path = np.eye(4), np.empty((0, 4, 4))
        self.remaining = np.inf
        """Metres to the end of this segment."""
        self.height = self.leeway = np.inf
        """In a descent: metres above its end, and by which the hand can stray with little harm."""

    @property
    def segment(self) -> Segment:
        return self._segments[self._index]

    @property
    def is_done(self) -> bool:
        # A drawer's stop, say, may keep the hand from the very end of a stroke.
        near = GRASPING if isinstance(self.segment, Descent) else LOOK_AHEAD
        return self._index == len(self._segments) - 1 and self.remaining < near

    def move(self, now: Sight) -> tuple[Array, float]:
        """The twist to make, however large, and the opening to ask of the fingers."""
        hold = self.segment.hold
        if hold and not hold.is_clamped and length((self._hand(now) - now.hand)[:3, 3]) > ASTRAY:
            self._index = self._last_grasp
        while True:
            segment, hand = self.segment, self._hand(now)
            if isinstance(segment, Descent):
                way = self._descend(segment, hand, now)
            else:
                way = self._follow(hand)
            opening, is_over = self._hand_over(float(now.opening))
            if not is_over:
                return GAIN * way, opening
            self._index += 1
            if isinstance(self.segment, Stroke):
                self._path, self._ahead = self._frame @ self.segment.poses, 0
                self._path[:, :3, 3] += self._hand(now)[:3, 3] - self._path[0, :3, 3]

    def _hand(self, now: Sight) -> Array:
        """Where it would be with the demonstration's grasp: the held thing is what must arrive."""
        hand = now.hand.copy()
        if hold := self.segment.hold:
            hand[:3, 3] = (self._facing(hold.thing, hold.grasp, now) @ hold.grasp)[:3, 3]
        return hand

    def _descend(self, descent: Descent, hand: Array, now: Sight) -> Array:
        """Down a funnel: the further the hand is from lining up, the higher it goes first."""
        self._frame = self._facing(descent.thing, descent.pose, now)
        way = twist_between(hand, self._frame @ descent.pose)
        self.remaining, self.height = float(size(way)), -way[2]
        if descent.hold is None:
            self._last_grasp = self._index
        aligned = ALIGNED_TOOL if descent.hold and descent.hold.is_clamped else ALIGNED
        error = float(length(way[:2]) + LEVER * length(way[3:]))
        self.leeway = aligned + error
        is_inside = way[2] > -0.7 * CLEARANCE and length(way[:2]) < ARRIVED
        if is_inside or not self._things[descent.thing].is_solid:
            return way
        if now.opening < descent.opening - LET_GO and self.remaining > 1.5 * GRASPING:
            error = max(error, 4 * aligned)  # Fingers that closed on nothing must open first.
        way[:3] += UP * np.interp(error, (aligned, 4 * aligned, 0.1), (0, 0.05, 0.08))
        way[:2] *= np.interp(way[2], (0.01, 0.04), (1, 0))
        return way

    def _follow(self, hand: Array) -> Array:
        """Towards the first pose ahead that is not close by, which skips pauses and tremor."""
        ways = twist_between(hand, self._path[self._ahead :])
        passed = int(np.argmax(np.append(size(ways[:-1]) > LOOK_AHEAD, True)))
        self._ahead += passed
        self.remaining = float(size(ways[passed]))
        return ways[passed]

    def _hand_over(self, fingers: float) -> tuple[float, bool]:
        """The opening to ask for, and whether the next segment begins."""
        this = self.segment
        if self._index == len(self._segments) - 1:
            return this.opening, False
        following = self._segments[self._index + 1]
        if following.hold and not this.hold:
            return self._grasp(following.hold, fingers)
        if this.hold and following.hold is not this.hold:
            is_open = fingers > min(this.hold.opening + LET_GO, following.opening - SQUEEZED)
            has_begun = fingers > this.hold.opening + SQUEEZED
            if self.remaining < ARRIVED or has_begun:
                return following.opening, is_open
            return this.opening, False
        return this.opening, self.remaining < (ARRIVED if isinstance(this, Descent) else LOOK_AHEAD)

    def _grasp(self, hold: Hold, fingers: float) -> tuple[float, bool]:
        is_held = abs(fingers - hold.opening) < SQUEEZED and self.remaining < 0.7 * ASTRAY
        has_begun = fingers < self.segment.opening - SQUEEZED
        is_between = self.remaining < GRASPING * (1.5 if has_begun else 1)
        return 0.0 if is_between else self.segment.opening, is_held

    def _facing(self, name: str, pose: Array, now: Sight) -> Array:
        """Of a symmetric thing's frames, the one in which `pose` turns the hand least."""
        order = self._things[name].symmetry
        frames = now.things[name] @ planar(np.outer(np.arange(order), UP) * 2 * np.pi / order)
        likeness = ((frames @ pose)[:, :3, :3] * now.hand[:3, :3]).sum(axis=(1, 2))
        return frames[likeness.argmax()]
