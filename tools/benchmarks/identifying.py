"""After Lowrey et al. (2018): identify a pushing task with hidden dynamics, and transfer to it."""

from dataclasses import replace
from pathlib import Path

import tomli_w

import imitate
from imitate.data.store import Store
from tools.benchmarks.harness import Figures, command

TASK = "arm-push"
NOISE = {
    "joint_positions": 0.0002,
    "ee_pose": 0.0002,
    "gripper": 0.002,
    "force": 0.2,
    "torque": 0.01,
} | {f"{name}_{kind}": 0.001 for name in ("puck", "goal") for kind in ("pose", "from_gripper")}
"""Joint encoders, a wrist sensor, and objects that a camera tracks to a millimetre."""
REAL = {"mass.puck": 1.8, "friction.puck": 0.15, "delay": 0.07}
OTHERS = (
    {"mass.puck": 0.45, "friction.puck": 0.7, "delay": 0.035},
    {"mass.puck": 2.6, "friction.puck": 0.25, "delay": 0.12},
    {"mass.puck": 0.7, "friction.puck": 0.1, "delay": 0.055},
)
ENSEMBLE = {"mass.puck": [0.3, 3], "friction.puck": [0.1, 0.9], "delay": [0, 0.12]}
LOGGED_EPISODES = 17
"""Of 3.5 s, so a minute."""
EPISODES = 500
BUDGET = {"steps": 150_000, "minutes": 60, "trials": 50}
"""Steps end each fine-tuning, so that load changes nothing. `EPISODES` measure it afterwards."""


def write_task(name: str, values: dict[str, object]) -> str:
    parameters = {
        "mass": {"puck": values["mass.puck"]},
        "friction": {"puck": values["friction.puck"]},
        "delay": values["delay"],
        "noise": NOISE,
    }
    Path(path := f"{name}.toml").write_text(
        tomli_w.dumps({"extends": TASK, "parameters": parameters})
    )
    return path


def log_of(task: str, name: str, seed: int = 0) -> str:
    """A minute of the expert's pushes as a robot would log it: no states, seeds or task."""
    imitate.record(task, f"{name}-whole", episodes=LOGGED_EPISODES, cameras="none", seed=seed)
    whole = imitate.open_dataset(f"{name}-whole")
    store = Store(Path(name), whole.spec, None)
    for episode in map(whole.read, whole.ids()):
        store.append(replace(episode, states=None, seed=None))
    return name


def recovery() -> Figures:
    for seed, hidden in enumerate((REAL, *OTHERS)):
        log = log_of(write_task(f"real-{seed}", hidden), f"log-{seed}", seed)
        found, seconds = command("identify", log, "--task", TASK, "--out", f"found-{seed}.toml")
        for path, estimate in found["estimates"].items():
            truth, value = hidden.get(path, estimate["before"]), estimate["value"]
            off = f"{value / truth - 1:+.1%}, " if truth else ""
            span = " to ".join(f"{end:.3g}" for end in estimate["interval"] or ())
            verdict = "determined" if estimate["is_determined"] else "not determined"
            use = "written" if path in found["parameters"] else "left as it was"
            figure = f"{value:.4g} ({off}{span or 'no interval'}), {verdict}, {use}"
            yield f"robot {seed}: {path}, truly {truth:g}", figure
        errors = f"{found['error_before']:.1f} before, {found['error_after']:.1f} after"
        yield f"robot {seed}: held-out error", f"{errors}, in {seconds:.0f} s"


def transfer() -> Figures:
    real = write_task("real", REAL)
    found = imitate.identify(log_of(real, "log"), task=TASK, out="identified.toml")
    yield "identified", ", ".join(f"{path} {value:g}" for path, value in found.parameters.items())
    imitate.record(TASK, "demos", episodes=200, cameras="none")
    imitate.train("demos", out=(clone := "clone.safetensors"))
    models = {
        "wrong": TASK,
        "randomised": write_task("randomised", ENSEMBLE),
        "identified": "identified.toml",
        "true": real,
    }

    def success(policy: str, task: str) -> str:
        result = imitate.evaluate(policy, task=task, episodes=EPISODES)
        low, high = result.interval
        return f"{result.success_rate:.1%} ({low:.1%} to {high:.1%})"

    yield "cloned: on the wrong model, where it was shown", success(clone, TASK)
    yield "cloned: on the real task", success(clone, real)
    for name, task in models.items():
        tuned = f"{name}.safetensors"
        run = imitate.finetune(clone, demos="demos", task=task, out=tuned, **BUDGET)
        spent = f"{run.env_steps:,} steps, {run.seconds:.0f} s"
        yield f"tuned on the {name} model: ended", f"{run.stop_reason}, after {spent}"
        yield f"tuned on the {name} model: on that model", success(tuned, task)
        yield f"tuned on the {name} model: on the real task", success(tuned, real)


PARTS = (recovery, transfer)
