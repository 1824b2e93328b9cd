"""One world of an arm task, advanced a tick of its physics at a time."""

from typing import cast

import numpy as np

from imitate.core import seeds
from imitate.core.env import Start
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Array, Arrays
from imitate.envs.arm.rules import ArmRules
from imitate.envs.arm.settings import RATE
from imitate.envs.arm.variety import NOISE
from imitate.envs.batched import DIVERGENCE_WARNINGS, BatchedEnv
from imitate.envs.drawn import Drawn
from imitate.envs.noise import Noise
from imitate.envs.task import Task
from imitate.robot.simulated.motions import Motion, Motions
from imitate.robot.simulated.settings import Settings

ONLY = np.array([0])
"""The worlds of a batch of one."""
REACHED = 0.05
"""The share of their stroke by which free fingers may miss their target."""


def arm_env(task: Task) -> BatchedEnv:
    env = task.make(1)
    if not isinstance(getattr(env, "rules", None), ArmRules):
        env.close()
        raise InputError(
            f"{task.name} is not an arm task, so it has no robot to simulate. Give one whose name "
            "starts with arm-, or a task file that extends one."
        )
    return cast(BatchedEnv, env)


class World:
    """Starts, senses and success are the task's own. Only one thread may use it."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self.env, self._settings = arm_env(task), settings
        self._rules = rules = cast(ArmRules, self.env.rules)
        self._controller = rules.controller
        self.joints = rules.parameters.arm.joints
        self.motions = Motions(self._controller)
        self.tick = 1 / RATE / self._controller.substeps
        self.horizon = self.env.horizon / RATE
        self.ticks = self.stops = 0
        self.delay = settings.delay
        """Seconds, with this start's share of the task file's."""
        self.is_stopped = False
        """Whether it has made a protective stop, which lasts until the scene is arranged again."""
        self._began: int | None = None
        self._running: dict[str, Motion] = {}
        self._parts = {"arm": slice(len(self.joints)), "fingers": slice(len(self.joints), None)}
        self._steps = np.zeros(self._controller.targets.shape[1])
        added: dict[str, Drawn] = {name: size * settings.noise for name, size in NOISE.items()}
        layers = rules.parameters.noise, added if settings.noise else {}
        self._noises = [Noise(layer, self.env.spec, 1) for layer in layers if layer]
        self._restart(next(seeds.starts(seeds.Purpose.EVALUATION, settings.seed)))

    @property
    def elapsed(self) -> float:
        return 0.0 if self._began is None else (self.ticks - self._began) * self.tick

    @property
    def setpoint_speeds(self) -> Array:
        return self._steps[self._parts["arm"]] / self.tick

    @property
    def is_gripping(self) -> bool:
        """Whether something keeps the fingers from where they were sent."""
        fingers = self._controller.targets[0, self._parts["fingers"]]
        remaining = self._controller.opening(ONLY)[0, 0] - self._controller.openness(fingers)
        return bool(abs(remaining) > REACHED)

    def arrange(self, start: Start) -> None:
        """Place the objects anew, and leave the arm as it is."""
        arm = *self._controller.motion(0), self._controller.targets[0].copy()
        self._restart(start)
        self._controller.place(0, *arm)
        self._rules.batch.forward(ONLY)
        self._rules.read(ONLY)

    def begin(self) -> None:
        self._began = self.ticks
        self._rules.batch.time[0] = 0  # A nudge is timed from the episode's start.

    def finish(self) -> bool:
        self._began = None
        return bool(self._rules.judge(ONLY).success[0])

    def drive(self, part: str, motion: Motion) -> None:
        """Replace whatever the `arm` or the `fingers` were doing."""
        if not self.is_stopped:
            self._running[part] = motion

    def is_driven(self, part: str) -> bool:
        return part in self._running

    def advance(self) -> None:
        if self._began is not None and (self.ticks - self._began) % self._controller.substeps == 0:
            self._rules.nudge(ONLY)
        self._steps[:] = 0
        for part, motion in list(self._running.items()):
            if (step := next(motion, None)) is None:
                del self._running[part]
            else:
                self._steps[self._parts[part]] = step
        self._controller.substep(ONLY, self._steps[None])
        self.ticks += 1
        if self._rules.batch.warning[0, DIVERGENCE_WARNINGS, 1].any():
            self._restart(self._start)
            self.stop("the simulation diverged, so the arm and the objects are back at their start")
        self._rules.read(ONLY)
        force = np.linalg.norm(self._rules.readings["force"])
        if force > self._settings.protective_force:
            self.stop(f"the hand met a force of {force:.0f} N")

    def stop(self, reason: str) -> None:
        """A protective stop: the arm stays where it is, and the fingers keep their grip."""
        if not self.is_stopped:
            log.warning(f"Protective stop: {reason}. Commands are ignored until the next reset.")
            self.is_stopped = True
            self.stops += 1
            self._running.clear()
            self.motions.forget()
            self._controller.targets[0, self._parts["arm"]] = self._controller.joint_positions(ONLY)

    def exact(self) -> Arrays:
        """The task's observations, and `joint_speeds`, with no batch axis."""
        return self._rows(self.env.exact(ONLY))

    def sensed(self) -> Arrays:
        """Likewise, with the sensors' noise."""
        readings = self.env.exact(ONLY)
        for noise in self._noises:
            readings = noise.added(ONLY, readings, np.array([self.ticks]))
        return self._rows(readings)

    def state(self) -> tuple[Start, Array]:
        """All that a picture depends on."""
        return self._start, self._rules.batch.state[0].copy()

    def _rows(self, readings: Arrays) -> Arrays:
        speeds = self._controller.motion(0)[1][self._parts["arm"]]
        return {name: rows[0] for name, rows in readings.items()} | {"joint_speeds": speeds}

    def _restart(self, start: Start) -> None:
        states = self.env.reset(ONLY, [start]).states or {}
        self._start, self.is_stopped = start, False
        self.delay = self._settings.delay + float(states.get("delay", [0])[0])
        for layer, noise in enumerate(self._noises):
            noise.start(0, start.seed + (layer << 32))  # Each layer's errors are its own.
