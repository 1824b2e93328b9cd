import pytest

from imitate.core.errors import InputError
from imitate.core.spec import Feature
from imitate.robot.meaning import action_of
from imitate.robot.profile import find_profile
from tests.robot.lockstep import TWO_ARMS


@pytest.fixture
def written(tmp_path):
    def read(text):
        (path := tmp_path / "mine.toml").write_text(text)
        return find_profile(path)

    return read


def test_one_line_changes_one_limit_of_a_shipped_profile(written):
    limits = written('extends = "sim-arm"\narms.arm.limits.force = 30').arms["arm"].limits
    assert (limits.force, limits.speed) == (30, (0.4, 2.0))


def test_each_gripper_follows_its_arm_in_the_action_unless_an_order_is_given(written):
    names = action_of(written(TWO_ARMS))[0].names
    assert names == ("left_a", "left_b", "left_grip", "right_a", "right_b", "right_grip")
    order = 'order = ["right", "left", "left_grip", "right_grip"]'
    assert action_of(written(order + TWO_ARMS))[0].names[1:3] == ("right_b", "left_a")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('arms.arm.remove = ["limits"]', "'arms.arm.limits' is missing"),
        ('arms.arm.limits.remove = ["force"]', "the limit 'force'. Give both"),
        ('arms.arm.remove = ["limts"]', "Did you mean 'limits'"),
        ("arms.arm.limits.sped = 1", "Did you mean 'speed'"),
        ("arms.arm.limits.speed = inf", "positive and finite"),
        ("arms.arm.limits.jump = nan", "positive and finite"),
        ("arms.arm.limits.speed = [1, 2, 3]", "'speed' has 3 values. Give 6 or 2"),
        ("arms.arm.limits.workspace_low = [1, 1, 1]", "every low below its high"),
        ("arms.arm.limits.workspace_high = [820, 450, 650]", "in metres, is 820"),
        ("arms.arm.limits.force = 0", "positive and finite"),
        ("arms.arm.limits.acceleration = -1", "positive and finite"),
        ('arms.arm.force = "torque"', "whose field is force"),
        ('arms.arm.controller = "twist"', "would outlive this program"),
        ('arms.arm.controller = "position"', "Add 'joints', in order"),
        ("arms.arm.home = [[0.5, 0, 2, 0, 1, 0, 0]]", "beyond the limits"),
        ("arms.arm.home = [[0.5, 0, 0.3, 0, 0, 0, 0]]", "unit quaternion"),
        ('arms.arm.pose = "pose"', "unknown observation 'pose'"),
        ("observations.joint_positions.scale = 57.3", "just as the robot gives them"),
        ('grippers.gripper.controller = "action"', "Add 'effort'"),
    ],
)
def test_an_unsafe_profile_is_refused_with_the_cure(written, line, message):
    with pytest.raises(InputError, match=message):
        written(f'extends = "sim-arm"\n{line}')


@pytest.mark.parametrize("own", ['"/right/commands"', '"right_joints"', '"right_opening"'])
def test_two_arms_share_neither_a_controller_nor_what_they_go_by(written, own):
    shared = TWO_ARMS.replace(own, own.replace("right", "left"))
    if "joints" in own:
        shared = shared.replace('"right_b", "right_a"', '"left_b", "left_a"')
    with pytest.raises(InputError, match="both have .* Give each its own"):
        written(shared)


def test_a_camera_that_the_profile_lacks_is_named():
    with pytest.raises(InputError, match=r"needs the observation 'side'.*\[observations.side\]"):
        find_profile("sim-arm").sensors({"side": Feature("image", (8, 8, 3), "uint8")})
