"""Our tasks as Gymnasium environments."""

from typing import Any

import gymnasium
import numpy as np

from imitate.core.env import Snapshot, Start
from imitate.core.spec import Array
from imitate.envs import gym_spaces
from imitate.envs.catalogue import find_task

ONLY_WORLD = np.array([0])


class GymnasiumTask(gymnasium.Env[Any, Any]):
    """One world of a task. `info` has `is_success` and `state`; `options` may hold a `state`."""

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, task: str, render_mode: str | None = None) -> None:
        self._env = find_task(task).make(1)
        self.observation_space = gym_spaces.to_observation_space(self._env.spec)
        self.action_space = gym_spaces.to_space(self._env.spec.action)
        self.metadata = self.metadata | {"render_fps": self._env.spec.rate}
        self.render_mode = render_mode

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        drawn = int(self.np_random.integers(2**32)) if seed is None else seed
        start = Start(drawn, (options or {}).get("state"))
        return self._unbatch(self._env.reset(ONLY_WORLD, [start]))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        outcome = self._env.step(ONLY_WORLD, np.reshape(action, (1, *self._env.spec.action.shape)))
        observation, info = self._unbatch(outcome.after)
        if outcome.success is not None:
            info["is_success"] = bool(outcome.success[0])
        reward = 0.0 if outcome.rewards is None else float(outcome.rewards[0])
        return observation, reward, bool(outcome.terminated[0]), bool(outcome.truncated[0]), info

    def render(self) -> Array | None:
        return self._env.render(0) if self.render_mode else None

    def close(self) -> None:
        self._env.close()

    def _unbatch(self, snapshot: Snapshot) -> tuple[Any, dict[str, Any]]:
        observation: Any = {name: rows[0] for name, rows in snapshot.observations.items()}
        if not isinstance(self.observation_space, gymnasium.spaces.Dict):
            (observation,) = observation.values()
        states = snapshot.states
        return observation, {"state": {k: rows[0] for k, rows in states.items()}} if states else {}
