"""The scripted experts' success, and how fast the arm steps without cameras."""

import time
from contextlib import closing
from itertools import islice

import imitate
from imitate.core import seeds
from imitate.core.process import cores
from imitate.core.rollout import rollout
from imitate.envs.catalogue import find_task, task_names
from tools.benchmarks.harness import Figures

EPISODES = 500
WORLDS = 256


def experts() -> Figures:
    for name in task_names():
        if find_task(name).expert:
            result = imitate.evaluate("expert", task=name, episodes=EPISODES)
            yield f"{name}: expert's success in {EPISODES} episodes", f"{result.success_rate:.1%}"


def stepping() -> Figures:
    """Times resets and steps through the expert's own episodes, so with their contacts."""
    starts = list(islice(seeds.starts(seeds.Purpose.TUNING, 0), WORLDS))
    for name in (name for name in task_names() if name.startswith("arm-")):
        task = find_task(name)
        with closing(task.make(WORLDS)) as env:
            script = [
                (step.worlds, step.outcome.actions)
                for step in rollout(env, task.make_expert(env), starts)
            ]
            began = time.perf_counter()
            env.reset(script[0][0], starts)
            for worlds, actions in script:
                env.step(worlds, actions)
            rate = WORLDS * len(script) / (time.perf_counter() - began)
        yield f"{name}: steps a second, {WORLDS} worlds on {cores()} cores", f"{rate:,.0f}"


PARTS = (experts, stepping)
