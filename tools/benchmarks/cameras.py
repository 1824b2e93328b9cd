"""How fast tasks step with cameras, and how fast recordings are drawn again and replayed."""

import time
from collections.abc import Sequence
from contextlib import closing
from itertools import islice

import numpy as np

from imitate.commands.data_render import data_render
from imitate.commands.data_replay import data_replay
from imitate.commands.record import record
from imitate.core import seeds
from imitate.core.rollout import rollout
from imitate.envs.cameras import with_cameras
from imitate.envs.catalogue import find_task
from tools.benchmarks.harness import Figures


def step_seconds(
    name: str, worlds: int, cameras: Sequence[str], side: int, steps: int
) -> list[float]:
    """The time that each batched step of the expert takes, with its resets."""
    task = find_task(name)
    with closing(with_cameras(task.make(worlds), cameras, (side, side))) as env:
        run = rollout(env, task.make_expert(env), seeds.starts(seeds.Purpose.TUNING, 0))
        return np.diff([time.perf_counter() for _ in islice(run, steps + 1)]).tolist()


def stepping() -> Figures:
    for name, worlds, camera, steps in [
        ("arm-lift", 32, "front", 300),
        ("arm-lift", 32, "wrist", 300),
        ("arm-lift", 1, "front", 2000),
        ("fetch-pick-place", 32, "front", 50),
    ]:
        rate = worlds / np.mean(step_seconds(name, worlds, [camera], 64, steps))
        yield (
            f"{name}, {worlds} at once with the expert, {camera} at 64×64",
            f"{rate:,.0f} steps a second",
        )


def control_loop() -> Figures:
    for name in ("arm-lift", "fetch-pick-place"):
        seconds = step_seconds(name, 1, ["front", "wrist"], 96, 1000)
        median, slow = 1000 * np.percentile(seconds, [50, 99])
        yield f"{name}, one step with two 96×96 cameras", f"{median:.1f} ms; 99% in {slow:.1f} ms"


def recordings() -> Figures:
    record("arm-lift", "lift", episodes=64)
    began = time.perf_counter()
    drawn = data_render("lift", "lift-drawn", cameras="front,wrist")
    rate = drawn.steps / (time.perf_counter() - began)
    yield "data render, arm-lift, two 96×96 cameras", f"{rate:,.0f} steps a second"

    began = time.perf_counter()
    replayed = data_replay("lift")
    rate = replayed.steps / (time.perf_counter() - began)
    yield "data replay, arm-lift", f"{rate:,.0f} steps a second, error {replayed.largest_error:g}"


PARTS = (stepping, control_loop, recordings)
