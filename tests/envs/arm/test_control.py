import numpy as np
import pytest
from scipy.spatial.transform import Rotation

# From Franka Emika's "Robot and interface specifications" for the Panda.
LOW = np.array([-2.8973, -1.7628, -2.8973, -3.0718, -2.8973, -0.0175, -2.8973])
HIGH = np.array([2.8973, 1.7628, 2.8973, -0.0698, 2.8973, 3.7525, 2.8973])
SPEEDS = np.array([2.175, 2.175, 2.175, 2.175, 2.61, 2.61, 2.61])
AXES = ("x", "y", "z", "rx", "ry", "rz")


def displacement(before, after):
    end, start = (Rotation.from_quat([pose[3:]], scalar_first=True) for pose in (after, before))
    turn = end * start.inv()
    return np.concatenate([after[:3] - before[:3], turn.as_rotvec()[0]])


@pytest.mark.parametrize("axis", range(6))
def test_an_action_moves_its_own_world_axis_by_its_unit(axis, drive):
    arm = drive("arm-reach")
    arm.hold(6, rz=1, rx=0.3)  # So that the gripper's axes are not the world's.
    arm.hold(8)
    before = arm["ee_pose"]
    arm.hold(8, **{AXES[axis]: -0.5})
    arm.hold(8)
    expected = -4 * (0.02 if axis < 3 else 0.1) * np.eye(6)[axis]
    assert displacement(before, arm["ee_pose"]) == pytest.approx(expected, abs=1e-3)


def test_zeros_stop_the_arm_promptly_and_it_never_drifts(drive):
    arm = drive("arm-reach")
    arm.hold(8, y=1, rz=1)
    released = arm["ee_pose"]
    arm.hold(4)
    stopped = arm["ee_pose"]
    arm.hold(8)
    settled = arm["joint_positions"]
    arm.hold(400)
    assert np.linalg.norm(stopped[:3] - released[:3]) < 0.006
    assert np.linalg.norm(stopped[:3] - arm["ee_pose"][:3]) < 0.0005
    assert arm["joint_positions"] == pytest.approx(settled, abs=1e-5)


def test_pushing_into_the_table_does_not_wind_up(drive):
    arm = drive("arm-reach")
    arm.hold(150, z=-1)
    assert 10 < arm["force"][2] < 80
    pressed = arm["ee_pose"][2]
    arm.hold(2, z=1)
    assert arm["ee_pose"][2] > pressed + 0.015


@pytest.mark.parametrize(("axis", "sign"), [("x", 1), ("x", -1), ("y", 1), ("z", 1), ("rz", 1)])
def test_at_the_edge_of_its_reach_the_arm_stops_without_veering_and_comes_back(axis, sign, drive):
    arm, index = drive("arm-reach"), AXES.index(axis)
    home = arm["ee_pose"]
    arm.hold(50, **{axis: sign})
    edge = arm["ee_pose"]
    arm.hold(20, **{axis: sign})
    assert arm["ee_pose"] == pytest.approx(edge, abs=1e-4)
    assert np.abs(np.delete(displacement(home, edge), index)).max() < 0.005
    arm.hold(5, **{axis: -sign})
    assert -sign * displacement(edge, arm["ee_pose"])[index] > 0.04


def test_a_blocked_axis_does_not_hold_back_the_others(drive):
    arm = drive("arm-reach")
    arm.hold(30, x=1)
    edge = arm["ee_pose"]
    arm.hold(5, x=1, rz=1)
    arm.hold(5)
    assert displacement(edge, arm["ee_pose"])[5] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("control", ["cartesian", "joints"])
def test_no_action_commands_a_joint_past_its_range_or_speed(control, drive, variant):
    arm = drive(variant("arm-reach", f'control = "{control}"'), 16)
    random, targets = np.random.default_rng(0), []
    for _ in range(4):
        actions = random.uniform(-4, 4, (16, *arm.env.spec.action.shape))
        for _ in range(30):
            arm.step(actions)
            targets.append(arm.now.states["joint_targets"][:, :7])
    assert (np.array(targets) >= LOW - 1e-6).all()
    assert (np.array(targets) <= HIGH + 1e-6).all()
    assert (np.abs(np.diff(targets, axis=0)) * 20).max(axis=(0, 1)) == pytest.approx(SPEEDS)


def test_joint_targets_give_the_pose_of_the_published_kinematics(drive, variant):
    arm = drive(variant("arm-reach", 'control = "joints"'))
    joints = [0.5, -0.6, -0.4, -1.7, 0.8, 1.2, -0.3]
    for _ in range(25):
        arm.step([*joints, 1])

    # Franka's Denavit-Hartenberg table, in Craig's convention: a, d and alpha in quarter turns.
    table = [(0, 0.333, 0), (0, 0, -1), (0, 0.316, 1), (0.0825, 0, 1), (-0.0825, 0.384, -1)]
    table += [(0, 0, 1), (0.088, 0, 1), (0, 0.107 + 0.1034, 0)]
    position, turned = np.zeros(3), Rotation.identity()
    for (a, d, alpha), theta in zip(table, [*joints, -np.pi / 4], strict=True):
        turned *= Rotation.from_euler("XZ", (alpha * np.pi / 2, theta))
        position += turned.apply((a * np.cos(theta), -a * np.sin(theta), d))
    expected = np.concatenate([position, turned.as_quat(scalar_first=True)])

    assert arm["joint_positions"] == pytest.approx(joints, abs=1e-4)
    assert displacement(expected, arm["ee_pose"]) == pytest.approx(np.zeros(6), abs=1e-4)
    assert arm.env.spec.action.bounds()[0][:7] == pytest.approx(LOW)
    assert arm.env.spec.action.bounds()[1][:7] == pytest.approx(HIGH)


def test_the_gripper_command_is_absolute_and_high_opens(drive):
    arm = drive("arm-reach")
    for command, opening in [(-1, 0), (0.5, 0.75), (1, 1)]:
        arm.hold(12, gripper=command)
        assert arm["gripper"] == pytest.approx([opening], abs=0.005)
