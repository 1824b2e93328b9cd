"""The limits as pure logic. What is sent is checked in test_guard.py."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from imitate.robot.driving.governor import BreachError, Governor
from imitate.robot.driving.monitor import Monitor
from imitate.robot.driving.spaces import Poses
from imitate.robot.profile import find_profile
from tests.robot.lockstep import with_arm

HOME = np.array([0.5, 0, 0.4, 0, 1, 0, 0])
JOINTS = np.array([0.0, -0.15, 0.0, -2.1, 0.0, 1.95, 0.8])
DOWN = np.array([0, 0, -1.0, 0, 0, 0])


def governor(name="sim-arm", limits=None, **keys):
    profile = with_arm(find_profile(name), limits, **keys)
    made = Governor(arm := profile.arms["arm"], profile.joints(arm), profile.rate)
    made.restart(HOME if arm.is_cartesian else JOINTS)
    return made


@given(st.integers(0, 1000))
def test_steps_between_poses_are_scipys_rotations_in_the_base_frame(seed):
    random = np.random.default_rng(seed)
    first, second = (Rotation.random(rng=random) for _ in range(2))
    start, end = (
        np.r_[random.normal(size=3), r.as_quat(scalar_first=True)] for r in (first, second)
    )
    step = Poses().between(start, end)
    np.testing.assert_allclose(step[3:], (second * first.inv()).as_rotvec(), atol=1e-9)
    np.testing.assert_allclose(Poses().between(Poses().moved(start, step), end), 0, atol=1e-9)


def test_deltas_move_the_target_and_an_arm_that_trails_by_a_step_is_not_held_back():
    arm, trailing = governor(), HOME
    for step in range(5):
        measured, trailing = trailing, arm.target
        np.testing.assert_array_equal(arm.obey(DOWN, measured, step / 20), DOWN)
    assert arm.target[2] == pytest.approx(0.3)


def test_the_leash_keeps_the_target_near_a_blocked_arm():
    arm = governor()
    for step in range(30):
        arm.obey(DOWN, HOME, step / 20)
    assert HOME[2] - arm.target[2] == pytest.approx(0.01, abs=1e-4)


def test_without_a_leash_a_blocked_arm_is_a_tracking_error():
    arm = governor(leash=None)
    for step in range(6):
        arm.obey(DOWN, HOME, step / 20)
    with pytest.raises(BreachError, match="along z, where the limit 'tracking_error' is 0.06"):
        arm.require_tracking(HOME, 0.3)


def test_a_slow_twist_into_an_obstacle_adds_up_but_a_drift_does_not():
    drifting, blocked = (governor(controller="twist", leash=None, timeout=0.2) for _ in range(2))
    place = HOME
    for step in range(300):
        blocked.obey(DOWN / 20, HOME, step / 20)
        drifting.obey(DOWN / 20, place, step / 20)
        place = Poses().moved(place, 0.7 * drifting.step)
    drifting.require_tracking(place, 15)
    with pytest.raises(BreachError, match="tracking_error"):
        blocked.require_tracking(HOME, 15)


def test_an_arm_that_rests_from_full_speed_still_has_its_lag_to_catch_up():
    arm, targets = governor(leash=None, lag=0.3), []
    for step in range(10):
        arm.obey(DOWN, arm.target, step / 20)
        targets.append(arm.target)
    arm.rest()
    arm.require_tracking(targets[-5], 0.5)
    with pytest.raises(BreachError, match="tracking_error"):
        arm.require_tracking(targets[-5], 1)


def test_the_target_brakes_to_rest_exactly_at_the_edge_of_the_workspace():
    arm = governor(limits={"acceleration": (0.5, 5.0)})
    executed = [arm.obey(DOWN, arm.target, step / 20)[2] for step in range(60)]
    assert arm.target[2] == pytest.approx(0.015)
    assert (min(executed), executed[-1]) == pytest.approx((-1, 0))


def test_an_absolute_target_is_reached_without_overshoot():
    arm, goal = governor("sim-arm-joints", {"acceleration": 2.0}), JOINTS + 0.5
    path = [arm.obey(goal, arm.target, step / 20)[0] for step in range(30)]
    assert max(path) == path[-1] == pytest.approx(0.5)


def test_after_a_pause_the_arm_accelerates_from_rest():
    arm = governor(limits={"acceleration": (0.8, 5.0)})
    for step in range(10):
        arm.obey(DOWN, arm.target, step / 20)
    assert arm.obey(DOWN, arm.target, 2)[2] == pytest.approx(-0.1)


def test_joint_positions_in_degrees_are_a_jump():
    with pytest.raises(BreachError, match="along joint2 at once, where the limit 'jump'"):
        governor("sim-arm-joints").obey(np.degrees(JOINTS), JOINTS, 0)


def monitor():
    profile = find_profile("sim-arm")
    made = Monitor(arm := profile.arms["arm"], profile.joints(arm))
    rest = {"joint_positions": JOINTS, "ee_pose": HOME, "force": [0] * 3, "torque": [0] * 3}
    return lambda now, **seen: made.require_sound(rest | seen, now)


def test_a_hand_outside_the_workspace_is_a_breach():
    with pytest.raises(BreachError, match="workspace: y is 0.500, not between -0.45 and 0.45"):
        monitor()(0, ee_pose=HOME + np.eye(7)[1] / 2)


def test_fast_joints_are_a_breach_but_a_gap_in_their_messages_is_not():
    check = monitor()
    for now in np.arange(0, 1, 0.005):
        heard = 0.3 if 0.3 < now < 0.54 else now
        check(now, joint_positions=JOINTS + np.eye(7)[0] * 2 * heard)
    with pytest.raises(BreachError, match="in joint1, where the limit 'joint_speed'"):
        check(1.05, joint_positions=JOINTS + np.eye(7)[0] * 2.6)
