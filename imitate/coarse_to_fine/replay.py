"""Replaying a path: without its pauses, by tracking its poses, and giving way to force."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d

from imitate.coarse_to_fine.arm import FELT, Path
from imitate.coarse_to_fine.poses import length, shifted, twist_between
from imitate.coarse_to_fine.scripts import Hand, Refusal, Script, extent, travel
from imitate.core.spec import Array

TOLERANCE = np.array([0.0004, 0.01])
"""How far a skipped pose may lie from the line that replaces it, in metres and radians."""
STRIDE = np.array([0.008, 0.05])
"""The longest step that skipping makes in careful work."""
GRIPPER_TOLERANCE = 0.01
ON_TRACK = np.array([0.003, 0.03])
"""With a larger lag than this, the replay waits for the arm."""
PATIENCE = 10
"""Steps that it waits."""
MARGIN = 8.0
"""Newtons over the demonstration's force, past which the hand gives way."""
COMPLIANCE = 1e-4
"""Metres for each newton past that."""
MOST_YIELD = 0.001
"""Metres a step."""
BACK_OFF, LOOK_AHEAD = 0.002, 0.02
_TURNS = np.arange(1, 13) * np.pi * (3 - np.sqrt(5))
RETRIES = 0.0006 * np.sqrt(_TURNS / _TURNS[0]) * np.array([np.cos(_TURNS), np.sin(_TURNS)])
"""Sideways shifts to try when blocked: a sunflower's spiral, which fills a disc of 2 mm evenly."""


def brisk(path: Path) -> Path:
    """The same way in fewer steps: pauses, tremor and crawling go, and corners stay."""
    kept = [0]
    for step in range(2, len(path)):
        if not _is_one_step(path, kept[-1], step):
            kept.append(step - 1)
    kept = sorted({*kept, len(path) - 1})
    felt = np.maximum.reduceat(path.forces, kept)
    return replace(path[kept], forces=felt)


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
    return bool(
        astray.max() <= 1 and (extent(ways[-1]) <= STRIDE + 2 * pace.clip(0, STRIDE / 2)).all()
    )


def replay(hand: Hand, path: Path) -> Script:
    """Follow `path`, which is in the world's frame, from its first pose.

    Pushed from the side harder than in the demonstration, the hand gives way. Blocked head on, it
    backs off and tries a little to one side, and in the end refuses.
    """
    allowed = maximum_filter1d(path.forces, 3) + MARGIN
    shift, retries = np.zeros(3), iter(RETRIES.T)
    for step, pose in enumerate(path.poses):
        hand.grip, waited = path.grips[step], 0
        while True:
            yield hand.way_to(shifted(pose, shift))
            lag, force = hand.short_of(shifted(pose, shift)), hand.now.force
            excess, behind = length(force) - allowed[step], (extent(lag) > ON_TRACK).any()
            if length(force) > FELT:
                ahead, *sideways = _axes(path, step)
                progress = (hand.now.pose - hand.before.pose)[:3, 3] @ ahead
                resisted = -force @ ahead > length(force) / 2 and progress < TOLERANCE[0]
                if resisted and lag[:3] @ ahead > (BACK_OFF / 2 if excess > 0 else BACK_OFF):
                    if (aside := next(retries, None)) is None:
                        raise Refusal(
                            f"the replay is blocked: it meets {length(force):.0f} N where the "
                            f"demonstration met {path.forces[step]:.0f} N"
                        )
                    shift = aside @ sideways
                    clear = shifted(pose, shift - (lag[:3] @ ahead + BACK_OFF) * ahead)
                    yield from travel(hand, clear, STRIDE, TOLERANCE)
                    continue
                shift = shift + force / length(force) * np.clip(COMPLIANCE * excess, 0, MOST_YIELD)
            if not behind:
                break
            if (waited := waited + 1) > PATIENCE:
                raise Refusal("the arm cannot follow the replay: it may be out of reach")


def _axes(path: Path, step: int) -> Array:
    """The direction in which the path goes on from a step, tremor aside, then two across it."""
    places = path.poses[:, :3, 3]
    far = np.flatnonzero(length(places - places[step]) > LOOK_AHEAD)
    ends = [*far[far > step][:1], *far[far < step][-1:], len(path) - 1]
    way = (places[ends[0]] - places[step]) * np.sign(ends[0] - step)
    axes = np.linalg.svd(way[None]).Vh
    return axes * np.copysign(1, axes[0] @ way)
