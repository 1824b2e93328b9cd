"""Cutting a log into stretches, each of which is simulated from what was observed at its start."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imitate.core.episode import Episode
from imitate.core.spec import Array, Arrays

SHORTEST, LONGEST = 10, 80
"""Steps. Errors grow along a stretch, but its start is known less well than its middle."""
LARGEST_JITTER = 0.5
"""Of a period. A step that is longer or shorter by more than this is a break in the log."""


@dataclass(frozen=True)
class Stretch:
    observations: Arrays
    """One row more than there are actions."""
    actions: Array
    earlier_actions: Array
    """Those that led up to it, some of which may not have taken effect yet."""
    previous_joints: Array | None
    """The joint positions one step before it, unless the arm starts from rest."""


def stretches(episode: Episode, names: Sequence[str], rate: float) -> Iterator[Stretch]:
    seen = {name: np.asarray(episode.observations[name][:], float) for name in names}
    rows = min(map(len, seen.values()))
    seen = {name: values[:rows].reshape(rows, -1) for name, values in seen.items()}
    actions, joints = episode.actions[: rows - 1].astype(float), seen["joint_positions"]
    is_finite = np.isfinite(np.hstack(list(seen.values()))).all(axis=1)
    is_sound = is_finite[:-1] & is_finite[1:] & np.isfinite(actions).all(axis=1)
    if episode.timestamps is not None:
        is_sound &= np.abs(np.diff(episode.timestamps[:rows]) * rate - 1) <= LARGEST_JITTER
    for first, last in np.flatnonzero(np.diff(is_sound, prepend=0, append=0)).reshape(-1, 2):
        # After a break, one step is passed over to learn how fast the arm is moving.
        for start, stop in _cuts(first + (first > 0), last, joints):
            yield Stretch(
                {name: values[start : stop + 1] for name, values in seen.items()},
                actions[start:stop],
                np.nan_to_num(actions[:start]),
                joints[start - 1] if start else None,
            )


def _cuts(start: int, end: int, joints: Array) -> Iterator[tuple[int, int]]:
    """Where the arm is slowest, since positions tell all about an arm that stands still."""
    while end - start > LONGEST:
        choices = np.arange(start + LONGEST // 2, min(start + LONGEST, end - SHORTEST) + 1)
        speeds = np.linalg.norm(joints[choices + 1] - joints[choices - 2], axis=1)
        yield start, (start := int(choices[speeds.argmin()]))
    if end - start >= SHORTEST:
        yield start, end
