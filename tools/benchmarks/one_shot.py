"""Coarse-to-fine imitation, from one scripted demonstration that is as unsteady as a person's.

Each figure is over 200 evaluation starts for each of three demonstrations, within the task's own
time limit.
"""

import functools
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

import imitate
from imitate.coarse_to_fine.belief import Fusion
from imitate.coarse_to_fine.stored import restore_routine
from imitate.commands.one_shot_material import read_views
from imitate.commands.one_shot_trials import Trial, run_trials
from imitate.core import seeds
from imitate.envs.catalogue import find_task
from imitate.policy.file import read_policy
from tools.benchmarks.harness import Figures, command, mean_of
from tools.benchmarks.unsteady import record_unsteady

TASKS = ("arm-lift", "arm-insert", "arm-drawer", "arm-stack")
ABLATED = ("arm-insert",)
DEMONSTRATIONS, EPISODES, WORLDS = (0, 1, 2), 200, 50
CLONING_UPDATES = 1000
ASKEW = """extends = "arm-lift"
parameters.camera_offsets.wrist = { x = 0.003, y = 0.004, rx = 1.2, ry = 1.6 }
"""
CLUTTERED = """extends = "askew.toml"
[parameters]
distractors = { count = 2 }
light.azimuth = [0, 360]
light.elevation = [30, 90]
light.strength = [0.7, 1.3]
light.red = [0.8, 1.2]
light.green = [0.8, 1.2]
light.blue = [0.8, 1.2]
"""
KEPT = TemporaryDirectory()
"""The parts share their policies."""


@dataclass(frozen=True)
class Run:
    demonstration: Path
    policy: Path
    views: Path


@functools.cache
def _learned(task: str, seed: int) -> Run:
    stem = Path(KEPT.name, f"{Path(task).stem}-{seed}")
    demonstration = record_unsteady(task, stem, seed, ["wrist"])
    result = imitate.one_shot(demonstration, out=f"{stem}.safetensors")
    return Run(demonstration, Path(result.policy), Path(result.views))


@functools.cache
def _trials(run: Run, task: str, fusion: Fusion) -> list[Trial]:
    material = read_views(imitate.open_dataset(run.views))
    starts = list(islice(seeds.starts(seeds.Purpose.EVALUATION, 0), EPISODES))
    with closing(find_task(task).make(WORLDS)) as env:
        return run_trials(env, material, restore_routine(*read_policy(run.policy)), starts, fusion)


def _figures(name: str, task: str, tested_in: str, fusion: Fusion = Fusion.LAST_INCH) -> Figures:
    runs = [_trials(_learned(task, seed), tested_in, fusion) for seed in DEMONSTRATIONS]
    yield f"{name}, success", mean_of([fmean(t.success for t in run) for run in runs], ".1%")
    for stage in sorted({stage for run in runs for trial in run for stage in trial.approaches}):
        millimetres, degrees = np.transpose([_median_error(run, stage) for run in runs]).tolist()
        errors = f"{mean_of(millimetres, '.2f')} mm, {mean_of(degrees, '.2f')}°"
        yield f"{name}, median error at bottleneck {stage + 1}", errors


def _median_error(trials: list[Trial], stage: int) -> np.ndarray:
    """Of the hand as it leaves the bottleneck. A trial that never got so far counts as far off."""
    arrivals = [getattr(trial.approaches.get(stage), "arrival", None) for trial in trials]
    errors = [(np.inf, np.inf) if arrival is None else arrival for arrival in arrivals]
    return np.median(errors, axis=0) * (1000, 180 / np.pi)


def success() -> Figures:
    for task in TASKS:
        yield from _figures(task, task, task)


def robustness() -> Figures:
    """The camera is 5 mm and 2° off throughout; distractors and new light come only in the test."""
    Path("askew.toml").write_text(ASKEW)
    Path("cluttered.toml").write_text(CLUTTERED)
    yield from _figures("arm-lift among distractors", "askew.toml", "cluttered.toml")


def ablations() -> Figures:
    for task in ABLATED:
        for fusion in Fusion:
            yield from _figures(f"{task}, {fusion.value}", task, task, fusion)


def cloning() -> Figures:
    """The same demonstration and senses, with a tenth more time than the demonstration took."""
    for task in ABLATED:
        rates = []
        for seed in DEMONSTRATIONS:
            demonstration = record_unsteady(task, f"{task}-{seed}", seed, ["wrist"])
            steps = imitate.open_dataset(demonstration).entries[0].steps
            Path("slow.toml").write_text(f'extends = "{task}"\nhorizon = {round(1.1 * steps)}')
            imitate.train(
                demonstration,
                out="cloned.safetensors",
                obs="wrist,ee_pose,gripper,force",
                updates=CLONING_UPDATES,
                overwrite=True,
            )
            result = imitate.evaluate("cloned.safetensors", task="slow.toml", episodes=EPISODES)
            rates.append(result.success_rate)
        yield f"{task}, plain cloning, success", mean_of(rates, ".1%")


def timing() -> Figures:
    for task in ("arm-insert", "arm-stack"):
        demonstration = record_unsteady(task, task)
        result, seconds = command("one-shot", demonstration, "--out", f"{task}.safetensors")
        stages = len(result["stages"])
        yield f"{task}, seconds a stage, from launch to exit", f"{seconds / stages:.0f}"
        yield f"{task}, a real arm's seconds a stage", f"{result['arm_seconds'] / stages:.0f}"


PARTS = (success, robustness, ablations, cloning, timing)
