"""`imitate deploy` in real time, against the simulated robot."""

import json
import os
import pty
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import numpy as np
import pytest

import imitate
from imitate.cli.main import main
from imitate.core.spec import conflicts
from imitate.robot import console
from tests.robot.simulated import sim_robot  # noqa: F401
from tools.benchmarks import faults


@pytest.fixture
def robot(sim_robot):  # noqa: F811
    return sim_robot("arm-reach")


@pytest.fixture
def lenient(tmp_path, monkeypatch):
    """sim-arm, for a machine so busy that messages come late."""
    monkeypatch.chdir(tmp_path)
    names = ("joint_positions", "ee_pose", "gripper", "force", "torque")
    lines = ['extends = "sim-arm"', "patience = 30", "arms.arm.home = []", "arms.arm.lag = 0.5"]
    lines += ["arms.arm.limits = { joint_speed = 50, force = 1e4, torque = 1e4 }"]
    lines += [f"observations.{name}.max_age = 30" for name in names]
    lines += ["episodes = { seconds = 1, settle = 0 }"]
    (tmp_path / "lenient.toml").write_text("\n".join(lines))
    return ["--robot", "lenient.toml"]


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deploy")
    imitate.record("arm-reach", folder / "demos", episodes=3, cameras="none")
    path = folder / "reach.safetensors"
    imitate.train(folder / "demos", out=path, updates=20, obs="ee_pose,gripper")
    return str(path)


def test_a_run_is_judged_and_recorded_in_the_terms_of_the_simulation(
    robot, lenient, policy, capsys
):
    arguments = ["deploy", policy, *lenient, "--url", robot.url, "--yes", "--json"]
    assert main([*arguments, "--episodes", "2"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["episodes"], result["stop_reason"]) == (2, None)
    assert result["success_rate"] == np.mean(robot.verdicts)
    assert imitate.data_info("datasets/reach-on-lenient").steps == result["steps"]
    imitate.record("arm-reach", "demos", episodes=1, cameras="none")
    recorded, simulated = (imitate.open_dataset(path).spec for path in (result["dataset"], "demos"))
    assert conflicts(recorded, simulated) == []


def test_a_safety_stop_exits_with_3_and_keeps_the_steps(robot, lenient, policy, capsys):
    def press():
        robot.wait_until(lambda: len(robot.commands(*faults.ARM_TOPICS)) > 5, 90)
        robot.press_stop()

    (presser := threading.Thread(target=press)).start()
    status = main(["deploy", policy, *lenient, "--url", robot.url, "--yes", "--json"])
    presser.join()
    printed = capsys.readouterr()
    result = json.loads(printed.out)
    assert (status, result["partial"], result["success_rate"]) == (3, 1, None)
    assert f"stopped for safety: {result['stop_reason']}" in printed.err
    assert imitate.data_info(result["dataset"]).steps == result["steps"] >= 4


def test_with_no_terminal_and_no_yes_nothing_moves(robot, lenient, policy, capsys, tmp_path):
    assert main(["deploy", policy, *lenient, "--url", robot.url]) == 2
    assert "add --yes" in capsys.readouterr().err
    assert robot.commands() == []
    assert not (tmp_path / "datasets").exists()


class Terminal:
    def __init__(self, process, keyboard):
        self.process, self._keyboard = process, keyboard

    def answer(self, cue, keys):
        shown = ""
        while cue not in shown:
            shown += os.read(self._keyboard, 1).decode(errors="ignore")
        self.type(keys)

    def type(self, keys):
        os.write(self._keyboard, keys.encode())


@contextmanager
def at_a_terminal(*arguments):
    keyboard, line = pty.openpty()
    program = "import fcntl, termios, runpy; fcntl.ioctl(0, termios.TIOCSCTTY, 0); "
    command = [sys.executable, "-c", program + "runpy.run_module('imitate')", *arguments]
    streams = {"stdin": line, "stderr": line, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **streams) as process:
        os.close(line)
        (watchdog := threading.Timer(180, process.kill)).start()
        try:
            yield Terminal(process, keyboard)
        finally:
            watchdog.cancel()
            process.kill()
            os.close(keyboard)


def test_an_operator_confirms_judges_by_key_and_interrupts(robot, lenient, policy, tmp_path):
    (tmp_path / "keys.toml").write_text(
        'extends = "lenient.toml"\nepisodes.remove = ["request", "answer"]'
    )
    arguments = ["deploy", policy, "--robot", "keys.toml", "--url", robot.url, "--episodes", "3"]
    with at_a_terminal(*arguments, "--json") as terminal:
        terminal.answer("[yes/no]", "")
        assert robot.commands() == []
        terminal.type("yes\n")
        terminal.answer("press Enter", "\n")
        terminal.answer("Press s", "s")
        terminal.answer("press Enter", "\x03")
        result = json.loads(terminal.process.communicate()[0])
    assert terminal.process.returncode == 128 + signal.SIGINT
    assert (result["episodes"], result["successes"], result["stop_reason"]) == (1, 1, "interrupted")


def test_a_terminal_that_closes_stops_the_keys_without_an_error_of_its_own(monkeypatch):
    keyboard, line = pty.openpty()
    with os.fdopen(line) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        with console.keys(print) as pressed:
            assert pressed() is None
            os.close(keyboard)
            assert pressed() == "the terminal was closed"
