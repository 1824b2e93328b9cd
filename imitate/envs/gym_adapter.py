"""Any Gymnasium environment as an Env."""

import contextlib
import os
import sys
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from imitate.core.env import Outcome, Snapshot, Start
from imitate.core.errors import InputError, UnavailableError, unknown
from imitate.core.nesting import leaves
from imitate.core.spec import Array, Arrays
from imitate.envs import gym_spaces, opengl, robotics

# Copies step one after another, so more than fill a batch for the actor would only cost memory.
MOST_COPIES = 32
LONGEST_EPISODE = 30_000
"""Steps allowed where an environment has no time limit, since an actor may go round for ever."""


def require_registered(identifier: str) -> None:
    def is_registered() -> bool:
        unversioned = (name.rpartition("-v")[0] for name in gymnasium.registry)
        return identifier in gymnasium.registry or identifier in unversioned

    if ":" in identifier or is_registered():  # Gymnasium imports the module in module:ID.
        return
    robotics.register_environments()
    if not is_registered():
        hint = "If another package registers it, write gym:MODULE:ID."
        raise unknown("Gymnasium environment", identifier, gymnasium.registry, hint)


class GymEnv:
    """Separate copies of one environment. It has no saved states."""

    def __init__(self, identifier: str, size: int) -> None:
        self.size = min(size, MOST_COPIES)
        with contextlib.closing(_make(identifier)) as sample:
            period = getattr(sample.unwrapped, "dt", None)
            rate = 1 / period if isinstance(period, float) and period > 0 else None
            self.spec = gym_spaces.describe(sample.observation_space, sample.action_space, rate)
            self._draws = "rgb_array" in sample.metadata.get("render_modes", ())
        options = {"render_mode": "rgb_array"} if self._draws else {}
        self._copies = [_make(identifier, **options) for _ in range(self.size)]
        self._bounds = self.spec.action.bounds()

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        if any(start.state is not None for start in starts):
            raise InputError("a Gymnasium environment cannot restore a state. Start from a seed.")
        seen = [
            self._copy_of(self._copies[world].reset(seed=start.seed)[0])
            for world, start in zip(worlds, starts, strict=True)
        ]
        return self._snapshot(seen)

    def step(self, worlds: Array, actions: Array) -> Outcome:
        feature = self.spec.action
        executed = np.clip(actions.reshape(-1, *feature.shape), *self._bounds).astype(feature.dtype)
        seen, rewards, terminated, truncated, success = zip(
            *map(self._step_one, worlds, executed), strict=True
        )
        return Outcome(
            actions=executed,
            after=self._snapshot(seen),
            rewards=np.array(rewards, np.float64),
            terminated=np.array(terminated, bool),
            truncated=np.array(truncated, bool),
            # Some environments report success only when it happens, or only at the end.
            success=None if all(flag is None for flag in success) else np.array(success, bool),
        )

    def render(self, world: int) -> Array:
        if not self._draws:
            raise UnavailableError("this environment cannot draw pictures. Leave out --video.")
        if "gymnasium.envs.mujoco.mujoco_rendering" in sys.modules:
            os.environ["MUJOCO_GL"] = opengl.backend()  # Gymnasium's own choice needs a screen.
        try:
            return np.array(self._copies[world].render())
        except gymnasium.error.DependencyNotInstalled as error:
            raise UnavailableError(f"this environment cannot draw yet: {error}") from None

    def close(self) -> None:
        for copy in self._copies:
            copy.close()

    def _step_one(self, world: int, action: Array) -> tuple[Arrays, float, bool, bool, bool | None]:
        copy = self._copies[world]
        member = gym_spaces.to_member(copy.action_space, np.asarray(action))
        observation, reward, terminated, truncated, info = copy.step(member)
        flag = info.get("is_success", info.get("success"))
        success = None if flag is None else bool(flag)
        return self._copy_of(observation), float(reward), terminated, truncated, success

    def _copy_of(self, observation: Any) -> Arrays:
        # Some environments return the same arrays every step, with new values in them.
        values = leaves(observation)
        return {name: np.array(values[name], f.dtype) for name, f in self.spec.observations.items()}

    def _snapshot(self, seen: Sequence[Arrays]) -> Snapshot:
        return Snapshot({name: np.array([one[name] for one in seen]) for name in seen[0]})


def _make(identifier: str, **options: Any) -> gymnasium.Env[Any, Any]:
    try:
        env = gymnasium.make(identifier, disable_env_checker=True, **options)
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Gymnasium cannot make {identifier}: {error}") from None
    limited = env.spec is not None and env.spec.max_episode_steps is not None
    return env if limited else gymnasium.wrappers.TimeLimit(env, LONGEST_EPISODE)
