import numpy as np
import pytest

from imitate.core.spec import ActionGroup, Quaternion


def test_the_spec_says_what_is_sensed_and_what_the_action_means(make):
    spec = make("arm-lift").spec
    sources = {name: feature.source for name, feature in spec.observations.items()}
    assert sources == {
        **dict.fromkeys(["joint_positions", "ee_pose", "gripper", "force", "torque"], "sensed"),
        **dict.fromkeys(["cube_pose", "cube_from_gripper"], "simulator"),
    }
    assert spec.observations["ee_pose"].quaternions == (Quaternion(3, "wxyz"),)
    assert spec.observations["cube_from_gripper"].angles == (3,)
    assert spec.action.names == ("x", "y", "z", "rx", "ry", "rz", "gripper")
    assert spec.groups == (
        ActionGroup("arm", 0, 6, "delta", "cartesian", frame="world"),
        ActionGroup("gripper", 6, 7, "absolute", "gripper", opens="high"),
    )


def test_a_step_lasts_as_long_as_the_rate_says(drive):
    arm = drive("arm-lift")
    arm.hold(20)
    assert (arm.env.spec.rate, arm.now.times[0]) == (20, pytest.approx(1))


def test_the_wrist_feels_a_push_in_the_worlds_axes_but_not_the_hands_weight(drive):
    arm = drive("arm-reach")
    arm.hold(6, rx=1, rz=1)
    arm.hold(15)
    assert np.concatenate([arm["force"], arm["torque"]]) == pytest.approx(np.zeros(6), abs=1e-3)

    hand, push = arm.env.rules.batch.body("arm/hand"), np.array([3.0, -2.0, 5.0])
    centre = hand.xipos
    hand.xfrc_applied[0, :3] = push
    arm.hold(15)
    assert arm["force"] == pytest.approx(push, abs=1e-3)
    assert arm["torque"] == pytest.approx(np.cross(centre[0] - arm["ee_pose"][:3], push), abs=1e-3)


def test_the_pose_has_no_jumps_as_the_gripper_turns(drive):
    arm, poses = drive("arm-reach"), []
    for direction in [1] * 20 + [-1] * 40:
        arm.hold(1, rz=direction)
        poses.append(arm["ee_pose"])
    assert np.abs(np.diff(poses, axis=0)).max() < 0.1


def test_an_objects_offset_leads_the_gripper_to_it(drive):
    arm = drive("arm-lift")
    x, y, _, yaw = arm["cube_from_gripper"]
    arm.hold(20, x=x / 0.4, y=y / 0.4, rz=yaw / 2)
    arm.hold(8)
    assert abs(yaw) > 0.1
    assert arm["ee_pose"][:2] == pytest.approx(arm["cube_pose"][:2], abs=1e-3)
    assert arm["cube_from_gripper"][3] == pytest.approx(0, abs=0.01)
