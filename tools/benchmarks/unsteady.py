"""A script that demonstrates an arm task as untidily as a person at a keyboard.

It stands in for people in benchmarks and tests. Its demonstrations are scripted, not human.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from imitate.commands.recording_session import recording_session
from imitate.core.actor import DISCARDED, Actor, Decision
from imitate.core.rollout import Step, rollout
from imitate.core.spec import Array, Arrays
from imitate.envs.arm.settings import METRES_PER_ACTION
from imitate.envs.cameras import DEFAULT_SIZE, Size, with_cameras
from imitate.envs.catalogue import find_task
from imitate.envs.overtime import with_time_for

LONGEST = 1200
LINGER = 12
"""Steps of success, after which a person would say that it is done."""
ATTEMPTS = 5
ROAMING = (0.3, -0.25, 0.22), (0.65, 0.25, 0.42)
"""The corners of the space that it wanders in."""


class Hand:
    """One episode's whims: it wanders, then follows the expert in fits and starts."""

    def __init__(self, seed: int) -> None:
        self._random = random = np.random.default_rng([seed, *b"unsteady"])
        self._detour, self._twist = random.uniform(*ROAMING), random.uniform(-0.25, 0.25)
        self._wandering, self._pause = random.integers((25, 4), (50, 20))
        self._tremor, self._haste, self._gripper = np.zeros(6), 0.0, 1.0

    def act(self, wanted: Array, position: Array) -> Array:
        """What it does when the expert would do `wanted`."""
        random = self._random
        if not self._pause and random.random() < 0.025:
            self._pause = int(random.integers(4, 20))
        if self._pause:
            self._pause -= 1
            return np.append(np.zeros(6), self._gripper)
        if self._wandering:
            self._wandering -= 1
            way = (self._detour - position) / METRES_PER_ACTION
            motion = np.append(way / max(1, np.linalg.norm(way)), (0, 0, self._twist))
        else:
            motion, self._gripper = wanted[:6], wanted[6]
        self._haste = 0.9 * self._haste + 0.44 * random.normal()
        self._tremor = 0.6 * self._tremor + 0.8 * random.normal(size=6) * (1, 1, 1, 0, 0, 1)
        speed = np.clip(0.5 + 0.2 * self._haste, 0.15, 0.9)
        # People are steadier in fine work, but never quite steady.
        jitter = (0.01 + 0.12 * np.linalg.norm(motion[:3])) * self._tremor
        return np.append(speed * motion + jitter, self._gripper)


class Unsteady:
    """An Actor for arm tasks with Cartesian actions."""

    horizon = LONGEST

    def __init__(self, expert: Actor) -> None:
        self._expert = expert
        self._hands: dict[int, Hand] = {}

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._expert.reset(worlds, seeds)
        self._hands.update(zip(worlds, map(Hand, seeds), strict=True))

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        wanted = self._expert.decide(worlds, observations).actions
        rows = zip(worlds, wanted, observations["ee_pose"][:, :3], strict=True)
        return Decision(np.array([self._hands[w].act(*row) for w, *row in rows]), "unsteady")


def record_unsteady(
    task: str,
    dataset: str | Path,
    seed: int = 0,
    cameras: Sequence[str] | None = None,
    size: Size = DEFAULT_SIZE,
) -> Path:
    """Add one successful demonstration to a dataset, by default with the task's own cameras."""
    found, path = find_task(task), Path(dataset)
    names = found.cameras if cameras is None else cameras
    with (
        closing(with_cameras(found.make(1), names, size)) as env,
        recording_session(path, env.spec, found.name, seed=seed) as session,
    ):
        actor = Unsteady(found.make_expert(env))
        for start in islice(session.starts, ATTEMPTS):
            for step in _until_done(rollout(with_time_for(actor, env), actor, [start])):
                session.recorder.add(step)
            if session.recorder.kept:
                return path
    raise RuntimeError(f"{ATTEMPTS} unsteady demonstrations of {task} all failed")


def _until_done(steps: Iterator[Step]) -> Iterator[Step]:
    """One episode, which is ended once it has succeeded, or discarded if it never does."""
    streak = 0
    for step in steps:
        streak = streak + 1 if step.outcome.success.item() else 0
        if streak == LINGER:
            yield replace(step, outcome=replace(step.outcome, truncated=np.array([True])))
            return
        reasons = [DISCARDED if step.ended.item() else None]
        yield replace(step, decision=replace(step.decision, stop_reasons=reasons))
