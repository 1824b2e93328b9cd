"""Cutting a demonstration into segments, each of which can move with one object.

It is cut wherever the hand takes hold of something or lets it go. Of each piece, how the hand left
one object and how it came to the next are kept. The way between them is not: that is where people
wander, and it depends on where the objects stood.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from imitate.coarse_to_fine.poses import length, twist_between
from imitate.core.spec import Array
from imitate.multiplying.scenes import Sight, Thing

CLEARANCE, REACH = 0.04, 0.15
"""The hand is clear of a place once it is so many metres above it, or so many away."""
NEAR = 0.1
"""A piece that ends this near to an object is taken to be about it."""
LEVER = 0.04
"""The metres that a radian counts as."""
STILL = 0.02
"""The most that fingers which hold something move in a step, as a share of their stroke."""
SLIP, CARRIED = 0.015, 0.02
"""What is held moves by less than the first in the hand, and by more than the second with it."""


@dataclass(frozen=True)
class Hold:
    thing: str
    opening: float
    """At which the fingers press on it."""
    grasp: Array
    """The hand's pose in the thing's frame."""
    is_clamped: bool
    """Whether it was in the hand from the start, as a tool is."""


@dataclass(frozen=True)
class Descent:
    """Come down on a pose that is fixed to a thing, wherever the thing is."""

    thing: str
    pose: Array
    opening: float
    hold: Hold | None


@dataclass(frozen=True)
class Stroke:
    """Follow a path from where the hand is. It is in the frame of the last descent's thing."""

    poses: Array
    opening: float
    hold: Hold | None


Segment = Descent | Stroke


def size(twists: Array) -> Array:
    """Of a move and a turn together, in metres."""
    return length(twists[..., :3]) + LEVER * length(twists[..., 3:])


def cut(shown: Sight, things: dict[str, Thing]) -> list[Segment]:
    """The segments of one demonstration. There are none if it never comes to an object."""
    segments: list[Segment] = []
    frame = np.eye(4)
    pieces = list(_pieces(shown))
    for (piece, hold), (_, next_hold) in pairwise([*pieces, (shown, None)]):
        # What the hand has just put down, or put it on, it is now only leaving.
        behind = [segments[-1].hold.thing] if segments and segments[-1].hold else []
        behind += [each.thing for each in segments if isinstance(each, Descent)][-1:]
        goal = next_hold.thing if next_hold else _destination(piece, hold, behind, things)
        opening = 0.0 if hold else round(float(np.median(piece.opening)), 1)
        if goal is None and not segments:
            return []
        if segments and (goal is None or things[goal].is_solid):
            stop = _steps_to_clear(piece.hand) if goal else len(piece.hand)
            segments.append(Stroke(np.linalg.inv(frame) @ piece.hand[: stop + 1], opening, hold))
        if goal is not None:
            # Fingers centre what they close on, so a grasp is measured from where the thing is.
            # Anything else that moves it, such as a press, is part of the task.
            seen_from = (
                piece.things[goal] if next_hold else piece.things[goal][[_entry(piece.hand)]]
            )
            poses = np.linalg.inv(seen_from) @ piece.hand
            entry = _entry(poses)
            is_direct = not things[goal].is_solid or _is_from_above(poses[entry:])
            poses, frame = poses[-1 if is_direct else entry :], seen_from[-1]
            opening = 0.0 if hold else round(float(piece.opening[entry:].max()), 1)
            segments.append(Descent(goal, poses[0], opening, hold))
            segments += [Stroke(poses, opening, hold)] * (len(poses) > 1)
    return segments


def _pieces(shown: Sight) -> Iterator[tuple[Sight, Hold | None]]:
    """Spans with and without something in the hand. Neighbours share a step."""
    still = np.abs(np.diff(median_filter(shown.opening, 5))) < STILL
    done = 0
    for start, stop in np.flatnonzero(np.diff(still, prepend=False, append=False)).reshape(-1, 2):
        piece = shown[start : stop + 1]
        if name := _carried(piece):
            if start > done:
                yield shown[done : start + 1], None
            grasp = np.linalg.inv(piece.things[name][-1]) @ piece.hand[-1]
            yield piece, Hold(name, float(np.median(piece.opening)), grasp, bool(start == 0))
            done = stop
    if done < len(shown.hand) - 1:
        yield shown[done:], None


def _carried(piece: Sight) -> str | None:
    """The nearest thing that goes along with the hand throughout."""
    distances = {}
    for name, poses in piece.things.items():
        in_hand = (np.linalg.inv(piece.hand) @ poses)[:, :3, 3]
        travel = size(twist_between(poses[:1], poses)).max()
        if travel > CARRIED and length(in_hand - np.median(in_hand, axis=0)).max() < SLIP:
            distances[name] = length(in_hand[0])
    return min(distances, key=distances.__getitem__, default=None)


def _destination(
    piece: Sight, hold: Hold | None, behind: list[str], things: dict[str, Thing]
) -> str | None:
    """The other thing that the hand, or what it holds, ends up at."""
    end = (piece.things[hold.thing] if hold else piece.hand)[-1, :3, 3]
    taken = {things[name].whole for name in ([hold.thing] if hold else behind)}
    distances = {
        name: distance
        for name, poses in piece.things.items()
        if things[name].whole not in taken and (distance := length(poses[-1, :3, 3] - end)) < NEAR
    }
    return min(distances, key=distances.__getitem__, default=None)


def _steps_to_clear(poses: Array) -> int:
    """Until the hand is clear of where it began, or else to the end."""
    way = poses[:, :3, 3] - poses[0, :3, 3]
    is_clear = (way[:, 2] > CLEARANCE) | (length(way) > REACH)
    return int(is_clear.argmax()) if is_clear.any() else len(poses) - 1


def _entry(poses: Array) -> int:
    """The last step at which the hand is clear of where it ends."""
    return len(poses) - 1 - _steps_to_clear(poses[::-1])


def _is_from_above(poses: Array) -> bool:
    """Whether a path keeps within a funnel over its end, so that its wobbles mean nothing."""
    way = poses[:, :3, 3] - poses[-1, :3, 3]
    return bool((length(way[:, :2]) < 0.015 + way[:, 2]).all())
