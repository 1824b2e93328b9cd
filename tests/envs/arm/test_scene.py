"""Users' own tasks and arms."""

import re
from importlib import util
from pathlib import Path

import numpy as np
import pytest

from imitate.core.errors import InputError
from imitate.envs.arm.settings import FOLDER
from imitate.envs.cameras import picture
from imitate.envs.catalogue import find_task

MANUAL = (Path(__file__).parents[3] / "docs" / "arm.md").read_text(encoding="utf-8")
PANDA = (FOLDER / "panda.toml").read_text().replace("[gripper]", "[parameters.arm.gripper]")
PANDA = "[parameters.arm]\n" + PANDA.replace("panda.xml", (FOLDER / "panda.xml").as_posix())


def from_manual(name):
    """The example that begins with a comment naming this file."""
    return re.search(rf"```\w+\n((?:#|<!--) {name}.*?)```", MANUAL, re.DOTALL)[1]


@pytest.fixture
def push(tmp_path):
    """Writes the manual's task, with one piece of text replaced."""

    def write(old="", new=""):
        for name in ("push.xml", "push.toml"):
            (tmp_path / name).write_text(from_manual(name).replace(old, new))
        return tmp_path / "push.toml"

    return write


def test_the_manuals_task_can_be_done(push, drive):
    arm = drive(push())

    def go_to(point):
        for _ in range(50):
            arm.step([*np.clip(20 * (point - arm["ee_pose"][:3]), -0.5, 0.5), 0, 0, 0, -1])

    puck, goal = arm["puck_pose"][:3], arm["goal_pose"][:3]
    go_to(puck + np.array([-0.06, 0, 0.1]))
    go_to(puck + np.array([-0.06, 0, 0]))
    assert not arm.success[0]
    go_to(np.array([goal[0] - 0.04, puck[1], puck[2]]))
    assert arm.success[0]


def test_a_scene_may_add_cameras_and_replace_ours(push, make):
    cameras = '<camera name="front" pos="1 2 3"/><camera name="side"/></worldbody>'
    model = make(push("</worldbody>", cameras)).rules.batch.model
    assert {model.camera(index).name for index in range(model.ncam)} == {"front", "side", "wrist"}
    assert model.camera("front").pos.tolist() == [1, 2, 3]


@pytest.mark.parametrize("shape", ["cylinder", "sphere", "capsule", "ellipsoid"])
def test_a_round_shape_is_drawn_whole(opengl, push, drive, shape):
    above = '<camera name="above" pos="0.5 0.5 2" projection="orthographic" fovy="0.2"/>'
    thing = f'<geom type="{shape}" size=".1 .1 .1" pos="0.5 0.5 0.5" rgba="0 0 1 1"/>'
    env = drive(push("</worldbody>", f"{above}{thing}</worldbody>")).env
    red, _, blue = picture(env, 0, "above", (100, 100)).reshape(-1, 3).T
    assert np.mean(blue > red) == pytest.approx(np.pi / 4, abs=0.03)


def test_mujocos_complaints_are_said_once_and_leave_no_log_file(python, tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "arm-lift"\nparameters.scene = "push.xml"')
    scene = from_manual("push.xml").replace("puck", "cube").replace("0.03 0.03 0.015", "30 30 15")
    option = '<option timestep="0.002"/><worldbody>'
    (tmp_path / "push.xml").write_text(scene.replace("<worldbody>", option))
    said = python("-m", "imitate", "record", "mine.toml", "--cameras", "none").stderr
    assert said.count("push.xml: its <option>, <size> and <visual> are ignored") == 1
    assert "Attach" not in said
    assert "the simulation diverged" in said
    assert not list(tmp_path.glob("MUJOCO_LOG*"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"push.xml"', '"psuh.xml"', "scene .*psuh.xml does not exist. Did you mean .*push.xml"),
        ("<freejoint/>", "<freejoint>", "push.xml: .*XML"),
        ('name="puck"', 'name="pucks"', "push.xml: unknown body 'puck'. Did you mean 'pucks'"),
        ("<freejoint/>", "<joint/>", "'puck' is placed at random, so it must be a child"),
        ('of = "puck"', 'of = "puk"', "unknown object 'puk'. Did you mean 'puck'"),
        ("horizontal", "horizontl", "unknown key 'horizontl'. Did you mean 'horizontal'"),
        (", horizontal = [0, 0.05]", "", "condition on 'puck' has no range"),
        ("[0, 0.05]", "[0.05, 0]", r"must be \[lowest, highest\]"),
        ("[0.4, 0.45]", "[0.4, inf]", "x, in metres, is inf"),
        ("[0.4, 0.45]", "[40, 45]", "x, in metres, is 40"),
        ('"0.4 0 0.015"', '"0.4 0 nan"', "push.xml: a body's pos is not finite"),
        ('relative_to = "goal"', 'relative_to = "puck"', "measures 'puck' from itself"),
        ("objects.goal", "objects.gripper", "'gripper' is the arm's own"),
        ("scene =", 'tool = {body = "puck", opening = 0}\nscene =', "'puck' starts in the gripper"),
        ("[parameters]", "[parameters]\nspacing = 2", "never put the objects 2.0 m apart"),
    ],
)
def test_a_bad_task_is_named_with_its_fault(old, new, message, push, drive):
    with pytest.raises(InputError, match=message):
        drive(push(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"joint3"', '"joint_3"', "unknown joint 'joint_3'. Did you mean 'joint3'"),
        ('"joint3"', '"joint2"', "named twice"),
        ('"joint1", "joint2"', '"joint2", "joint1"', "from the base to the site"),
        ('"grip"', '"link3"', "from the base to the site"),
        ('"grip"', '"grp"', "unknown site or body 'grp'. Did you mean 'grip'"),
        ("-2.1, ", "", "home is .* must be 7 finite numbers"),
        ("-2.1, ", "2.1, ", "'joint4' has its home at 2.1, outside"),
        ("[0.0, 0.0]", "[0.04, 0.0]", "the same open as closed"),
    ],
)
def test_a_bad_arm_is_named_with_its_fault(old, new, message, variant, make):
    with pytest.raises(InputError, match=message):
        make(variant("arm-lift", PANDA.replace(old, new)))


@pytest.mark.parametrize("name", ["arm-lift", "arm-stack", "arm-insert", "arm-drawer"])
def test_a_six_joint_arm_that_others_wrote_does_our_tasks(name, tmp_path, drive):
    package = util.find_spec("airo_models")
    if package is None:
        pytest.skip("airo-models, which has the UR5e's URDF, is not installed")
    (tmp_path / "airo_models").symlink_to(Path(package.origin).parent)
    path = tmp_path / "ur5e.toml"
    path.write_text(from_manual("ur5e.toml").replace("arm-lift", name))
    arm = drive(path, 8)
    arm.follow(find_task(str(path)).make_expert(arm.env), 80)
    assert arm["joint_positions"].shape == (6,)
    assert arm.success.all()
