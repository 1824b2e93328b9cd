"""Cameras as observations, for any Env that can draw."""

import re
from collections.abc import Sequence
from typing import Protocol, cast

import numpy as np

from imitate.core.env import Env, Snapshot
from imitate.core.errors import InputError, require_between, unknown
from imitate.core.spec import Array, Arrays, Feature
from imitate.envs.observing import Observing

Size = tuple[int, int]
"""Height and width, in pixels."""

FRONT = "front"
"""The camera that every Env which can draw has."""
DEFAULT_SIZE: Size = (96, 96)
SHORTEST_SIDE, LONGEST_SIDE = 8, 2048


class Drawing(Protocol):
    """What an Env adds to have cameras."""

    cameras: tuple[str, ...]

    def pictures(self, worlds: Array, cameras: Sequence[str], size: Size) -> Arrays:
        """For each camera, those worlds as they stand: (worlds, height, width, 3) RGB bytes."""


def parse_names(text: str) -> tuple[str, ...]:
    """Cameras as a user writes them: "front,wrist", or "none"."""
    names = () if text == "none" else filter(None, map(str.strip, text.split(",")))
    return tuple(dict.fromkeys(names))


def parse_size(text: str | int) -> Size:
    """A size as a user writes it: the side of a square, or WIDTHxHEIGHT."""
    if not (sides := re.fullmatch(r"(\d{1,9})(?:[x×](\d{1,9}))?", str(text))):
        raise InputError(f"the image size is '{text}'. Give pixels, as in 96 or 160x120.")
    return int(sides[2] or sides[1]), int(sides[1])


def camera_names(env: Env) -> tuple[str, ...]:
    return getattr(env, "cameras", ())


def with_cameras(env: Env, names: Sequence[str], size: Size = DEFAULT_SIZE) -> Env:
    """`env` with an image observation for each named camera. Closing either closes both."""
    if not names:
        return env
    _require_cameras(env, names, size)
    if taken := sorted(env.spec.observations.keys() & set(names)):
        raise InputError(f"the task observes '{taken[0]}' already. Leave it out of the cameras.")
    # Drawing no world starts OpenGL, so that it fails now rather than in the first episode.
    cast(Drawing, env).pictures(np.array([], int), names, size)
    return _Filmed(env, tuple(dict.fromkeys(names)), size)


def picture(env: Env, world: int, camera: str, size: Size) -> Array:
    """One world as it stands, through any of its cameras: (height, width, 3) RGB bytes."""
    _require_cameras(env, [camera], size)
    return cast(Drawing, env).pictures(np.array([world]), [camera], size)[camera][0]


def _require_cameras(env: Env, names: Sequence[str], size: Size) -> None:
    for side, pixels in zip(("height", "width"), size, strict=True):
        require_between(f"the image {side}", pixels, SHORTEST_SIDE, LONGEST_SIDE)
    if not camera_names(env):
        raise InputError("this task cannot draw, so it has no cameras. Leave out --cameras.")
    for name in names:
        if name not in camera_names(env):
            raise unknown("camera", name, camera_names(env))


class _Filmed(Observing):
    def __init__(self, env: Env, names: tuple[str, ...], size: Size) -> None:
        image = Feature("image", (*size, 3), "uint8", source="sensed")
        super().__init__(env, env.spec.observations | dict.fromkeys(names, image))
        self._names, self._image_size = names, size

    def observe(self, worlds: Array, snapshot: Snapshot) -> Arrays:
        images = cast(Drawing, self.env).pictures(worlds, self._names, self._image_size)
        return snapshot.observations | images
