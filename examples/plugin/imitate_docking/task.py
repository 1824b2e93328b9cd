"""A craft drifts on a plane without friction, and has to come to rest at a dock."""

from collections.abc import Sequence

import numpy as np

from imitate.core.actor import Actor, Reflex
from imitate.core.env import Env, Outcome, Snapshot, Start
from imitate.core.spec import Array, Arrays, Feature, Spec
from imitate.envs.states import restore
from imitate.envs.task import Task

RATE, HORIZON = 10.0, 50
NEAR, SLOW = 0.05, 0.05
PICTURE_SIDE, PICTURE_REACH = 192, 1.5


class Docking:
    """An `Env`: each array has one row for each world."""

    spec = Spec(
        observations={
            "position": Feature("vector", (2,), "float32", units=("m", "m")),
            "velocity": Feature("vector", (2,), "float32", units=("m/s", "m/s")),
            "dock": Feature("vector", (2,), "float32", units=("m", "m")),
        },
        action=Feature("vector", (2,), "float32", (-1, -1), (1, 1), units=("m/s²", "m/s²")),
        rate=RATE,
    )

    def __init__(self, size: int) -> None:
        self.size = size
        self._state = {name: np.zeros((size, 2), np.float32) for name in self.spec.observations}
        self._state["steps"] = np.zeros(size, np.int64)

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        for world, start in zip(worlds, starts, strict=True):
            position, dock, drift = np.random.default_rng(start.seed).uniform(-1, 1, (3, 2))
            drawn = {"position": position, "velocity": 0.3 * drift, "dock": dock, "steps": 0}
            restore(self._state, world, drawn | (start.state or {}))
        return self._snapshot(worlds)

    def step(self, worlds: Array, actions: Array) -> Outcome:
        thrust, state = np.clip(actions, -1, 1).astype(np.float32), self._state
        state["velocity"][worlds] += thrust / RATE
        state["position"][worlds] += state["velocity"][worlds] / RATE
        state["steps"][worlds] += 1
        distance = np.linalg.norm(state["dock"][worlds] - state["position"][worlds], axis=1)
        docked = (distance < NEAR) & (np.linalg.norm(state["velocity"][worlds], axis=1) < SLOW)
        return Outcome(
            actions=thrust,
            after=self._snapshot(worlds),
            rewards=-distance,
            terminated=docked,
            truncated=state["steps"][worlds] >= HORIZON,
            success=docked.copy(),
        )

    def render(self, world: int) -> Array:
        ticks = np.linspace(-PICTURE_REACH, PICTURE_REACH, PICTURE_SIDE)
        points = np.stack(np.meshgrid(ticks, ticks[::-1]), axis=-1)
        picture = np.full((PICTURE_SIDE, PICTURE_SIDE, 3), 255, np.uint8)
        for name, radius, colour in ("dock", 0.12, (90, 200, 120)), ("position", 0.07, (0, 0, 90)):
            picture[np.linalg.norm(points - self._state[name][world], axis=-1) < radius] = colour
        return picture

    def close(self) -> None:
        pass

    def _snapshot(self, worlds: Array) -> Snapshot:
        states = {name: rows[worlds] for name, rows in self._state.items()}
        observations = {name: self._state[name][worlds] for name in self.spec.observations}
        return Snapshot(observations, states["steps"] / RATE, states)


def expert(env: Env) -> Actor:
    """A spring and a damper. It needs only the current observation, so DAgger can ask it too."""

    def thrust(seen: Arrays) -> Array:
        return np.clip(4 * (seen["dock"] - seen["position"]) - 4 * seen["velocity"], -1, 1)

    return Reflex("expert", thrust)


DOCKING = Task(
    name="docking",
    description="Bring a drifting craft to rest at a dock.",
    success=f"within {NEAR} m of the dock and slower than {SLOW} m/s, in {HORIZON} steps",
    make=Docking,
    expert="docking",
)
