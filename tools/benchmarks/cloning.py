"""From public demonstrations to an evaluated policy, beside robomimic and Stable-Baselines3."""

import json
import statistics
import sys
import time
from contextlib import closing
from itertools import islice
from pathlib import Path

import mujoco
import numpy as np

import imitate
from imitate.core import seeds
from imitate.core.process import cores
from imitate.core.rollout import rollout
from imitate.envs.catalogue import find_task
from tools.benchmarks.harness import (
    FETCH,
    IMITATE,
    PEER_PYTHON,
    PEERS,
    ROOT,
    Figures,
    command,
    compared,
    mean_of,
    run,
    run_peer,
    timed,
)

EPISODES = 500
TRAINING_SEEDS = (0, 1, 2)
REPEATS = 3


def success() -> Figures:
    for name, options in {"all episodes": [], "first_25": ["--mask", "first_25"]}.items():
        seconds, ours, theirs = [], [], []
        for seed in TRAINING_SEEDS:
            policy = f"{len(options)}-{seed}.safetensors"
            seconds.append(command("train", FETCH, "--out", policy, "--seed", seed, *options)[1])
            ours.append(command("eval", policy, "--episodes", EPISODES)[0]["success_rate"])
            if not options:
                script = PEERS / "farama_success.py"
                theirs.append(float(run(sys.executable, "-O", script, policy, EPISODES)))
        yield f"{name}: `imitate train`, s", mean_of(seconds, ".1f")
        yield f"{name}: success", mean_of(ours, ".1%")
        if theirs:
            yield f"{name}: success in FetchPickAndPlace-v4", mean_of(theirs, ".1%")


def evaluation() -> Figures:
    settings = command("train", FETCH, "--out", "timed.safetensors")[0]["settings"]
    sb3 = (PEER_PYTHON, "-O", PEERS / "sb3_evaluation.py", settings["width"], settings["depth"])

    def one_round() -> tuple[float, ...]:
        result, seconds = command("eval", "timed.safetensors", "--episodes", EPISODES)
        peers = (float(run(*sb3, copies)) for copies in (1, 4 * cores()))
        bare = bare_steps_a_second("timed.safetensors")
        return result["steps"] / result["seconds"], seconds, bare, *peers

    ours, seconds, bare, single, parallel = np.median([one_round() for _ in range(REPEATS)], 0)
    yield "`imitate eval`, steps/s", f"{ours:,.0f} ({seconds:.1f} s for the whole command)"
    yield "bare Batch, steps/s", f"{bare:,.0f} (we reach {ours / bare:.0%})"
    yield "SB3 evaluate_policy, steps/s", compared(ours, single)
    yield "SB3 with a SubprocVecEnv of four a core, steps/s", compared(ours, parallel)


def bare_steps_a_second(policy: str, worlds: int = 256) -> float:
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


def training() -> Figures:
    def one_round() -> tuple[float, ...]:
        result = command("train", FETCH, "--out", "timed", "--overwrite", "--device", "cpu")[0]
        *shape, components = map(
            result["settings"].get, ("width", "depth", "batch_size", "components")
        )
        peers = (run_peer("robomimic_training.py", FETCH, *shape, k) for k in (components, 0))
        return result["samples_a_second"], *map(float, peers)

    ours, mixture, plain = np.median([one_round() for _ in range(REPEATS)], axis=0)
    yield "`imitate train`, samples/s", f"{ours:,.0f}"
    yield "robomimic with the same layers, mixture and batch, samples/s", compared(ours, mixture)
    yield "robomimic with plain regression instead, samples/s", compared(ours, plain)


def quickstart() -> Figures:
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


def installs() -> Figures:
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


PARTS = (success, evaluation, training, quickstart, installs)
