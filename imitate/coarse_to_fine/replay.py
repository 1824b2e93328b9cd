"""Replaying a path: without its pauses, by tracking its poses, and giving way to force."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from imitate.coarse_to_fine.arm import FELT, Path
from imitate.coarse_to_fine.poses import length, shifted, twist_between
from imitate.coarse_to_fine.scripts import Hand, Refusal, Script, extent, limited, travel, wait
from imitate.core.spec import Array

TOLERANCE = np.array([0.0004, 0.01])
"""How far a skipped pose may lie from the line that replaces it, in metres and radians."""
STRIDE = np.array([0.008, 0.05])
"""The longest step that skipping makes in careful work."""
LOOP = np.array([0.002, 0.05])
"""Poses so near to each other close a loop."""
GRIPPER_TOLERANCE = 0.01
ON_TRACK = np.array([0.003, 0.03])
"""With a larger lag than this, the replay waits for the arm."""
PATIENCE = 15
"""Steps that it waits."""
MARGIN = 15.0
"""Newtons against the motion, over the demonstration's, that count as being blocked."""
MOST_SIDEWAYS = 5.0
"""Newtons across the motion that it puts up with, however hard the demonstrator leaned."""
COMPLIANCE = 3e-4
"""Metres for each newton too many."""
MOST_YIELD = 0.002
"""Metres a step."""
BACK_OFF, LOOK_AHEAD = 0.002, 0.02
ANY_SPEED, GINGERLY = np.full(2, np.inf), STRIDE / 2
_TURNS = np.arange(1, 13) * np.pi * (3 - np.sqrt(5))
RETRIES = 0.0006 * np.sqrt(_TURNS / _TURNS[0]) * np.array([np.cos(_TURNS), np.sin(_TURNS)])
"""Sideways shifts to try when blocked: a sunflower's spiral, which fills a disc of 2 mm evenly."""


def brisk(path: Path) -> Path:
    """The same way in fewer steps: misses, pauses, tremor and crawling go, and corners stay."""
    path, kept = _without_misses(path), [0]
    for step in range(2, len(path)):
        if not _is_one_step(path, kept[-1], step):
            kept.append(step - 1)
    kept = sorted({*kept, len(path) - 1})
    felt = np.maximum.reduceat(path.forces, kept)
    return replace(path[kept], forces=felt)


def _without_misses(path: Path) -> Path:
    """On the first way down, a loop that comes back to where it began was a failed try."""
    places = path.poses[:, :3, 3]
    down = places[:, 2] < places[:, 2].min() + LOOP[0]
    gripping = np.abs(path.openings - path.openings[0]) > GRIPPER_TOLERANCE
    bottom, kept = int((down | gripping).argmax()), [0]
    while (step := kept[-1]) < bottom:
        ways = twist_between(path.poses[step], path.poses[step : bottom + 1])
        back = (extent(ways) / LOOP).max(axis=1) < 1
        last = int(np.flatnonzero(back)[-1])
        kept.append(step + (1 if back[:last].all() else last))
    return path[kept + list(range(bottom + 1, len(path)))]


def _is_one_step(path: Path, first: int, last: int) -> bool:
    gripper = np.column_stack([path.grips[first : last + 1], path.openings[first : last + 1]])
    if np.ptp(gripper, axis=0).max() > GRIPPER_TOLERANCE:
        return False
    ways = twist_between(path.poses[first], path.poses[first + 1 : last + 1])
    # Where the demonstrator never slowed down, they were not being careful.
    pace = extent(np.diff(ways, axis=0, prepend=0)).min(axis=0)
    scaled = ways / (TOLERANCE + pace / 2).repeat(3)
    along = (scaled @ scaled[-1] / max(scaled[-1] @ scaled[-1], 1e-9)).clip(0, 1)
    astray = length(scaled - along[:, None] * scaled[-1])
    longest = STRIDE + 2 * pace.clip(0, STRIDE / 2)
    return bool(astray.max() <= 1 and (extent(ways[-1]) <= longest).all())


def replay(hand: Hand, path: Path) -> Script:
    """Follow `path`, which is in the world's frame, from its first pose.

    Pushed from the side harder than in the demonstration, the hand gives way. Blocked head on, it
    backs off and tries a little to one side, and in the end backs off and refuses.
    """
    shown = maximum_filter1d(path.forces, 3)
    shift, retries = np.zeros(3), iter(RETRIES.T)
    for step, pose in enumerate(path.poses):
        hand.grip, waited, behind, speed = path.grips[step], 0, True, ANY_SPEED
        while behind:
            if (waited := waited + 1) > PATIENCE:
                raise Refusal("the arm cannot follow the replay: it may be out of reach")
            yield limited(hand.way_to(shifted(pose, shift)), speed)
            lag, force = hand.short_of(shifted(pose, shift)), hand.now.force
            behind = bool((extent(lag) > ON_TRACK).any())
            if length(force) < FELT:
                continue
            # What holds the hand may rightly keep it a little to the side.
            ahead, *sideways = _axes(path, step)
            left = lag[:3] @ ahead
            behind = left > (ON_TRACK[0] if step == len(path) - 1 else STRIDE[0])
            if not _is_blocked(hand, ahead, left, shown[step]):
                shift = shift + _giving_way(force - force @ ahead * ahead, shown[step])
                continue
            aside = next(retries, None)
            shift = shift if aside is None else aside @ sideways
            yield from _back_off(hand, shifted(pose, shift), ahead)
            waited, behind, speed = 0, True, GINGERLY
            if aside is None:
                raise Refusal(
                    f"the replay is blocked: it meets {length(force):.0f} N where the "
                    f"demonstration met {path.forces[step]:.0f} N"
                )
    yield from wait(1)
    yield from travel(hand, shifted(path.poses[-1], shift), STRIDE, TOLERANCE)


def _is_blocked(hand: Hand, ahead: Array, left: float, shown: float) -> bool:
    progress, force = (hand.now.pose - hand.before.pose)[:3, 3] @ ahead, hand.now.force
    stuck = progress < TOLERANCE[0] and left > BACK_OFF and -force @ ahead > length(force) / 2
    return bool(stuck or -force @ ahead > shown + MARGIN)


def _back_off(hand: Hand, goal: Array, ahead: Array) -> Script:
    """Leave the obstacle, and line up with the goal behind it."""
    depth = (goal - hand.now.pose)[:3, 3] @ ahead
    return travel(hand, shifted(goal, -(depth + BACK_OFF) * ahead), STRIDE, TOLERANCE)


def _giving_way(push: Array, shown: float) -> Array:
    excess = length(push) - np.clip(shown, FELT, MOST_SIDEWAYS)
    return push / max(length(push), FELT) * np.clip(COMPLIANCE * excess, 0, MOST_YIELD)


def _axes(path: Path, step: int) -> Array:
    """The direction in which the path goes on from a step, tremor aside, then two across it."""
    places = path.poses[:, :3, 3]
    far = np.flatnonzero(length(places - places[step]) > LOOK_AHEAD)
    ends = [*far[far > step][:1], *far[far < step][-1:], len(path) - 1]
    way = (places[ends[0]] - places[step]) * np.sign(ends[0] - step)
    axes = np.linalg.svd(way[None]).Vh
    return axes * np.copysign(1, axes[0] @ way)
