"""Cameras that repeat one picture while the robot moves."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from imitate.core.episode import Series
from imitate.core.spec import Array
from imitate.data.formats.lazy_frames import batches
from imitate.data.motion import Motion

LONGEST_SIDE = 128
CODEC_NOISE = 24
"""Levels of 255 by which a video codec may change a pixel of a repeated picture."""
EDGE = 3
MOVED = 0.2
"""The share of its usual range in an episode by which a number must change to count as motion."""


@dataclass(frozen=True)
class Still:
    """The steps `start:stop`, in which a camera's picture stays the same."""

    episode: str
    camera: str
    start: int
    stop: int
    spans: Motion
    """How far each number ranges meanwhile."""

    @classmethod
    def of(cls, episode: str, camera: str, start: int, stop: int, motion: Motion) -> "Still":
        # A rest begins and ends with changes of speed that are too brief to show in a picture.
        observed = motion[start + EDGE : stop - EDGE].spans().observed
        spans = Motion(observed, motion[start:stop].spans().actions)
        return cls(episode, camera, start, stop, spans)

    def is_frozen(self, usual: Motion) -> bool:
        """A robot that is given no new command, or does not move, makes a still picture rightly."""
        pairs = (
            (self.spans.actions, usual.actions),
            (self.spans.observed, usual.observed),
        )
        return all((own > MOVED * whole).any() for own, whole in pairs if own.size)


def still_stretches(frames: Series, steps: int, shortest: int) -> Iterator[tuple[int, int]]:
    """The start and stop of each run of one picture. Every frame is decoded, a few at a time."""
    stride = -(-max(frames.shape[1:3]) // LONGEST_SIDE)
    pictures = (frame for batch in batches(frames, steps) for frame in batch[:, ::stride, ::stride])
    start, first = 0, next(pictures)
    for step, picture in enumerate(pictures, start=1):
        if not _look_the_same(first, picture):
            if step - start >= shortest:
                yield start, step
            start, first = step, picture
    if steps - start >= shortest:
        yield start, steps


def _look_the_same(first: Array, second: Array) -> bool:
    if first.dtype != np.uint8:
        return np.array_equal(first, second)
    change = np.subtract(first, second, dtype=np.int16)
    # A codec's errors are small and cancel, whereas a change of light is small and does not.
    return np.abs(change).max() <= CODEC_NOISE and abs(change.mean()) < 0.5
