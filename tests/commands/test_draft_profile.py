import re
import tomllib

import numpy as np
import pytest

import imitate
from imitate.cli.main import main
from imitate.core.errors import InputError
from imitate.robot import connecting, messages
from imitate.robot.blanks import BLANK
from imitate.robot.profile import find_profile
from imitate.robot.senses import Senses
from tests.robot.fakes import MemoryTransport

UR_JOINTS = ["shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3"]
HEADER = messages.header(0, "base")
PICTURE = np.zeros((4, 4, 3), np.uint8)
FILLING = {
    "joint_low": [-3] * 6,
    "joint_high": [3] * 6,
    "workspace_low": [-1, -1, 0],
    "workspace_high": [1, 1, 1],
    "home": [],
    "command": [0, 1],
    "closed": 0,
    "joints": UR_JOINTS,
}


class TalkativeRobot(MemoryTransport):
    """Answers each subscription with that topic's message, if it has one."""

    def __init__(self):
        super().__init__()
        self.sayings = {}

    def add(self, topic, type, message=None):
        self.types[topic], self.sayings[topic] = type, message

    def add_joints(self, topic, names):
        self.add(topic, messages.JOINT_STATE, messages.joint_state(HEADER, names, [0] * len(names)))

    def subscribe(self, topic, type, receive):
        super().subscribe(topic, type, receive)
        if self.sayings[topic]:
            receive(self.sayings[topic])


@pytest.fixture
def robot(monkeypatch):
    robot = TalkativeRobot()
    robot.add_joints("/desired/joint_states", UR_JOINTS)
    robot.add_joints("/joint_states", sorted([*UR_JOINTS, "finger_joint"]))
    robot.add("/tcp/pose", messages.POSE, messages.pose(HEADER, [0, 0, 0, 1, 0, 0, 0]))
    robot.add("/marker", messages.POSE, messages.pose(HEADER, [0, 0, 0, 1, 0, 0, 0]))
    robot.add("/ft/wrench", messages.WRENCH, messages.wrench(HEADER, [0] * 6))
    robot.add("/wrist/color/image_raw", messages.IMAGE)
    robot.add(
        "/wrist/color/image_raw/compressed",
        messages.COMPRESSED_IMAGE,
        messages.compressed_image(HEADER, PICTURE),
    )
    robot.add("/unplugged/image_raw", messages.IMAGE)
    robot.add("/forward_velocity_controller/commands", messages.FLOAT_ARRAY)
    robot.add("/forward_position_controller/commands", messages.FLOAT_ARRAY)
    robot.add("/arm/joint_trajectory", messages.JOINT_TRAJECTORY)
    robot.add("/motion/target_frame", messages.POSE)
    robot.add("/servo/delta_twist_cmds", messages.TWIST)
    robot.add("/robotiq/cmd/_action/feedback", "control_msgs/GripperCommand_FeedbackMessage")
    monkeypatch.setattr(connecting, "connect", lambda url: robot)
    return robot


@pytest.fixture
def out(tmp_path):
    return tmp_path / "robot.toml"


def drafted(out, **options):
    result = imitate.draft_profile(out, seconds=0.01, **options)
    return result, tomllib.loads(out.read_text())


def test_a_draft_finds_the_joints_cameras_and_controllers_by_listening_only(robot, out):
    result, keys = drafted(out)
    assert keys["observations"]["joint_positions"]["joints"] == UR_JOINTS
    assert keys["observations"]["gripper"]["joints"] == ["finger_joint"]
    assert result.observations["joint_positions"] == "/joint_states"
    assert result.observations["ee_pose"] == "/tcp/pose"
    assert result.observations["wrist"] == "/wrist/color/image_raw/compressed"
    assert result.controllers == {"arm": "/arm/joint_trajectory", "gripper": "/robotiq/cmd"}
    assert re.search("# Silent:\n# /unplugged/image_raw", out.read_text())
    assert (robot.published, robot.goals, robot.advertised) == ([], [], {})
    assert robot.closed


@pytest.mark.parametrize(
    "controller",
    [
        None,
        "/forward_position_controller/commands",
        "/motion/target_frame",
        "/servo/delta_twist_cmds",
    ],
)
def test_no_limit_is_invented_and_the_draft_works_once_they_are_given(robot, out, controller):
    result, keys = drafted(out, controller=controller)
    assert set(keys["arms"]["arm"]["limits"].values()) == {BLANK}
    with pytest.raises(InputError, match="still a draft") as raised:
        find_profile(out)
    assert all(key in str(raised.value) for key in result.blanks)

    def filled(line):
        return f"{line[1]} = {FILLING.get(line[1], 0.2)}"

    out.write_text(re.sub(rf'(\w+) = "{BLANK}"', filled, out.read_text()))
    Senses(robot, find_profile(out).observations).wait(0)


def test_a_velocity_controller_is_never_taken_for_a_position_controller(robot, out):
    with pytest.raises(InputError, match="unknown controller"):
        drafted(out, controller="/forward_velocity_controller/commands")
    for topic in ("/arm/joint_trajectory", "/forward_position_controller/commands", "/tcp/pose"):
        del robot.types[topic]
    assert drafted(out)[0].controllers["arm"] is None


def test_the_robots_names_stay_text(robot, out):
    odd = '"\\\n[stops.extra]\ntopic = "\x1b\x7f\u2028é'
    robot.add_joints("/joint_states", [f"joint10{odd}", f"joint9{odd}"])
    robot.add("/tcp/pose", messages.POSE, messages.pose(messages.header(0, odd), [0] * 7))
    for topic in (f"/{odd}", "/gripper/image"):
        robot.add(topic, messages.IMAGE, messages.image(HEADER, PICTURE))
    robot.add(f"/quiet{odd}", messages.IMAGE)
    result, keys = drafted(out)
    assert "stops" not in keys
    assert keys["observations"]["joint_positions"]["joints"] == [f"joint9{odd}", f"joint10{odd}"]
    assert keys["observations"]["ee_pose"]["frame"] == odd
    assert f"/{odd}" in result.observations.values()
    assert result.observations["gripper_camera"] == "/gripper/image"


def test_a_robot_with_no_joints_gives_no_file(robot, out):
    robot.sayings = dict.fromkeys(robot.sayings)
    with pytest.raises(InputError, match="/joint_states.* said nothing"):
        drafted(out)
    assert not out.exists()


def test_the_command_lists_the_blanks_and_overwrites_nothing(robot, out, capsys):
    arguments = ["draft-profile", str(out), "--seconds", "0.01"]
    assert main(arguments) == 0
    assert "arms.arm.limits.speed" in capsys.readouterr().out
    out.write_text("mine")
    assert main(arguments) == 2
    assert out.read_text() == "mine"
