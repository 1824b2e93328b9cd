"""Splitting a demonstration into stages, one for each object, and finding their bottlenecks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from imitate.coarse_to_fine.arm import Path
from imitate.coarse_to_fine.poses import UP, length, shifted
from imitate.core.errors import InputError
from imitate.core.spec import Array

STANDOFF = 0.04
"""How far a bottleneck is above the pose at which the hand first meets its object, in metres."""
DESCENT = 0.008
"""Metres a step."""
CLIMB = 0.02
"""A rise of so much parts one visit to the table from the next."""
APART = 0.06
"""Visits that are nearer to each other than this are to the same object."""
TOUCH = 5.0
"""Newtons."""
STROKE = 0.1
"""A change of the gripper's opening that is no tremor."""


@dataclass(frozen=True)
class Stage:
    """Steps of a demonstration. From `entry` to `end`, inclusive, it is replayed."""

    entry: int
    contact: int
    """Where the hand meets the object, which is therefore below it."""
    end: int

    def bottleneck(self, path: Path) -> Array:
        """The pose at `entry`, raised if need be until it stands off from the object."""
        entry, contact = path.poses[[self.entry, self.contact]]
        return shifted(entry, max(0, contact[2, 3] + STANDOFF - entry[2, 3]) * UP)

    def replayed(self, path: Path) -> Path:
        """Straight down from the bottleneck, and then as demonstrated."""
        top, entry = self.bottleneck(path), path.poses[self.entry]
        steps = math.ceil((top[2, 3] - entry[2, 3]) / DESCENT)
        own = path[[self.entry] * steps + list(range(self.entry, self.end + 1))]
        own.poses[:steps] = np.linspace(top, entry, steps, endpoint=False)
        return own

    def picks_up(self, path: Path) -> bool:
        """Whether the hand leaves with something that it came without."""
        return bool(STROKE / 5 < path.openings[self.end] < path.openings[self.entry] - STROKE)


def split(path: Path, entries: Sequence[int] = ()) -> list[Stage]:
    """A stage for each object that the hand comes down on, or else from each of the given steps."""
    heights, meetings = path.poses[:, 2, 3], _meetings(path)
    _require_steps(entries, len(path))
    if not entries:
        entries = [_entry(heights, *span) for span in pairwise([0, *_contacts(path, meetings)])]
    contacts = [_contact(heights, meetings, *span) for span in pairwise([*entries, len(path)])]
    ends = [
        _departure(heights, meetings, contact, following)
        for contact, following in zip(contacts, entries[1:], strict=False)
    ]
    return list(map(Stage, entries, contacts, [*ends, len(path) - 1]))


def _meetings(path: Path) -> Array:
    """The steps at which the hand begins to touch something, grasp it or let it go."""
    touching = path.forces > TOUCH
    meetings = touching & ~np.roll(touching, 1)
    changing = np.abs(np.diff(path.openings, prepend=path.openings[0])) > STROKE / 10
    edges = np.flatnonzero(np.diff(changing, append=False)).reshape(-1, 2)
    for (start, stop), (before, after) in zip(edges, path.openings[edges], strict=True):
        # Fingers that close all the way have nothing between them.
        meetings[start] |= abs(after - before) > STROKE and min(before, after) > STROKE / 5
        meetings[start + 1 : stop + 1] = False
    return meetings


def _contacts(path: Path, meetings: Array) -> list[int]:
    heights, places = path.poses[:, 2, 3], path.poses[:, :2, 3]
    visits, contacts = _visits(heights), []
    left = np.full(2, np.inf)
    for start, stop in visits:
        contact = _contact(heights, meetings, start, stop)
        # A peg can go home without a touch, so where the demonstration ends low counts too.
        ends_here = stop == len(path) and heights[-1] < heights[start] - STANDOFF
        if meetings[start:stop].any() or ends_here:
            if length(places[contact] - left) > APART:
                contacts.append(contact)
            left = places[start + heights[start:stop].argmin()]
    return contacts or [int(heights.argmin())]


def _visits(heights: Array) -> list[tuple[int, int]]:
    """Spans from one summit of the hand's height to the next."""
    summits, extreme, climbing = [0], 0, False
    for step, height in enumerate(heights):
        beyond = (height - heights[extreme]) * (1 if climbing else -1)
        if beyond < -CLIMB:
            summits += [extreme] * climbing
            extreme, climbing = step, not climbing
        elif beyond > 0:
            extreme = step
    return list(pairwise([*summits, len(heights)]))


def _contact(heights: Array, meetings: Array, start: int, stop: int) -> int:
    """In a span's first visit with a meeting, the first near its bottom; or else the bottom."""
    for first, last in start + np.array(_visits(heights[start:stop])):
        low = heights[first:last] < heights[first:last].min() + STANDOFF
        if (met := meetings[first:last] & low).any():
            return int(first + met.argmax())
    return start + int(heights[start:stop].argmin())


def _entry(heights: Array, start: int, contact: int) -> int:
    """The last step of the way down that is well above the object. By then people have lined up."""
    before = heights[start : contact + 1]
    high_enough = before >= min(heights[contact] + STANDOFF / 2, before.max())
    return start + int(np.flatnonzero(high_enough)[-1])


def _departure(heights: Array, meetings: Array, contact: int, following: int) -> int:
    """Where the hand has done with one object and risen clear, on its way to the next."""
    done = contact + int(np.flatnonzero(meetings[contact:following]).max(initial=0))
    after = heights[done : following + 1]
    return done + int(np.argmax(after >= min(heights[done] + STANDOFF, after.max())))


def _require_steps(steps: Sequence[int], count: int) -> None:
    if steps and any(first >= second for first, second in pairwise([-1, *steps, count - 1])):
        raise InputError(
            f"the bottlenecks are {', '.join(map(str, steps))}, but must be rising steps from 0 to "
            f"{count - 2}. `imitate data view` shows the demonstration step by step."
        )
