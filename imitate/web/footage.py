"""A camera's frames as a person can see them, whatever their type, range and size."""

import math
from functools import cached_property

import cv2
import numpy as np

from imitate.core.episode import Series
from imitate.core.spec import Array, Spec


def cameras(spec: Spec) -> list[str]:
    return [name for name, f in spec.observations.items() if f.kind == "image" and f.size]


class Footage:
    """One camera in one episode, shrunk if need be so that no side is over `longest_side`."""

    def __init__(self, frames: Series, longest_side: int) -> None:
        self._frames = frames
        self.rows, height, width = frames.shape[:3]
        scale = min(1, longest_side / max(height, width))
        self.height, self.width = math.ceil(height * scale), math.ceil(width * scale)

    def pictures(self, steps: slice | Array) -> list[Array]:
        """RGB bytes, (height, width, 3)."""
        return [self._picture(frame) for frame in self._frames[steps]]

    def _picture(self, frame: Array) -> Array:
        frame = _visible(frame)
        if frame.dtype != np.uint8:
            black, white = self._levels
            scaled = (frame.astype(np.float32) - black) * (255 / (white - black))
            frame = np.nan_to_num(scaled).clip(0, 255).round().astype(np.uint8)
        small = cv2.resize(frame, (self.width, self.height), interpolation=cv2.INTER_AREA)
        return small if small.ndim == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2RGB)

    @cached_property
    def _levels(self) -> tuple[float, float]:
        """The values for black and white: the same all through, or the picture would flicker."""
        sample = [_visible(f) for f in self._frames[np.unique([0, self.rows // 2, self.rows - 1])]]
        finite = np.concatenate([frame[np.isfinite(frame)] for frame in sample])
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0, 0)
        is_colour = sample[0].shape[2] == 3
        if is_colour and low >= 0 and high <= 255:
            return 0, 1 if high <= 1 else 255
        return low, high if high > low else low + 1


def _visible(frame: Array) -> Array:
    """Three channels or one. A fourth is transparency or depth."""
    frame = np.atleast_3d(frame)
    return frame[..., : 3 if frame.shape[2] >= 3 else 1]
