"""PushT (Florence et al., 2021), as Diffusion Policy (Chi et al., 2023) recorded and judged it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from imitate.core.env import Snapshot, Start
from imitate.core.errors import UnavailableError, require_between
from imitate.core.evaluation import ScoredOutcome
from imitate.core.spec import ActionGroup, Array, Arrays, Feature, Spec
from imitate.envs.cameras import FRONT, Size
from imitate.envs.states import restore

SIDE = 512
RATE = 10.0
KEYPOINTS = np.array(
    [
        [9.2698, 90.0410],
        [-60.9835, -1.1867],
        [60.9128, -1.3934],
        [-0.2705, 25.5436],
        [-14.0649, 122.8159],
        [39.0027, 32.8574],
        [-39.9664, 32.7297],
        [-16.8243, 62.8632],
        [23.5415, -1.7003],
    ]
)
"""In the block's frame. Diffusion Policy drew them at random; these are read off its dataset."""

SPEC = Spec(
    {
        "keypoint": Feature(
            "vector",
            KEYPOINTS.shape,
            "float32",
            names=tuple(f"{axis}{point}" for point in range(len(KEYPOINTS)) for axis in "xy"),
            units=("px",) * KEYPOINTS.size,
            source="simulator",
        ),
        "n_contacts": Feature("vector", (1,), "float32", source="simulator"),
        "state": Feature(
            "vector",
            (5,),
            "float32",
            names=("agent_x", "agent_y", "block_x", "block_y", "block_angle"),
            units=("px", "px", "px", "px", "rad"),
            angles=(4,),
            source="simulator",
        ),
    },
    Feature("vector", (2,), "float32", (0, 0), (SIDE, SIDE), ("agent_x", "agent_y"), ("px", "px")),
    (ActionGroup("agent", 0, 2, "absolute", "cartesian", "image"),),
    RATE,
)


class PushT:
    """An Env. It observes its one camera, `img`, only if asked to, like any other."""

    spec = SPEC
    cameras = ("img", FRONT)

    @dataclass(frozen=True)
    class Parameters:
        coverage: float = 0.95
        """The share of the goal that the block must pass for success."""

        def __post_init__(self) -> None:
            require_between("coverage", self.coverage, 0.01, 1)

    def __init__(self, parameters: Parameters, size: int, horizon: int) -> None:
        self.size, self._needed, self._horizon = size, parameters.coverage, horizon
        self._simulator = _simulator()
        self._tables = [self._simulator.Table() for _ in range(size)]
        self._goal = self._simulator.Goal()
        self._coverage = np.zeros(size)
        self._state: Arrays = {name: np.zeros((size, 5)) for name in ("pose", "velocity")}
        self._state |= {name: np.zeros(size) for name in ("contacts", "steps", "score")}
        self.state_fields = tuple(self._state)

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        poses, velocities = self._state["pose"], self._state["velocity"]
        for field in self._state.values():
            field[worlds] = 0
        for world, start in zip(worlds, starts, strict=True):
            self._tables[world].start(start.seed)
            self._read(world)
            if start.state:
                restore(self._state, world, start.state)
                self._tables[world].place(poses[world], velocities[world])
        self._coverage[worlds] = self._goal.coverage(poses[worlds, 2:])
        return self._snapshot(worlds)

    def step(self, worlds: Array, actions: Array) -> ScoredOutcome:
        executed = np.clip(actions.reshape(len(worlds), 2), 0, SIDE).astype(np.float32)
        state, blocks = self._state, self._state["pose"][:, 2:]
        before = blocks[worlds]
        for world, target in zip(worlds.tolist(), executed.tolist(), strict=True):
            state["contacts"][world] = self._tables[world].push(*target)
            self._read(world)
        moved = worlds[(blocks[worlds] != before).any(axis=1)]
        self._coverage[moved] = self._goal.coverage(blocks[moved])
        rewards = np.minimum(self._coverage[worlds] / self._needed, 1)
        state["score"][worlds] = np.maximum(state["score"][worlds], rewards)
        state["steps"][worlds] += 1
        success = self._coverage[worlds] > self._needed
        return ScoredOutcome(
            actions=executed,
            after=self._snapshot(worlds),
            rewards=rewards,
            terminated=success.copy(),
            truncated=state["steps"][worlds] >= self._horizon,
            success=success,
            scores=state["score"][worlds],
        )

    def rebuild(self, state: Arrays, observation: Arrays) -> Arrays | None:
        return {"pose": observation["state"]} if "state" in observation else None

    def render(self, world: int) -> Array:
        return self._tables[world].picture((SIDE, SIDE))

    def pictures(self, worlds: Array, cameras: Sequence[str], size: Size) -> Arrays:
        drawn = np.array([self._tables[world].picture(size) for world in worlds], np.uint8)
        return {name: drawn.reshape(-1, *size, 3).copy() for name in cameras}

    def close(self) -> None:
        pass

    def _read(self, world: int) -> None:
        self._state["pose"][world] = self._tables[world].pose()
        self._state["velocity"][world] = self._tables[world].velocity()

    def _snapshot(self, worlds: Array) -> Snapshot:
        states = {name: field[worlds] for name, field in self._state.items()}
        poses = states["pose"]
        seen = {
            "keypoint": self._simulator.on_table(KEYPOINTS, poses[:, 2:]),
            "n_contacts": states["contacts"][:, None],
            "state": np.column_stack([poses[:, :4], poses[:, 4] % math.tau]),
        }
        observations = {name: rows.astype(np.float32) for name, rows in seen.items()}
        return Snapshot(observations, states["steps"] / RATE, states)


def _simulator() -> ModuleType:
    try:
        from imitate.envs.tasks import pusht_table
    except ModuleNotFoundError as error:
        raise UnavailableError(
            f"PushT needs the package {error.name}. In your clone of Imitate, run: "
            "pip install '.[pusht]'"
        ) from None
    return pusht_table
