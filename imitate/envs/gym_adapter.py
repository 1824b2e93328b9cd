"""Any Gymnasium environment as an Env."""

import contextlib
import functools
import os
import sys
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

import gymnasium
import numpy as np

from imitate.core.env import Outcome, Snapshot, Start
from imitate.core.errors import InputError, UnavailableError
from imitate.core.spec import Array, Arrays
from imitate.envs import gym_registry, gym_spaces, opengl, video
from imitate.envs.cameras import FRONT, Size
from imitate.envs.task import Task

# Copies step one after another, so more than fill a batch for the actor would only cost memory.
MOST_COPIES = 32
NONE: Mapping[str, Any] = MappingProxyType({})


def gym_task(identifier: str, arguments: Mapping[str, Any] = NONE) -> Task:
    gym_registry.require_registered(identifier)
    return Task(
        f"gym:{identifier}",
        "A Gymnasium environment.",
        "the latest is_success or success in the episode's info, where it has either",
        lambda size: GymEnv(identifier, size, arguments),
    )


class GymEnv:
    """Separate copies of one environment. It has no saved states."""

    def __init__(self, identifier: str, size: int, arguments: Mapping[str, Any] = NONE) -> None:
        make = functools.partial(gym_registry.make, identifier, **arguments)
        self.size = min(size, MOST_COPIES)
        with contextlib.closing(make()) as sample:
            period = getattr(sample.unwrapped, "dt", None)
            rate = 1 / period if isinstance(period, float) and period > 0 else None
            self.spec = gym_spaces.describe(sample.observation_space, sample.action_space, rate)
            self._draws = "rgb_array" in sample.metadata.get("render_modes", ())
        self.cameras = (FRONT,) if self._draws else ()
        options = {"render_mode": "rgb_array"} if self._draws else {}
        self._copies = [make(**options) for _ in range(self.size)]
        self._bounds = self.spec.action.bounds()
        self._success = np.zeros(self.size, bool)
        self._judges = False

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        if any(start.state is not None for start in starts):
            raise InputError("a Gymnasium environment cannot restore a state. Start from a seed.")
        self._success[worlds] = False
        seen = [
            self._copy_of(world, self._copies[world].reset(seed=start.seed)[0])
            for world, start in zip(worlds, starts, strict=True)
        ]
        return self._snapshot(seen)

    def step(self, worlds: Array, actions: Array) -> Outcome:
        feature = self.spec.action
        bounded = np.clip(actions.reshape(-1, *feature.shape), *self._bounds)
        executed, seen, rewards, terminated, truncated = zip(
            *map(self._step_one, worlds, bounded), strict=True
        )
        return Outcome(
            actions=np.array(executed, feature.dtype).reshape(bounded.shape),
            after=self._snapshot(seen),
            rewards=np.array(rewards, np.float64),
            terminated=np.array(terminated, bool),
            truncated=np.array(truncated, bool),
            success=self._success[worlds] if self._judges else None,
        )

    def render(self, world: int) -> Array:
        if not self._draws:
            raise UnavailableError("this environment cannot draw pictures. Leave out --video.")
        if "gymnasium.envs.mujoco.mujoco_rendering" in sys.modules:
            # Gymnasium's own first choice needs a screen, and it does not know macOS's CGL.
            os.environ["MUJOCO_GL"] = opengl.backend().replace("cgl", "glfw")
        try:
            return np.array(self._copies[world].render())
        except gymnasium.error.DependencyNotInstalled as error:
            raise UnavailableError(f"this environment cannot draw yet: {error}") from None

    def pictures(self, worlds: Array, cameras: Sequence[str], size: Size) -> Arrays:
        return {FRONT: np.array([video.resized(self.render(world), size) for world in worlds])}

    def close(self) -> None:
        for copy in self._copies:
            copy.close()

    def _step_one(self, world: int, action: Array) -> tuple[Array, Arrays, float, bool, bool]:
        copy = self._copies[world]
        member = gym_spaces.to_member(copy.action_space, np.asarray(action))
        parts = gym_spaces.named_parts(copy.action_space, member).values()
        executed = np.concatenate([np.ravel(part) for part in parts])
        observation, reward, terminated, truncated, info = copy.step(member)
        # Some environments report success only when it happens, or only at the end.
        if (flag := info.get("is_success", info.get("success"))) is not None:
            self._success[world], self._judges = bool(flag), True
        return executed, self._copy_of(world, observation), float(reward), terminated, truncated

    def _copy_of(self, world: int, observation: Any) -> Arrays:
        values = gym_spaces.named_parts(self._copies[world].observation_space, observation)
        # Some environments return the same arrays every step, with new values in them.
        seen = {name: np.array(values[name], f.dtype) for name, f in self.spec.observations.items()}
        for name, feature in self.spec.observations.items():
            if seen[name].shape != feature.shape:
                raise InputError(
                    f"the environment's observation '{name}' has shape {list(seen[name].shape)}, "
                    f"but its space says {list(feature.shape)}. Correct its observation_space."
                )
        return seen

    def _snapshot(self, seen: Sequence[Arrays]) -> Snapshot:
        return Snapshot({name: np.array([one[name] for one in seen]) for name in seen[0]})
