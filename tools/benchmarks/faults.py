"""Faults staged against the simulated robot, and what it saw. tests/robot/test_faults.py asserts on
the same scenarios that the `safety` benchmark times."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import tomli_w

from imitate.commands.live_player import find_live_player
from imitate.commands.robot_session import robot_session
from imitate.core.actor import Decision, Reflex
from imitate.core.env import Start
from imitate.core.rollout import rollout
from imitate.robot.profile import find_profile
from imitate.robot.simulated import topics
from imitate.robot.simulated.rehearsal import Rehearsal, rehearsal

ARM_TOPICS = (topics.POSE_TARGET, topics.TWIST, topics.JOINT_TARGETS, topics.TRAJECTORY)
MAX_AGE = 1.0
"""Of the one observation that is made stale. The others are lenient, for a busy machine's sake."""
PATIENCE = 1.5
STILL = 0.02
"""Radians a second."""
TWIST = {
    "remove": ["leash"],
    "controller": "twist",
    "topic": topics.TWIST,
    "timeout": 0.2,
}
PEG_FORCE, TOUCH = 40.0, 10.0
ABOVE_THE_HOLE = (0.509612, 0, 0.105, 0, 1, 0, 0)


class Swinger:
    """Swings the hand from side to side, at 8 cm/s, with the gripper closed."""

    def __init__(self) -> None:
        self.steps = 0
        self.instead: Callable[[], object] | None = None
        """Once set, this gives the actions."""
        self.misbehaved = np.inf

    def reset(self, worlds, seeds) -> None:
        pass

    def decide(self, worlds, observations) -> Decision:
        self.steps += 1
        if self.instead:
            self.misbehaved = min(self.misbehaved, time.monotonic())
            return Decision(np.array([self.instead()], float), "swinger")
        sideways = 0.2 if (self.steps + 20) // 40 % 2 == 0 else -0.2
        return Decision(np.array([[0, sideways, 0, 0, 0, 0, -1]]), "swinger")


Staging = Callable[[Rehearsal, Swinger], Callable[[], float] | float]
"""Returns the time at which the fault is detectable, or a way to tell it afterwards."""


@dataclass(frozen=True)
class Fault:
    stage: Staging
    reason: str
    """Part of what the run must give as its reason."""
    arm: dict = field(default_factory=dict)
    """Keys of the profile's arm."""
    stale: str | None = None
    settings: dict = field(default_factory=dict)
    """Of the profile itself."""


@dataclass(frozen=True)
class Witnessed:
    reason: str | None
    hold_ms: float | None
    """From the fault's being detectable to the arrival of the last command. None if none came."""
    still_ms: float
    """To the last time that any joint moved."""
    speed_before: float
    speed_after: float
    """Of the fastest joint, from 0.3 s of the robot's own time after the run ended."""
    late_commands: int
    """Those that came in that time."""
    opening: float


def _acting(instead: Callable[[], object], after: float = 0) -> Staging:
    def stage(robot, actor):
        actor.instead = instead
        return lambda: actor.misbehaved + after

    return stage


def _altering(topic: str, change: Callable[[dict], dict]) -> Staging:
    return lambda robot, actor: robot.alter(topic, change)


def _signalling(number: int) -> Staging:
    def stage(robot, actor):
        sent = time.monotonic()
        os.kill(os.getpid(), number)
        return sent

    return stage


def _losing_the_link(robot, actor):
    lost = robot.drop_link()
    time.sleep(0.1)
    robot.restore_link()
    return lost


def _stalled_then_stopped(robot, actor):
    actor.instead = lambda: time.sleep(1) or [0] * 7
    robot.wait_until(lambda: actor.misbehaved < np.inf)
    return robot.press_stop()


def _with(message: dict, path: str, value: object) -> dict:
    key, _, rest = path.partition(".")
    return message | {key: _with(message[key], rest, value) if rest else value}


def _leaving(observation: str, is_beyond: Callable[[np.ndarray], np.ndarray]) -> Staging:
    """The swing itself takes the arm there."""

    def stage(robot, actor):
        def first() -> float:
            truth = robot.truth()
            return truth["time"][is_beyond(truth[observation]).argmax()]

        return first

    return stage


_PANDA_HIGH = [2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973]
FAULTS = {
    "stop topic": Fault(lambda robot, _: robot.press_stop(), "'stop' was signalled"),
    "stop topic, twists": Fault(lambda robot, _: robot.press_stop(), "'stop' was", TWIST),
    "stop topic, policy stalled": Fault(_stalled_then_stopped, "'stop' was signalled"),
    "protective stop": Fault(lambda robot, _: robot.protective_stop(), "'protective_stop'"),
    "Ctrl-C": Fault(_signalling(signal.SIGINT), "interrupted"),
    "SIGTERM": Fault(_signalling(signal.SIGTERM), "interrupted"),
    "closed terminal": Fault(_signalling(signal.SIGHUP), "interrupted"),
    "Ctrl-Z": Fault(_signalling(signal.SIGTSTP), "interrupted"),
    "exception": Fault(_acting(lambda: 1 / 0), "ZeroDivisionError"),
    "NaN action": Fault(_acting(lambda: [np.nan] * 7), "not finite"),
    # Patience runs from the last command, a period or so before the stall. This errs early.
    "no action": Fault(
        _acting(lambda: time.sleep(PATIENCE + 0.3) or [0] * 7, after=PATIENCE - 0.1),
        "no action came",
        settings={"patience": PATIENCE},
    ),
    "jump": Fault(_acting(lambda: [1] * 7), "'jump'", {"limits": {"jump": [0.015, 0.8]}}),
    "silent joints": Fault(
        lambda robot, _: robot.freeze(topics.JOINT_STATES) + MAX_AGE - 0.01,
        "fallen silent",
        stale="joint_positions",
    ),
    "frozen joints": Fault(
        lambda robot, _: robot.freeze(topics.JOINT_STATES, repeating=True) + MAX_AGE,
        "frozen stamp",
        stale="joint_positions",
    ),
    "NaN observation": Fault(
        _altering(topics.WRENCH, lambda m: _with(m, "wrench.force.x", np.nan)), "not finite"
    ),
    "force": Fault(_altering(topics.WRENCH, lambda m: _with(m, "wrench.force.z", 160)), "'force'"),
    "torque": Fault(
        _altering(topics.WRENCH, lambda m: _with(m, "wrench.torque.z", 16)), "'torque'"
    ),
    "tracking error": Fault(
        _altering(topics.POSE, lambda m: _with(m, "pose.position.z", 0.38187 + 0.021)),
        "'tracking_error'",
        {"remove": ["leash"], "limits": {"tracking_error": [0.02, 0.02, 0.02, 1, 1, 1]}},
    ),
    "joint limit": Fault(
        _leaving("joint_positions", lambda joints: joints[:, 0] > 0.02 + 0.01),
        "outside its joint limits",
        {"limits": {"joint_high": [0.02, *_PANDA_HIGH[1:]]}},
    ),
    "lost link": Fault(_losing_the_link, "link to the robot was lost"),
    "lost link, twists": Fault(_losing_the_link, "link to the robot was lost", TWIST),
}


def profile_file(folder: Path, fault: Fault) -> Path:
    ages = {
        name: MAX_AGE if name == fault.stale else 30 for name in find_profile("sim-arm").watched
    }
    limits = {"joint_speed": 50, "tracking_error": [0.3, 1]} | fault.arm.get("limits", {})
    keys = {
        "extends": "sim-arm",
        "patience": 30,
        "observations": {name: {"max_age": age} for name, age in ages.items()},
        "arms": {"arm": {"home": [], "lag": 1} | fault.arm | {"limits": limits}},
        "episodes": {"remove": ["request", "answer"], "settle": 0, "seconds": 20},
    }
    (path := folder / "robot.toml").write_text(tomli_w.dumps(keys | fault.settings))
    return path


def drive(profile: Path, url: str, actor: object, needed: dict | None = None) -> str | None:
    """One episode, as `deploy` runs it. Returns the reason that it stopped."""
    with robot_session(find_profile(profile), url, needed or {}, yes=True) as session:
        session.confirm("swing")
        with session.moving():
            for _ in rollout(session.robot, session.robot.pilot(actor), [Start(0)]):
                pass
    return session.stop_reason


def witness(fault: Fault, folder: Path) -> Witnessed:
    actor, staged = Swinger(), []
    with rehearsal("arm-reach", twist_timeout=TWIST["timeout"]) as robot:

        def stage() -> None:
            _await_swing(robot)
            staged.append(fault.stage(robot, actor))

        (stager := threading.Thread(target=stage)).start()
        reason = drive(profile_file(folder, fault), robot.url, actor)
        stager.join()
        return _aftermath(robot, reason, staged[0]() if callable(staged[0]) else staged[0])


def witness_kill(arm: dict, folder: Path) -> Witnessed:
    """SIGKILL, to a process of its own."""
    profile = profile_file(folder, Fault(_acting(list), "", arm))
    with (
        rehearsal("arm-reach", twist_timeout=TWIST["timeout"]) as robot,
        _running(profile, robot.url) as process,
    ):
        _await_swing(robot)
        killed = time.monotonic()
        process.kill()
        process.wait()
        return _aftermath(robot, None, killed)


def peg_task(folder: Path) -> Path:
    task = folder / "peg.toml"
    placed = "objects.socket = { x = [0.509612, 0.509612], y = [0.003, 0.003], yaw = [0, 0] }"
    task.write_text(f'extends = "arm-insert"\n[parameters]\nobjects.peg = {{}}\n{placed}\n')
    return task


def witness_peg(folder: Path, speed: float = 0.02) -> tuple[Witnessed, float, float]:
    """A peg comes down at `speed`, in m/s, 3 mm beside its hole. Also the force at its peak and at
    the end."""
    arm = {
        "remove": ["posture"],
        "home": [ABOVE_THE_HOLE],
        "limits": {"force": PEG_FORCE, "stop_at": 0.5},
    }
    actor = Swinger()
    actor.instead = lambda: [0, 0, -speed / 0.4, 0, 0, 0, -1]
    with rehearsal(str(peg_task(folder))) as robot:
        reason = drive(profile_file(folder, Fault(_acting(list), "", arm)), robot.url, actor)
        truth = robot.truth()
        felt = truth["time"][(np.linalg.norm(truth["force"], axis=1) > PEG_FORCE / 2).argmax()]
        seen = _aftermath(robot, reason, felt)
        forces = np.linalg.norm(robot.truth()["force"], axis=1)
    return seen, forces.max(), forces[-1]


def witness_misled_expert(folder: Path, delay: float) -> tuple[str | None, float, float]:
    """The expert of arm-insert, told that the hole is 3 mm from where it is, on `sim-arm` as it is
    shipped. Why the run stopped, the peg's speed as it meets the rim, and the force at its peak."""
    task = str(peg_task(folder))
    player = find_live_player("expert", task)
    expert, error = player.make(), np.eye(7)[1] * 0.003

    def misled(seen):
        told = seen | {"socket_pose": seen["socket_pose"] - error}
        return expert.decide(np.array([0]), told).actions

    with rehearsal(task, delay=delay) as robot:
        actor = Reflex("misled", misled)
        reason = drive(Path("sim-arm"), robot.url, actor, player.spec.observations)
        robot.wait(0.3)
        truth = robot.truth()
    forces, heights = np.linalg.norm(truth["force"], axis=1), truth["ee_pose"][:, 2]
    met = (forces > TOUCH).argmax()
    return reason, (heights[met - 2] - heights[met - 1]) / robot.robot.world.tick, forces.max()


def _await_swing(robot: Rehearsal) -> None:
    robot.wait_until(lambda: robot.now()["ee_pose"][1] > 0.02 and robot.now()["gripper"] < 0.1, 90)


def _aftermath(robot: Rehearsal, reason: str | None, detectable: float) -> Witnessed:
    robot.wait(0.3)
    settled = time.monotonic()
    robot.wait(0.2)
    truth = robot.truth()
    times, speeds = truth["time"], np.abs(truth["joint_speeds"]).max(axis=1)
    commands = robot.commands(*ARM_TOPICS, since=detectable)
    return Witnessed(
        reason,
        hold_ms=1000 * (commands[-1].time - detectable) if commands else None,
        still_ms=1000 * max(0, times[speeds > STILL][-1] - detectable),
        speed_before=speeds[times < detectable].max(),
        speed_after=speeds[times > settled].max(),
        late_commands=len(robot.commands(*ARM_TOPICS, topics.GRIPPER_TARGET, since=settled)),
        opening=float(truth["gripper"][-1, 0]),
    )


@contextmanager
def _running(profile: Path, url: str) -> Iterator[subprocess.Popen]:
    command = [sys.executable, "-m", "tools.benchmarks.faults", profile, url]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2]) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                process.kill()


if __name__ == "__main__":
    drive(Path(sys.argv[1]), sys.argv[2], Swinger())
