"""Cameras as observations, for any Env that can draw."""

import re
from collections.abc import Mapping, Sequence
from typing import Protocol, cast

import numpy as np

from imitate.core.actor import Actor, Decision
from imitate.core.env import Env, Snapshot
from imitate.core.errors import InputError, require_between, unknown
from imitate.core.spec import Array, Arrays, Feature, Spec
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
    rig = Rig(env, dict.fromkeys(names, size))
    if taken := sorted(env.spec.observations.keys() & set(names)):
        raise InputError(f"the task observes '{taken[0]}' already. Leave it out of the cameras.")
    return rig.filming()


def rig_for(env: Env, spec: Spec) -> "Rig":
    """The cameras that `spec` observes and `env` has, unless it observes them so already."""
    observed = {name: feature.shape for name, feature in env.spec.observations.items()}
    sizes = {
        name: (feature.shape[0], feature.shape[1])
        for name, feature in spec.observations.items()
        if feature.kind == "image" and name in camera_names(env)
        if observed.get(name) != feature.shape
    }
    return Rig(env, sizes)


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


class Rig:
    """Some of an Env's cameras, each at a size of its own."""

    def __init__(self, env: Env, sizes: Mapping[str, Size]) -> None:
        self._env = env
        self._names = {
            size: [name for name in sizes if sizes[name] == size] for size in sizes.values()
        }
        for size, names in self._names.items():
            _require_cameras(env, names, size)
        self.features = {
            name: Feature("image", (*size, 3), "uint8", source="sensed")
            for name, size in sizes.items()
        }
        # Drawing no world starts OpenGL, so that it fails now rather than in the first episode.
        self.pictures(np.array([], int))

    def pictures(self, worlds: Array) -> Arrays:
        drawn: Arrays = {}
        for size, names in self._names.items():
            drawn |= cast(Drawing, self._env).pictures(worlds, names, size)
        return drawn

    def filming(self) -> Env:
        """The Env with these pictures among its observations, for all to see and record."""
        return _Filmed(self._env, self) if self.features else self._env

    def showing(self, actor: Actor) -> Actor:
        """An actor in the Env that alone is given these pictures.

        If it has `looks(worlds)`, which flags those whose pictures its next decision reads, the
        others' are left black. Drawing is most of the work of running a policy that sees.
        """
        return _Shown(actor, self) if self.features else actor


class _Filmed(Observing):
    def __init__(self, env: Env, rig: Rig) -> None:
        super().__init__(env, env.spec.observations | rig.features)
        self._rig = rig

    def observe(self, worlds: Array, snapshot: Snapshot) -> Arrays:
        return snapshot.observations | self._rig.pictures(worlds)


class _Shown:
    def __init__(self, actor: Actor, rig: Rig) -> None:
        self._actor, self._rig = actor, rig
        if hasattr(actor, "horizon"):
            self.horizon = actor.horizon

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._actor.reset(worlds, seeds)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        rows = self._actor.looks(worlds) if hasattr(self._actor, "looks") else slice(None)
        shown = {}
        for name, drawn in self._rig.pictures(worlds[rows]).items():
            shown[name] = np.zeros((len(worlds), *self._rig.features[name].shape), np.uint8)
            if len(drawn):
                shown[name][rows] = drawn
        return self._actor.decide(worlds, observations | shown)
