"""Measures every figure in docs/benchmarks.md. Run it with `make benchmark`, on a quiet machine."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir, closing
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import cyclopts
import mujoco
import numpy as np

import imitate
from imitate.core import seeds
from imitate.core.process import cores
from imitate.core.rollout import rollout
from imitate.envs.catalogue import find_task

ROOT = Path(__file__).resolve().parents[1]
PEERS = ROOT / "tools" / "peers"
PEER_PYTHON = ROOT / ".venv-peers" / "bin" / "python"
IMITATE = Path(sys.executable).with_name("imitate")
EPISODES = 500
TRAINING_SEEDS = (0, 1, 2)
REPEATS = 3

Figures = Iterator[tuple[str, str]]
Part = Literal["cloning", "evaluation", "training", "quickstart", "installs"]


def cloning(dataset: Path) -> Figures:
    for name, options in {"all episodes": [], "first_25": ["--mask", "first_25"]}.items():
        seconds, ours, theirs = [], [], []
        for seed in TRAINING_SEEDS:
            policy = f"{len(options)}-{seed}.safetensors"
            seconds.append(command("train", dataset, "--out", policy, "--seed", seed, *options)[1])
            ours.append(command("eval", policy, "--episodes", EPISODES)[0]["success_rate"])
            if not options:
                script = PEERS / "farama_success.py"
                theirs.append(float(run(sys.executable, "-O", script, policy, EPISODES)))
        yield f"{name}: `imitate train`, s", mean_of(seconds, ".1f")
        yield f"{name}: success", mean_of(ours, ".1%")
        if theirs:
            yield f"{name}: success in FetchPickAndPlace-v4", mean_of(theirs, ".1%")


def evaluation(dataset: Path) -> Figures:
    settings = command("train", dataset, "--out", "timed.safetensors")[0]["settings"]
    sb3 = (PEER_PYTHON, "-O", PEERS / "sb3_evaluation.py", settings["width"], settings["depth"])

    def one_round() -> tuple[float, ...]:
        result, seconds = command("eval", "timed.safetensors", "--episodes", EPISODES)
        peers = (float(run(*sb3, copies)) for copies in (1, cores(), 4 * cores()))
        bare = bare_steps_a_second("timed.safetensors")
        return result["steps"] / result["seconds"], seconds, bare, *peers

    ours, seconds, bare, single, *parallel = np.median([one_round() for _ in range(REPEATS)], 0)
    yield "`imitate eval`, steps/s", f"{ours:,.0f} ({seconds:.1f} s for the whole command)"
    yield "bare Batch, steps/s", f"{bare:,.0f} (we reach {ours / bare:.0%})"
    yield "SB3 evaluate_policy, steps/s", compared(ours, single)
    yield "SB3 with its best SubprocVecEnv, steps/s", compared(ours, max(parallel))


def bare_steps_a_second(policy: str, worlds: int = 128) -> float:
    """Replays an evaluation's controls on its own scene, with nothing but Batch.step."""
    with closing(find_task("fetch-pick-place").make(worlds)) as env:
        starts = list(islice(seeds.starts(seeds.Purpose.EVALUATION, 0), worlds))
        steps = list(rollout(env, imitate.load_policy(policy).actor(worlds), starts))
        model = env.rules.batch.get_model(0)
        substeps = round(1 / env.spec.rate / model.opt.timestep)
    batch = mujoco.batch.Batch(model, worlds, nthread=cores())
    batch.qpos[:], batch.qvel[:] = (steps[0].before.states[name] for name in ("qpos", "qvel"))
    controls = {name: batch.bind(name) for name in ("mocap_pos", "mocap_quat", "ctrl")}
    began = time.perf_counter()
    for step in steps:
        for name, field in controls.items():
            field[:] = step.outcome.after.states[name]
        batch.step(np.arange(worlds), substeps)
    return worlds * len(steps) / (time.perf_counter() - began)


def training(dataset: Path) -> Figures:
    def one_round() -> tuple[float, float]:
        result = imitate.train(dataset, out="timed.safetensors", overwrite=True, device="cpu")
        shape = [result.settings[name] for name in ("width", "depth", "batch_size")]
        theirs = float(run(PEER_PYTHON, PEERS / "robomimic_training.py", dataset, *shape))
        return result.updates * shape[-1] / result.seconds, theirs

    ours, theirs = np.median([one_round() for _ in range(REPEATS)], axis=0)
    yield "`imitate.train`, reading and saving included, samples/s", f"{ours:,.0f}"
    yield "robomimic BC, its loop alone, samples/s", compared(ours, theirs)


def quickstart(_: Path) -> Figures:
    for name, environment in {"with": {}, "without": {"MUJOCO_GL": "disable"}}.items():
        runs = [command("quickstart", "--seed", seed, **environment) for seed in TRAINING_SEEDS]
        if any(bool(result["video"]) != (name == "with") for result, _ in runs):
            sys.exit(f"quickstart did not run {name} OpenGL")
        yield (
            f"quickstart {name} OpenGL: success",
            mean_of([r["success_rate"] for r, _ in runs], ".1%"),
        )
        yield f"quickstart {name} OpenGL: s", mean_of([seconds for _, seconds in runs], ".1f")
    seconds = statistics.median(timed(IMITATE, "--help")[1] for _ in range(11))
    yield "`imitate --help`, s", f"{seconds:.2f}"


def installs(_: Path) -> Figures:
    """The last commit, in new environments outside the checkout."""
    run("git", "clone", ROOT, "clone")
    run(sys.executable, "-m", "build", "--wheel", "--outdir", "dist", "clone")
    sources = {"wheel": next(Path("dist").glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}
    for name, source in sources.items():
        run(sys.executable, "-m", "venv", name)
        for package in ("torch", source):
            run(f"{name}/bin/pip", "install", "-c", ROOT / "constraints.txt", package)
        result = json.loads(run(f"{name}/bin/imitate", "quickstart", "--json"))
        yield f"quickstart, installed from {name}: success", f"{result['success_rate']:.1%}"


def run(*words: object, **environment: str) -> str:
    arguments = [str(word) for word in words]
    done = subprocess.run(arguments, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        sys.exit(f"{' '.join(arguments)} failed:\n{done.stderr}")
    return done.stdout


def timed(*words: object, **environment: str) -> tuple[str, float]:
    began = time.perf_counter()
    return run(*words, **environment), time.perf_counter() - began


def command(*words: object, **environment: str) -> tuple[dict[str, Any], float]:
    """A command's result, and its seconds from launch to exit."""
    output, seconds = timed(IMITATE, *words, "--json", **environment)
    return json.loads(output), seconds


def mean_of(values: list[float], style: str) -> str:
    return f"{statistics.mean(values):{style}} ({', '.join(format(v, style) for v in values)})"


def compared(ours: float, theirs: float) -> str:
    return f"{theirs:,.0f} (we are {ours / theirs:.1f}× as fast)"


def main(
    *parts: Part, dataset: Path = ROOT.parent / "shared/data/robomimic/fetch-pick-place.hdf5"
) -> None:
    """Print each figure as it is measured.

    Args:
        parts: What to measure. By default, everything.
        dataset: Demonstrations of FetchPickAndPlace, with the mask first_25.
    """
    dataset = dataset.resolve()
    known = {f.__name__: f for f in (cloning, evaluation, training, quickstart, installs)}
    for part in parts or known:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for name, figure in known[part](dataset):
                print(f"{name:<58}{figure}", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
