import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import imitate
from imitate.cli.main import main
from imitate.core.actor import Reflex
from imitate.core.spec import Feature, Spec
from imitate.robot import checking, messages
from imitate.robot.checking import Check
from imitate.robot.mapping import Mapped
from imitate.robot.meaning import action_of
from imitate.robot.profile import find_profile
from imitate.robot.simulated.rehearsal import rehearsal
from tests.robot.fakes import MemoryTransport

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
HOME = [0.0, -1.57, 1.57, 0.75, 0.0]
ARM = "/follower/arm_trajectory_controller/joint_trajectory"
STATES = "/follower/joint_states"
PATIENT = "max_age = 60"


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(checking, "LISTENING", 0.05)


class StillRobot(MemoryTransport):
    """An SO-101 with a camera, which answers each subscription with one message."""

    def __init__(self):
        super().__init__(
            {
                ARM: messages.JOINT_TRAJECTORY,
                STATES: messages.JOINT_STATE,
                "/camera": messages.IMAGE,
                "/halted": messages.BOOL,
            }
        )
        self.sayings = {"/camera": messages.image(messages.header(0), np.zeros((24, 32, 3), "u1"))}
        self.stand(HOME)

    def stand(self, joints, stamp=0):
        names = [*JOINTS, "gripper"]
        self.sayings[STATES] = messages.joint_state(messages.header(stamp), names, [*joints, 1.5])

    def subscribe(self, topic, type, receive):
        if topic in self.sayings:
            receive(self.sayings[topic])


@pytest.fixture
def robot(monkeypatch):
    robot = StillRobot()
    monkeypatch.setattr(checking, "connect", lambda url: robot)
    monkeypatch.setattr(checking, "HEARING", 0.05)
    return robot


@pytest.fixture
def check(robot, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(
        f"""extends = "so101"
        stops.halted.topic = "/halted"
        [observations]
        joint_positions.{PATIENT}
        gripper.{PATIENT}
        eye = {{ topic = "/camera", type = "sensor_msgs/Image", {PATIENT} }}
        """
    )
    profile = find_profile(path)
    fitting = Spec({"eye": Feature("image", (8, 8, 3), "uint8")}, *action_of(profile), profile.rate)

    def run(act=lambda _: np.array([[*HOME, 1]]), statement=None, **changes):
        needed = replace(fitting, **changes)
        found = Check(profile, needed, statement)
        found.run("", lambda offered: Mapped(Reflex("test", act), needed, offered, statement))
        assert (robot.published, robot.goals, robot.advertised) == ([], [], {})
        assert robot.closed
        return found

    return run


def test_actions_are_shown_through_the_mapping_and_the_limits(check):
    found = check(lambda _: np.array([[0.3, *HOME[1:], -1]]))
    assert found.problems == []
    # From rest at 5 rad/s² and 30 Hz, the steps are 1, 2 and 3 times 5/900.
    assert_allclose([step.allowed[0] for step in found.steps], np.array([1, 3, 6]) * 5 / 900)
    first = found.steps[0]
    assert first.proposed[0] == 0.3
    assert first.commands[ARM]["points"][0]["positions"] == first.allowed[:5]
    assert first.commands["/follower/gripper_controller/gripper_cmd"]["command"]["position"] == [
        -0.16
    ]
    assert found.hearings[-1].note == "32×24, cropped to 24×24, shrunk to 8×8"


def test_every_problem_is_reported_at_once(robot, check):
    del robot.types[ARM]
    robot.stand([2.5, *HOME[1:]])
    needed = {
        "eye": Feature("image", (8, 8, 1), "uint8"),
        "gripper": Feature("vector", (2,), "float64"),
        "wrist": Feature("image", (8, 8, 3), "uint8"),
    }
    found = check(observations=needed, rate=10, statement="x")
    causes = [
        "unknown action 'x'",
        "30 Hz, not 10 Hz",
        "needs the observation 'wrist'",
        f"{ARM}, is not among the robot's topics",
        "'gripper' has shape [1], not [2]",
        "'eye' has shape [8, 8, 3], not [8, 8, 1]",
        "outside its joint limits: shoulder_pan is 2.500",
    ]
    for cause, problem in zip(causes, found.problems, strict=True):
        assert cause in problem
    assert found.steps == []


def test_a_signalled_stop_is_found_even_when_a_camera_is_silent(robot, check):
    del robot.sayings["/camera"]
    robot.sayings["/halted"] = {"data": True}
    silent, stopped = check().problems
    assert "/camera is silent" in silent
    assert "'halted' was signalled" in stopped


def test_a_jump_is_a_problem_only_from_home(robot, check):
    (problem,) = check(lambda _: np.array([[1, *HOME[1:], 1]])).problems
    assert "'jump'" in problem
    robot.stand([1, *HOME[1:]])
    found = check()
    assert found.problems == []
    assert "goes home first" in found.notes[-1]


@pytest.mark.parametrize(
    ("act", "cause"),
    [(lambda _: np.full((1, 6), np.nan), "not finite"), (lambda _: 1 / 0, "ZeroDivisionError")],
)
def test_a_broken_policy_is_a_problem(check, act, cause):
    (problem,) = check(act).problems
    assert cause in problem


def test_a_fault_that_passes_is_still_a_problem(check, monkeypatch):
    faults = iter([None, None, "'eye' has fallen silent"])
    monkeypatch.setattr(checking.Senses, "fault", lambda _: next(faults, None))
    assert check().problems == ["for a moment, 'eye' has fallen silent."]


def test_clocks_that_disagree_are_only_a_note(robot, check):
    robot.stand(HOME, stamp=5)
    found = check()
    assert found.problems == []
    assert any("behind this computer's clock" in note for note in found.notes)


def test_against_the_simulated_robot_nothing_is_sent(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    patient = tmp_path / "patient.toml"
    names = ("joint_positions", "ee_pose", "gripper", "force", "torque")
    scene = {name: f'topic = "/scene/{name}"' for name in ("cube_pose", "cube_from_gripper")}
    patient.write_text(
        'extends = "sim-arm"\n[observations]\n'
        + "".join(f"{name}.{PATIENT}\n" for name in names)
        + "".join(
            f'{name} = {{ {topic}, type = "{messages.FLOAT_ARRAY}", {PATIENT} }}\n'
            for name, topic in scene.items()
        )
    )
    with rehearsal("arm-lift") as robot:
        command = ["deploy", "expert", "--task", "arm-lift", "--url", robot.url, "--check"]
        assert main([*command, "--robot", str(patient), "--json"]) == 0
        result = json.loads(capsys.readouterr().out)
        assert main([*command, "--robot", str(patient), "--actions", "x"]) == 2
        text = capsys.readouterr().out
        assert robot.commands() == []
    assert {heard["name"]: heard["shape"] for heard in result["observations"]} == result["needed"]
    assert "/cartesian_motion_controller/target_frame" in result["actions"][0]["commands"]
    assert "1 problem:" in text
    assert "/scene/cube_pose" in text
    assert list(tmp_path.iterdir()) == [patient]

    off = imitate.deploy("expert", task="arm-lift", robot="so101", url="robot", check=True)
    assert "needs the observation 'ee_pose'" in " ".join(off.problems)
    assert "ws://" in off.problems[-1]
