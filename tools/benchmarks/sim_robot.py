"""How punctual and how cheap `imitate sim-robot` is, as its client sees it."""

import json
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from imitate.robot import messages
from imitate.robot.connecting import connect
from imitate.robot.simulated import topics
from tools.benchmarks.harness import IMITATE, Figures

SECONDS = 10
STATE = {
    topics.JOINT_STATES: messages.JOINT_STATE,
    topics.GRIPPER_STATES: messages.JOINT_STATE,
    topics.POSE: messages.POSE,
    topics.WRENCH: messages.WRENCH,
}
LOADS = {
    "no camera": ("96", ()),
    "two cameras of 96×96": ("96", ("front", "wrist")),
    "one camera of 640×480": ("640x480", ("front",)),
}


def punctuality() -> Figures:
    for name, (size, cameras) in LOADS.items():
        words = [IMITATE, "sim-robot", "arm-lift", "--port", "0", "--image-size", size, "--json"]
        with subprocess.Popen(words, stdout=-1, stderr=-1, text=True) as robot:
            try:
                line = next(line for line in robot.stderr if "ws://" in line)
                before = _cpu_seconds(robot.pid)
                stamps = _drive(line[line.index("ws://") :].split()[0].rstrip("."), cameras)
                share = (_cpu_seconds(robot.pid) - before) / SECONDS
            finally:
                robot.terminate()
            slipped = json.loads(robot.communicate()[0])["slipped"]
        gaps = 1000 * np.diff(stamps[topics.POSE])
        yield f"{name}, share of a core", f"{share:.0%}"
        yield f"{name}, gap between states", f"{np.percentile(gaps, 99):.1f} ms (99th percentile)"
        yield f"{name}, time lost in {SECONDS} s", f"{slipped:.2f} s"
        if cameras:
            rate = 1 / np.diff(stamps[topics.image(cameras[0])]).mean()
            yield f"{name}, frames a second", f"{rate:.1f}"


def _drive(url: str, cameras: tuple[str, ...]) -> dict[str, list[float]]:
    """The stamps on each topic, while the hand sways to targets at 20 Hz."""
    types = STATE | {topics.image(camera): messages.IMAGE for camera in cameras}
    stamps = {topic: [] for topic in types}
    with closing(connect(url)) as ros:
        for topic, type in types.items():
            ros.subscribe(topic, type, lambda m, to=stamps[topic]: to.append(messages.read_time(m)))
        ros.advertise(topics.POSE_TARGET, messages.POSE)
        for step in range(20 * SECONDS):
            pose = [0.5, 0.1 * np.sin(step / 10), 0.38, 0, 1, 0, 0]
            ros.publish(topics.POSE_TARGET, messages.pose(messages.header(0, "world"), pose))
            time.sleep(0.05)
    return stamps


def _cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


PARTS = (punctuality,)
