"""Camera policies on `sim-robot` in another process, by the robot's own count; and a long run.

`pixels.lift`, `varied_policy` and `tuned_policy` make the policies that the other parts deploy.
"""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from imitate.policy.file import read_policy, write_policy
from tools.benchmarks.harness import ROOT, Figures, command, run
from tools.benchmarks.pusht import KEPT, trained

EPISODES, FEW = 100, 30
PLAIN, VARIED = KEPT / "arm-lift.safetensors", KEPT / "arm-lift-varied.safetensors"
TUNED = KEPT / "arm-lift-tuned.safetensors"
UNSEEN = """extends = "arm-lift"
[parameters]
delay = 0.05
colours.table = { red = 0.2, green = 0.45, blue = 0.3, blend = 0.6 }
colours.background = { red = 0.8, green = 0.7, blue = 0.3 }
colours.cube = { red = 1, green = 0.5, blue = 0, blend = 0.35 }
light = { azimuth = 100, elevation = 45, strength = 0.75, blue = 0.9 }
camera_offsets.wrist = { x = 0.004, y = -0.003, rx = 1.5, rz = -1 }
camera_offsets.front = { x = -0.015, z = 0.01, ry = 1.5 }
"""
QUICK = """extends = "sim-arm"
rate = 50
# Long after its task is done the policy wanders, so it is kept to where it can go home from.
arms.arm.limits.workspace_low = [0.31, -0.22, 0.015]
arms.arm.limits.workspace_high = [0.73, 0.22, 0.39]
"""


def _begin(*words, **options):
    arguments = [*map(str, [sys.executable, "-m", "imitate", *words, "--json"])]
    return subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, **options)


def rehearse(task, policy, url, episodes, robot_options=(), profile="sim-arm", watch=None):
    """What each `deploy` reports, and the robot. `watch` is called with `deploy` while it runs.

    A safety stop uses up an episode, and `deploy` is then begun again, as an operator would.
    """
    where, runs = ["--ros2"] if url == "ros2" else ["--port", 0], []
    robot = _begin("sim-robot", task, *where, *robot_options, stderr=subprocess.PIPE)
    try:
        ready = next(line for line in robot.stderr if "is ready" in line)
        url = url or re.search(r"ws://[\d.]+:\d+", ready)[0]
        while episodes > 0:
            options = "--url", url, "--episodes", episodes, "--dataset", f"run-{robot.pid}", "--yes"
            deploying = _begin("deploy", policy, "--robot", profile, *options)
            while watch and deploying.poll() is None:
                watch(deploying)
            runs.append(json.loads(deploying.communicate()[0]))
            episodes -= runs[-1]["episodes"] + bool(runs[-1]["stop_reason"])
    finally:
        robot.terminate()
    return runs, json.loads(robot.communicate()[0])


def _over_ros2(task, policy):
    code = (
        "import json; from tools.benchmarks.deployment import rehearse; "
        f"print(json.dumps(rehearse({task!r}, {str(policy)!r}, 'ros2', {EPISODES})))"
    )
    return json.loads(run(ROOT / "tools/ros/run", "python", "-c", code, PYTHONPATH=str(ROOT)))


def _count(runs, robots, episodes=EPISODES):
    stops = [own["stop_reason"] for own in runs if own["stop_reason"]]
    late, steps = (sum(own[key] for own in runs) for key in ("late_steps", "steps"))
    return (
        f"{robots['successes']} of {episodes}, where {len(stops)} safety stops count as failures "
        f"({late} of {steps:,} steps late; slipped {robots['slipped']:.1f} s; stops: {stops})"
    )


def _simulated(policy, task, episodes=EPISODES):
    found = command("eval", policy, "--task", task, "--episodes", episodes)[0]
    return f"{round(episodes * found['success_rate'])} of {episodes}"


def varied_policy() -> Figures:
    command("record", "arm-lift-varied", "demos", "--episodes", 400)
    training = trained(VARIED.stem, "demos", "--minutes", 12)
    yield "arm-lift-varied: updates in 12 min", f"{training['updates']:,}"
    yield "arm-lift-varied: eval", _simulated(VARIED, "arm-lift-varied")


def tuned_policy() -> Figures:
    command("record", "arm-lift-varied", "demos", "--episodes", 25)
    options = "--demos", "demos", "--out", TUNED, "--overwrite", "--minutes", 8, "--trials", 100
    found = command("finetune", VARIED, *options)[0]
    gain = f"{found['before']:.0%} to {found['after']:.0%} of {found['episodes']}"
    yield "arm-lift-varied: fine-tuned for 8 min", f"{gain}, in {found['env_steps']:,} steps"
    yield "its curve", ", ".join(f"{point['success']:.0%}" for point in found["curve"])


def rosbridge() -> Figures:
    """On the starts of `eval`."""
    yield "arm-lift: eval", _simulated(TUNED, "arm-lift")
    yield "over rosbridge", _count(*rehearse("arm-lift", TUNED, None, EPISODES))


def plain() -> Figures:
    """The policy of `pixels.lift`, which has met no randomisation."""
    yield "cloned on arm-lift: eval", _simulated(PLAIN, "arm-lift", FEW)
    yield "over rosbridge", _count(*rehearse("arm-lift", PLAIN, None, FEW), FEW)


def native() -> Figures:
    yield "over native ROS 2", _count(*_over_ros2("arm-lift", TUNED))


def unseen() -> Figures:
    Path("unseen.toml").write_text(UNSEEN)
    for policy in (PLAIN, VARIED, TUNED):
        yield f"{policy.stem}, unseen surroundings: eval", _simulated(policy, "unseen.toml")
    yield f"{TUNED.stem}, on that robot", _count(*rehearse("unseen.toml", TUNED, None, EPISODES))


def long_run(minutes=10) -> Figures:
    """Episodes of 20 s at 50 Hz. The policy is a 20 Hz one relabelled, with two cameras."""
    header, tensors = read_policy(VARIED)
    policy = Path("quick.safetensors")
    write_policy(policy, replace(header, spec=replace(header.spec, rate=50)), tensors)
    Path("quick.toml").write_text(QUICK)
    Path("long.toml").write_text('extends = "arm-lift"\nhorizon = 400\n')
    megabytes = []

    def watch(process):
        pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
        megabytes.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
        time.sleep(1)

    large = "--image-size", "640x480"
    runs, robots = rehearse("long.toml", policy, None, 3 * minutes, large, "quick.toml", watch)
    reasons = [own["stop_reason"] for own in runs]
    yield "stops", f"{reasons} (the robot slipped {robots['slipped']:.1f} s)"
    late, steps = (sum(own[key] for own in runs) for key in ("late_steps", "steps"))
    yield "late steps", f"{late} of {steps:,} ({late / steps:.2%})"
    yield "added between observation and command, median ms", f"{runs[0]['added_ms']:.2f}"
    tenths = [f"{np.median(part):.0f}" for part in np.array_split(megabytes, 10)]
    yield "resident memory in each tenth of the run, MB", ", ".join(tenths)


PARTS = (varied_policy, tuned_policy, rosbridge, plain, native, unseen, long_run)
