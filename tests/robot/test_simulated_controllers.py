import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

from imitate.core import seeds
from imitate.envs.catalogue import find_task
from imitate.robot import messages
from imitate.robot.simulated import topics
from tests.robot.stepped import WORLD, stepped  # noqa: F401

# ruff: noqa: F811
ONE = np.array([0])
JOINTS = [f"joint{number}" for number in range(1, 8)]
TICKS_A_STEP = 5


def moved(pose, action):
    turned = Rotation.from_rotvec(0.1 * action[3:6]) * Rotation.from_quat(
        pose[3:], scalar_first=True
    )
    return np.append(pose[:3] + 0.02 * action[:3], turned.as_quat(scalar_first=True))


def twist(values, frame="world"):
    return messages.twist(messages.header(0, frame), values)


def trajectory(points, speeds=None, names=JOINTS):
    message = messages.joint_trajectory(names, points)
    for point, speed in zip(message["points"], speeds or (), strict=False):
        point["velocities"] = list(speed)
    return message


@pytest.mark.parametrize("controller", ["pose", "twist"])
def test_a_stream_of_commands_moves_the_arm_as_the_simulation_does(stepped, controller):
    robot, env = stepped(), find_task("arm-lift").make(1)
    env.reset(ONE, [next(seeds.starts(seeds.Purpose.EVALUATION, 0))])
    target = robot["ee_pose"]
    for action in np.random.default_rng(0).uniform(-0.5, 0.5, (10, 7)).repeat(3, axis=0):
        expected = env.step(ONE, action[None]).after.observations
        if controller == "pose":
            robot.aim(target := moved(target, action))
        else:
            robot.send(topics.TWIST, twist(action[:6] * np.repeat([0.4, 2], 3)))
        robot.send(topics.GRIPPER_TARGET, messages.float_array((action[6] + 1) / 2))
        robot.run(TICKS_A_STEP)
        for name in ("ee_pose", "gripper"):
            np.testing.assert_allclose(robot[name], expected[name][0], atol=2e-4)


def test_a_jittery_stream_of_targets_gives_a_steady_speed(stepped):
    robot, places = stepped(), []
    target = robot["ee_pose"]
    for gap in np.diff([0, 2, 0, 1, 0, 2, 1, 0, 2, 0, 0, 2, 1, 2]) + TICKS_A_STEP:
        robot.aim(target := moved(target, np.eye(7)[1] / 2))
        places.extend(robot.run(gap)["ee_pose"][:, 1])
    np.testing.assert_allclose(np.diff(places)[30:] / 0.01, 0.2, rtol=0.03)


def test_a_far_pose_is_reached_at_a_bounded_speed(stepped):
    robot = stepped()
    attitude = Rotation.from_euler("xz", (170, 40), degrees=True).as_quat(scalar_first=True)
    goal = np.append([0.4, 0.35, 0.15], attitude)
    robot.aim(goal * np.repeat([1, -2], [3, 4]))  # Any multiple of a quaternion is the same turn.
    poses = robot.run(120)["ee_pose"]
    np.testing.assert_allclose(poses[-1], goal, atol=1e-4)
    assert 0.5 < np.linalg.norm(np.diff(poses[:, :3], axis=0), axis=1).max() / 0.01 < 1.25


@pytest.mark.parametrize(("timeout", "travel"), [(None, 0.2), (0.2, 0.02)])
def test_a_twist_holds_for_ever_unless_it_times_out(stepped, timeout, travel):
    robot = stepped(twist_timeout=timeout)
    robot.send(topics.TWIST, twist([0, 0.1, 0, 0, 0, 0]))
    assert robot.run(200)["ee_pose"][-1, 1] == pytest.approx(travel, abs=0.002)


def test_the_controller_that_spoke_last_drives_and_stops_the_arm_within_100_ms(stepped):
    robot = stepped()
    robot.send(topics.TWIST, twist([0, 0.3, 0, 0, 0, 0]))
    robot.run(33)
    robot.send(topics.JOINT_TARGETS, messages.float_array(held := robot["joint_positions"]))
    after = robot.run(50)
    assert after["ee_pose"][:, 1].argmax() < 10
    np.testing.assert_allclose(after["joint_positions"][-1], held, atol=1e-4)


def test_joint_targets_respect_the_joints_ranges_and_speeds(stepped):
    robot = stepped()
    robot.send(
        topics.JOINT_TARGETS, messages.float_array(robot["joint_positions"] + 9 * np.eye(7)[0])
    )
    first = robot.run(200)["joint_positions"][:, 0]
    assert first[99] - first[49] == pytest.approx(2.175 / 2, rel=0.01)
    assert first[-1] == pytest.approx(2.8973, abs=1e-3)


@pytest.mark.parametrize("is_cubic", [False, True])
def test_a_trajectory_is_interpolated_whatever_the_order_of_its_joints(stepped, is_cubic):
    robot = stepped()
    times, turns, slopes = [0, 0.8, 2.0], [0, 0.5, 0.2], [0, 0.4, 0]
    home, first = robot["joint_positions"][::-1], np.eye(7)[-1]
    points = [(time, home + turn * first) for time, turn in zip(times[1:], turns[1:], strict=True)]
    speeds = [slope * first for slope in slopes[1:]] if is_cubic else None
    robot.send(topics.TRAJECTORY, trajectory(points, speeds, JOINTS[::-1]))
    now = np.minimum(np.arange(1, 251) / 100, 2)
    spline = CubicHermiteSpline(times, turns, slopes)
    expected = spline(now) if is_cubic else np.interp(now, times, turns)
    np.testing.assert_allclose(robot.run(250)["joint_positions"][:, 0], expected, atol=0.015)


TURNED = [1, -0.15, 0, -2.1, 0, 1.95, 0.8]
ASIDE = [0.5, 0.2, 0.3, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("topic", "message", "reason"),
    [
        (topics.POSE_TARGET, messages.pose(messages.header(0, "tool0"), ASIDE), "'tool0'"),
        (topics.POSE_TARGET, messages.pose(WORLD, [np.nan, *ASIDE[1:]]), "NaN"),
        (topics.POSE_TARGET, messages.pose(WORLD, [*ASIDE[:3], 0, 0, 0, 0]), "quaternion"),
        (topics.POSE_TARGET, {"header": WORLD}, "lacks the field 'pose'"),
        (topics.TWIST, twist([1e300, 0, 0, 0, 0, 0]), "huge"),
        (topics.TWIST, twist([0.1, 0, 0, 0, 0, 0], "tool0"), "'tool0'"),
        (topics.JOINT_TARGETS, messages.float_array(TURNED[:6]), "6 numbers where 7"),
        (topics.GRIPPER_TARGET, {"data": "shut"}, "shut"),
        (topics.TRAJECTORY, trajectory([(1, TURNED[:6])], names=JOINTS[:6]), "name each"),
        (topics.TRAJECTORY, trajectory([]), "no points"),
        (topics.TRAJECTORY, trajectory([(1, TURNED), (1, TURNED)]), "times"),
        (topics.TRAJECTORY, trajectory([(1, TURNED)], [np.ones(7)]), "must be zero"),
    ],
)
def test_a_bad_command_is_logged_once_and_ignored(stepped, caplog, topic, message, reason):
    robot = stepped()
    robot.send(topic, message)
    robot.send(topic, message)
    after = robot.run(10)
    assert np.abs(after["joint_speeds"]).max() < 1e-4
    assert after["gripper"].min() > 0.999
    (note,) = caplog.messages
    assert topic in note
    assert reason in note


def test_a_gripper_goal_is_answered_when_it_ends_or_is_replaced(stepped):
    robot, answers = stepped(), []
    for position in (0.0, 0.5):
        robot.robot.take_gripper_goal(messages.gripper_goal(position), lambda *a: answers.append(a))
        robot.run(2)
    assert [is_complete for _, is_complete in answers] == [False]
    robot.run(30)
    result, is_complete = answers[1]
    assert is_complete
    assert result["reached_goal"]
    assert result["position"] == pytest.approx(0.5, abs=0.05)


def test_a_gripper_goal_stalls_on_the_cube(stepped):
    robot, answers = stepped(), []
    for height in (0.1, 0.02):
        robot.aim([*robot["cube_pose"][:2], height, 0, 1, 0, 0])
        robot.run(60)
    robot.robot.take_gripper_goal(
        messages.gripper_goal(0), lambda result, _: answers.append(result)
    )
    robot.run(30)
    assert [(each["stalled"], each["reached_goal"]) for each in answers] == [(True, False)]


def press(robot):
    robot.aim([0.3, 0.35, 0.02, 0, 1, 0, 0])
    robot.run(80)
    robot.send(topics.TWIST, twist([0, 0, -0.05, 0, 0, 0]))
    return np.linalg.norm(robot.run(120)["force"], axis=1)


def test_nothing_but_the_client_keeps_the_force_low(stepped):
    robot = stepped()
    assert press(robot)[-20:].min() > 100  # The simulation's leash allows some 50 N.
    assert not robot.world.is_stopped


def test_a_protective_stop_lasts_until_the_next_reset(stepped):
    robot = stepped(protective_force=80)
    forces = press(robot)
    assert 80 < forces.max() < 100
    assert forces[-1] < 40
    assert robot.heard[topics.PROTECTIVE_STOP][-1] == {"data": True}
    robot.aim(ASIDE)
    assert robot.run(30)["ee_pose"][-1, 2] < 0.02
    assert robot.ask("reset") == ["ready"]
    assert robot.heard[topics.PROTECTIVE_STOP][-1] == {"data": False}
    assert robot.run(30)["ee_pose"][-1, 2] < 0.02
    robot.aim(ASIDE)
    np.testing.assert_allclose(robot.run(80)["ee_pose"][-1], ASIDE, atol=1e-3)


def test_a_delayed_command_does_not_outlast_a_protective_stop(stepped):
    robot = stepped(delay=0.1)
    robot.aim(ASIDE)
    robot.robot.soon(robot.world.stop, "a test asks")
    robot.run(1)
    robot.ask("reset")
    assert np.abs(robot.run(30)["joint_speeds"]).max() < 1e-4


def test_a_diverged_simulation_is_a_protective_stop(stepped):
    robot = stepped()
    home = robot["joint_positions"]
    robot.world.env.rules.batch.qvel[:] = np.inf
    np.testing.assert_allclose(robot.run(5)["joint_positions"][-1], home, atol=1e-4)
    assert robot.world.stops == 1
