"""`one-shot` from end to end over ROS: every command in a process of its own, against `sim-robot`
in another. The demonstration is the scripted expert's, recorded through the robot.

The starts are those of `imitate eval` that follow the demonstration's, and the robot counts.
"""

import json
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from tools.benchmarks.harness import IMITATE, Figures, command

TASK, EPISODES, MOST_ATTEMPTS = "arm-lift", 20, 5


@contextmanager
def _sim_robot() -> Iterator[tuple[subprocess.Popen[str], str]]:
    words = [str(IMITATE), "sim-robot", TASK, "--port", "0", "--json"]
    with subprocess.Popen(
        words, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as robot:
        try:
            assert robot.stderr is not None
            urls = (re.search(r"ws://[\d.]+:\d+", line) for line in robot.stderr)
            yield robot, next(url[0] for url in urls if url)
        finally:
            robot.kill()


def end_to_end() -> Figures:
    with _sim_robot() as (robot, url):
        on_robot = "--robot", "sim-arm", "--url", url, "--yes"
        for attempts in range(1, MOST_ATTEMPTS + 1):
            shown = f"shown-{attempts}"
            by_expert = "--by", "expert", "--episodes", 1, "--cameras", "wrist"
            recorded, seconds = command("record", TASK, shown, *by_expert, *on_robot)
            if recorded["successes"]:
                break
        yield "record", f"{seconds:.0f} s; attempt {attempts} is the demonstration"
        learned, seconds = command("one-shot", shown, "--out", "p.safetensors", *on_robot)
        yield "one-shot", f"{seconds:.0f} s, of which the arm gathers {learned['arm_seconds']:.0f}"
        run, seconds = command("deploy", "p.safetensors", "--episodes", EPISODES, *on_robot)
        yield "deploy", f"{seconds:.0f} s; {run['late_steps']} of {run['steps']} steps late"
        robot.send_signal(signal.SIGINT)
        own = json.loads(robot.communicate()[0])
    outcomes = own["outcomes"][attempts:]
    yield f"{TASK}, by sim-robot's count", f"{sum(outcomes)} of {len(outcomes)}"
    yield "sim-robot fell behind the clock", f"{own['slipped']:.1f} s in {own['seconds']:.0f} s"
    yield "the machine's load", f"{os.getloadavg()[1]:.1f} over five minutes"


PARTS = (end_to_end,)
