"""What shapes, types and names imply, in files that carry no Spec."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from imitate.core.episode import Series
from imitate.core.progress import log
from imitate.core.spec import Array, Feature

NO_ACTION = Feature("vector", (0,), "float32")
"""The action of a dataset that has none."""
CHANNELS = (1, 3, 4)
SMALLEST_SIDE = 32
"""Of an image that could as well be a matrix or a cloud of points."""


def no_actions(steps: int) -> Array:
    return np.empty((steps, *NO_ACTION.shape), NO_ACTION.dtype)


def vector(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Feature:
    """The Feature of an array of this shape, time first, that cannot hold images."""
    return Feature("vector", shape[1:], dtype.name)


def observation(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Feature:
    """The Feature of an observed array of this shape, time first. Images get channels last."""
    image = _image_shape(shape[1:])
    if image and (min(image[:2]) >= SMALLEST_SIDE or (len(shape) == 4 and dtype == np.uint8)):
        return Feature("image", image, dtype.name)
    return vector(shape, dtype)


def as_images(frames: Series) -> Series:
    """Frames as (height, width, channels), however they are stored. They stay on disk."""
    image = _image_shape(frames.shape[1:])
    if image is None or image == frames.shape[1:]:
        return frames
    return _ChannelsLast(frames, (frames.shape[0], *image))


def _image_shape(step: tuple[int, ...]) -> tuple[int, ...] | None:
    if len(step) == 2:
        return (*step, 1)
    if len(step) != 3:
        return None
    if step[2] in CHANNELS:
        return step
    return (*step[1:], step[0]) if step[0] in CHANNELS else None


@dataclass(frozen=True)
class _ChannelsLast:
    stored: Series
    shape: tuple[int, ...]

    def __getitem__(self, steps: Any) -> Array:
        frames = self.stored[steps]
        if len(self.stored.shape) == 3:
            return frames[..., None]
        return np.ascontiguousarray(np.moveaxis(frames, -3, -1))


def in_natural_order(names: Iterable[str]) -> list[str]:
    """demo_2 comes before demo_10."""

    def parts(name: str) -> list[str | int]:
        pieces = re.split(r"([0-9]{1,18})", name)
        return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)]

    return sorted(names, key=parts)


def note_passed_over(path: Path, names: Iterable[str]) -> None:
    if listed := ", ".join(f"'{name}'" for name in names):
        log.info("%s: passing over %s: not numbers with a row for each step.", path, listed)
