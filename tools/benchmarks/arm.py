"""The scripted experts' success, and how fast the arm steps, apart from the experts' own time."""

import time
from collections.abc import Sequence
from contextlib import closing
from itertools import islice

import numpy as np

import imitate
from imitate.core import seeds
from imitate.core.process import cores
from imitate.core.rollout import rollout
from imitate.envs.cameras import with_cameras
from imitate.envs.catalogue import find_task, task_names
from tools.benchmarks.harness import Figures

EPISODES = 500
WORLDS = 256
TIMED = ("arm-drawer", "arm-insert", "arm-lift", "arm-place", "arm-reach", "arm-stack")
"""Named, so that a new task does not change what the published range of speeds is over."""


def experts() -> Figures:
    for name in task_names():
        if find_task(name).expert:
            result = imitate.evaluate("expert", task=name, episodes=EPISODES)
            yield f"{name}: expert's success in {EPISODES} episodes", f"{result.success_rate:.1%}"


def steps_a_second(name: str, worlds: int, cameras: Sequence[str] = (), repeats: int = 1) -> str:
    """Times resets and steps through the expert's own episodes, so with their contacts."""
    task, starts = find_task(name), list(islice(seeds.starts(seeds.Purpose.TUNING, 0), worlds))
    with closing(with_cameras(task.make(worlds), cameras, (64, 64))) as env:
        script = [step.outcome.actions for step in rollout(env, task.make_expert(env), starts)]
        began, everyone = time.perf_counter(), np.arange(worlds)
        for _ in range(repeats):
            env.reset(everyone, starts)
            for actions in script:
                env.step(everyone, actions)
        return f"{repeats * worlds * len(script) / (time.perf_counter() - began):,.0f}"


def stepping() -> Figures:
    for name in TIMED:
        label = f"{name}: steps a second, {WORLDS} worlds on {cores()} cores"
        yield label, steps_a_second(name, WORLDS)


def one_world() -> Figures:
    for cameras in ([], ["front"], ["wrist"]):
        seen = f"{cameras[0]} at 64×64" if cameras else "no camera"
        yield (
            f"arm-lift: steps a second, one world, {seen}",
            steps_a_second("arm-lift", 1, cameras, 25),
        )


PARTS = (experts, stepping, one_world)
