"""MuJoCo tasks as an Env, on `mujoco.batch`. What is particular to a task is in its `Rules`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import mujoco
import numpy as np
from mujoco.batch import Batch

from imitate.core.env import Outcome, Snapshot, Start, UnstableError
from imitate.core.process import cores
from imitate.core.progress import log
from imitate.core.spec import Array, Arrays, Spec
from imitate.envs.cameras import FRONT, Size
from imitate.envs.delay import Delay
from imitate.envs.dynamics import Dynamics
from imitate.envs.noise import Noise
from imitate.envs.physics import Physics, parts_of, quantities
from imitate.envs.rendering import VIDEO_SIZE, Renderer, View
from imitate.envs.states import restore

PHYSICS_FIELDS = (
    "time",
    "qpos",
    "qvel",
    "act",
    "qacc_warmstart",
    "ctrl",
    "mocap_pos",
    "mocap_quat",
)
DIVERGENCE_WARNINGS = [
    int(mujoco.mjtWarning.mjWARN_BADQPOS),
    int(mujoco.mjtWarning.mjWARN_BADQVEL),
    int(mujoco.mjtWarning.mjWARN_BADQACC),
]

# MuJoCo's own handler leaves a MUJOCO_LOG.TXT in the user's folder.
mujoco.set_mju_user_warning(lambda message: log.warning("MuJoCo: %s", message))


@dataclass(frozen=True)
class Judgement:
    """Each world's reward for the last step, and whether it is a success as it stands."""

    rewards: Array
    success: Array


class Rules(Protocol):
    """One task in every world of `batch`.

    To replay other people's recordings, rules may also have `rebuild(state, observation)`. Given
    whatever another simulator saved of a start, and the first observation, it returns the state
    fields that repeat that start, or None if they do not tell enough.

    A task that observes an `achieved_goal` and a `desired_goal` may have `goal_rewards(achieved,
    desired)`, the reward for each row of them, so that fine-tuning can learn in hindsight.

    Where actions are absolute targets that no observation matches, `resting_action(world)` gives
    the one that changes none of them, so that a person's first step does not jump.

    Rules that keep a `Dynamics` in the attribute `dynamics` get its physics, delay and noise. Its
    names are the model's, unless they have `quantities` of their own.
    """

    batch: Batch
    spec: Spec
    view: View
    """For videos, and for the camera `front` if the model has none of that name."""
    variables: Arrays
    """Live arrays, one row a world, of all that the task adds to MuJoCo's state: its goal, say, or
    a model field that differs between worlds."""
    readings: Arrays
    """Like `variables`, but written by `read`. They include the observations.

    They are saved too, because MuJoCo's derived fields lag its state by one substep and so cannot
    be computed from it again.
    """

    def start(self, world: int, random: np.random.Generator) -> None:
        """Draw a start into a world that holds the model's defaults."""

    def advance(self, worlds: Array, actions: Array) -> None: ...

    def read(self, worlds: Array) -> None: ...

    def judge(self, worlds: Array) -> Judgement: ...

    def annotate(self, model: mujoco.MjModel, world: int) -> None:
        """Add to a copy of the world's model what only a viewer needs, such as a goal marker."""


def new_batch(model: mujoco.MjModel, size: int) -> Batch:
    return Batch(model, size, nthread=min(cores(), size))


class BatchedEnv:
    """Keeps time, enforces the action's bounds, and saves and restores states for some `Rules`."""

    def __init__(self, rules: Rules, horizon: int) -> None:
        self.rules = rules
        self.spec = rules.spec
        self.size: int = rules.batch.nsim
        self.horizon = horizon
        self._bounds = self.spec.action.bounds()
        self._steps = np.zeros(self.size)
        physics = {name: rules.batch.bind(name) for name in PHYSICS_FIELDS}
        self._state = {name: field for name, field in physics.items() if field.size}
        self._state |= {"steps": self._steps, **rules.variables, **rules.readings}
        model, given = rules.batch.model, getattr(rules, "dynamics", Dynamics())
        self.quantities = getattr(rules, "quantities", None) or quantities(model, parts_of(model))
        self._physics = Physics(given, self.quantities, rules.batch)
        self._delay = None if given.delay is None else Delay(given.delay, self.spec, self.size)
        self._noise = Noise(given.noise, self.spec, self.size) if given.noise else None
        for varying in (self._physics, self._delay, self._noise):
            self._state |= varying.values if varying else {}
        self.state_fields = tuple(self._state)
        named = filter(None, (model.camera(index).name for index in range(model.ncam)))
        self._eyes: dict[str, str | View] = {FRONT: rules.view, **{name: name for name in named}}
        self.cameras = tuple(self._eyes)
        self._renderer: Renderer | None = None
        if hasattr(rules, "goal_rewards"):
            self.goal_rewards = rules.goal_rewards

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        self.rules.batch.reset(worlds, stage=mujoco.mjtStage.mjSTAGE_NONE)
        self._steps[worlds] = 0
        for world, start in zip(worlds, starts, strict=True):
            self.rules.start(world, np.random.default_rng(start.seed))
            self._physics.start(world, start.seed)
            restore(self._state, world, start.state)
            if self._delay:
                self._delay.start(world, start.seed, self._resting_action(world))
            if self._noise:
                self._noise.start(world, start.seed)
        self._physics.apply(worlds)
        self.rules.batch.forward(worlds)
        self.rules.read(worlds)
        for world, start in zip(worlds, starts, strict=True):
            restore(self._state, world, start.state)  # What was saved replaces what was just made.
        return self._snapshot(worlds)

    def step(self, worlds: Array, actions: Array) -> Outcome:
        shaped = actions.reshape(len(worlds), *self.spec.action.shape)  # Clipping would broadcast.
        executed = np.clip(shaped, *self._bounds).astype(self.spec.action.dtype)
        in_force = self._delay.exchange(worlds, executed) if self._delay else executed
        self.rules.advance(worlds, in_force)
        # MuJoCo answers divergence by resetting the world, which would pass for a real step.
        diverged = self.rules.batch.warning[worlds, :, 1][:, DIVERGENCE_WARNINGS].any(axis=1)
        self.rules.read(worlds)
        self._steps[worlds] += 1
        judgement = self.rules.judge(worlds)
        outcome = Outcome(
            actions=executed,
            after=self._snapshot(worlds),
            rewards=judgement.rewards,
            terminated=np.zeros(len(worlds), bool),
            truncated=self._steps[worlds] >= self.horizon,
            success=judgement.success,
        )
        if diverged.any():
            raise UnstableError(outcome, diverged)
        return outcome

    def exact(self, worlds: Array) -> Arrays:
        """The observations as they stand, without the sensors' noise."""
        return {name: self._state[name][worlds] for name in self.spec.observations}

    def rebuild(self, state: Arrays, observation: Arrays) -> Arrays | None:
        return self.rules.rebuild(state, observation) if hasattr(self.rules, "rebuild") else None

    def render(self, world: int) -> Array:
        return self._draw(np.array([world]), [self.rules.view], VIDEO_SIZE)[0][0]

    def pictures(self, worlds: Array, cameras: Sequence[str], size: Size) -> Arrays:
        eyes = [self._eyes[name] for name in cameras]
        return dict(zip(cameras, self._draw(worlds, eyes, size), strict=True))

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
            self._renderer = None

    def _draw(self, worlds: Array, eyes: Sequence[str | View], size: Size) -> list[Array]:
        self._renderer = self._renderer or Renderer(self.rules.batch, self.rules.annotate)
        return self._renderer.pictures(worlds, eyes, size)

    def _snapshot(self, worlds: Array) -> Snapshot:
        states = {name: field[worlds] for name, field in self._state.items()}
        observations = {name: states[name].copy() for name in self.spec.observations}
        if self._noise:
            observations = self._noise.added(worlds, observations, states["steps"])
        return Snapshot(observations, states["time"], states)

    def _resting_action(self, world: int) -> Array | float:
        return self.rules.resting_action(world) if hasattr(self.rules, "resting_action") else 0.0
