"""What reaches the controllers, over a transport with no network behind it."""

import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from imitate.core.errors import InputError
from imitate.robot import messages
from imitate.robot.drive_settings import Gripper
from imitate.robot.driving.guard import HaltedError
from imitate.robot.env import Robot
from imitate.robot.profile import Stop, find_profile
from tests.robot.lockstep import TWO_ARMS, Lockstep, TwoArms, with_arm

SIM_ARM = find_profile("sim-arm")
JOINTS = SIM_ARM.joints(SIM_ARM.arms["arm"])
HOME, POSTURE = np.array([0.5, 0, 0.4, 0, 1, 0, 0]), np.array([0, 0, 0, -2.0, 0, 2, 0])
TOPIC, PERIOD = "/arm", 0.05
FORWARD = np.array([1, 1, 0, 1, 1, 0.0])


def profile_for(controller, mode):
    """With bounds so near, and brakes so weak, that a few steps meet every limit."""
    limits = {
        "speed": 0.3,
        "acceleration": 1.5,
        "jump": 5.0,
        "tracking_error": 1.0,
        "joint_speed": 100.0,
        "joint_low": tuple(POSTURE - 0.05),
        "joint_high": tuple(POSTURE + 0.07),
        "workspace_low": tuple(HOME[:3] - 0.05),
        "workspace_high": tuple(HOME[:3] + 0.07),
    }
    keys = {"scale": 0.1 if mode == "delta" else None, "home": (), "timeout": 0.2, "posture": None}
    keys["leash"] = 0.01 if (controller, mode) == ("pose", "delta") else None
    return with_arm(
        SIM_ARM, limits, controller=controller, mode=mode, topic=TOPIC, joints=JOINTS[::-1], **keys
    )


class Obedient(Lockstep):
    """An arm that is at once wherever it is told, and a gripper that is stuck on something."""

    def __init__(self):
        super().__init__()
        self.pose, self.joints, self.places = HOME.copy(), POSTURE.copy(), []
        self.receivers[TOPIC].append((None, self.obey))

    def obey(self, message):
        if "pose" in message:
            self.pose = messages.read_pose(message)
        elif "twist" in message:
            step = messages.read_twist(message) * PERIOD
            turned = Rotation.from_rotvec(step[3:]) * rotation(self.pose)
            self.pose = np.r_[self.pose[:3] + step[:3], turned.as_quat(scalar_first=True)]
        elif "data" in message:
            self.joints = np.array(message["data"][::-1])
        else:
            ((seconds, positions),) = messages.read_joint_trajectory(message)
            assert seconds == PERIOD
            self.joints = np.array([positions[name] for name in JOINTS])
        self.places.append(np.r_[self.pose, self.joints])

    def tick(self):
        header, topic = messages.header(0, "world"), lambda name: SIM_ARM.observations[name].topic
        self.deliver(topic("joint_positions"), messages.joint_state(header, JOINTS, self.joints))
        self.deliver(topic("ee_pose"), messages.pose(header, self.pose))
        self.deliver(topic("gripper"), messages.joint_state(header, ["gripper"], [0.5]))
        self.deliver(topic("force"), messages.wrench(header, np.zeros(6)))


def rotation(poses):
    return Rotation.from_quat(poses[..., 3:7], scalar_first=True)


WILD = st.one_of(st.floats(-1, 1), st.floats(-3, 3), st.sampled_from([-1.0, 0.0, 1.0]))
ROWS = st.lists(WILD, min_size=8, max_size=8)


@pytest.mark.parametrize(
    ("controller", "mode"),
    [
        ("pose", "delta"),
        ("pose", "absolute"),
        ("twist", "velocity"),
        ("position", "delta"),
        ("trajectory", "absolute"),
    ],
)
@given(
    runs=st.lists(st.tuples(ROWS, st.integers(1, 8)), min_size=1, max_size=6),
    last=st.lists(st.floats(), min_size=8, max_size=8),
)
def test_whatever_the_policy_outputs_no_command_breaks_a_limit(controller, mode, runs, last):
    wire, commands = Obedient(), 0
    with wire.engaged(profile_for(controller, mode), {}) as robot:
        for action in [*(row for row, repeats in runs for _ in range(repeats)), last]:
            robot.guard.command(np.array(action[-robot.spec.action.size :]))
            commands += 1
            wire.run(PERIOD)

    places = np.array([np.r_[HOME, POSTURE]] * 2 + wire.places)
    turns = (rotation(places[1:]) * rotation(places[:-1]).inv()).as_rotvec()
    offsets = np.c_[places[:, :3] - HOME[:3], places[:, 7:] - POSTURE]
    speeds = np.c_[np.diff(offsets, axis=0), turns] / PERIOD
    assert np.isfinite(places).all()
    assert -0.05 - 1e-9 <= offsets.min() <= offsets.max() <= 0.07 + 1e-9
    assert np.abs(speeds).max() <= 0.3 + 1e-9
    # The hold, which comes last, stops the arm at once.
    assert np.abs(np.diff(speeds[: commands + 1], axis=0) / PERIOD).max(initial=0) <= 1.5 + 1e-6
    np.testing.assert_allclose(speeds[commands + 1 :], 0, atol=1e-9)
    assert all(0 <= m["data"][0] <= 1 for m in wire.sent("/gripper_controller/commands"))


@pytest.fixture
def two_arms(tmp_path):
    (path := tmp_path / "two.toml").write_text(TWO_ARMS)
    return find_profile(path)


def drive(wire, robot, action, steps):
    for _ in range(steps):
        robot.guard.command(np.array(action, float))
        wire.run(PERIOD)


def test_a_fault_on_one_arm_holds_both_where_they_are_for_good(two_arms):
    wire = TwoArms()
    with wire.engaged(two_arms) as robot:
        drive(wire, robot, [1, 0.5, -1, 1, 0.5, -1], 4)
        wire.blocked.add("right")
        stuck = wire.joints["right"]
        drive(wire, robot, [1, 0.5, -1, 1, 0.5, -1], 20)
    assert "'right' is 0.2" in robot.guard.reason
    assert wire.sent("/right/commands")[-1]["data"] == stuck[::-1].tolist()
    assert wire.sent("/left/commands")[-1]["data"] == wire.joints["left"][::-1].tolist()
    assert [messages.read_gripper_goal(goal) for _, goal in wire.goals] == [0, 0]
    sent = len(wire.published)
    with pytest.raises(HaltedError, match="tracking_error"):
        robot.guard.command(np.zeros(6))
    assert len(wire.published) == sent


def test_a_jump_for_the_second_arm_does_not_move_the_first(two_arms):
    right = replace(two_arms.arms["right"], mode="absolute", scale=None)
    wire = TwoArms()
    with wire.engaged(replace(two_arms, arms=two_arms.arms | {"right": right})) as robot:
        drive(wire, robot, [1, 1, -1, 1.5, 0, -1], 1)
    assert "'right' was asked to move 1.5" in robot.guard.reason
    assert wire.published == wire.goals == []


def test_nothing_is_sent_before_the_guard_is_engaged_or_after_a_stop_that_came_first(two_arms):
    (wire := TwoArms()).greet()
    robot = Robot(two_arms, wire, clock=wire)
    with pytest.raises(RuntimeError, match="not engaged"):
        robot.guard.command(np.ones(6))
    wire.deliver("/imitate/stop", {"data": True})
    wire.deliver("/imitate/stop", {"data": False})
    with suppress(HaltedError), robot.guard.engaged():
        robot.guard.command(np.ones(6))
    assert wire.published == []


def test_a_reconnection_between_two_commands_sends_no_position(two_arms):
    wire = TwoArms()
    with wire.engaged(two_arms) as robot:
        drive(wire, robot, FORWARD, 3)
        wire.link, sent = 2, len(wire.published)
        drive(wire, robot, FORWARD, 1)
    assert "link" in robot.guard.reason
    assert len(wire.published) == sent


def test_stale_joints_hold_at_the_last_target_and_not_where_they_were_last_heard(two_arms):
    wire = TwoArms()
    with wire.engaged(two_arms) as robot:
        wire.tick = lambda: None
        drive(wire, robot, FORWARD / 4, 10)
    assert "stale" in robot.guard.reason
    targets = [message["data"][0] for message in wire.sent("/left/commands")]
    assert targets == sorted(set(targets))
    assert targets[-1] > 0.05


def test_a_stop_does_not_send_the_arm_back_to_a_reading_that_is_old_but_not_yet_stale(two_arms):
    wire = TwoArms()
    with wire.engaged(two_arms) as robot:
        wire.tick = lambda: None
        drive(wire, robot, FORWARD, 4)
        sent = len(wire.published)
        wire.deliver("/imitate/stop", {"data": True})
    assert "'stop'" in robot.guard.reason
    assert len(wire.published) == sent


@pytest.mark.parametrize("reading", [1.5, 40.0])
def test_a_hold_does_not_follow_a_sensor_that_leaps(two_arms, reading):
    wire = TwoArms()
    with wire.engaged(two_arms) as robot:
        drive(wire, robot, FORWARD, 2)
        wire.blocked.add("left")
        wire.joints["left"] = np.array([reading, 0])
        drive(wire, robot, FORWARD, 2)
    assert "'left'" in robot.guard.reason
    assert max(max(message["data"]) for message in wire.sent("/left/commands")) < 0.2


def test_a_hold_gives_way_though_another_sense_has_failed_but_only_within_the_limits():
    wire = Obedient()
    with wire.engaged(profile_for("pose", "delta"), {}) as robot:
        drive(wire, robot, [1, 0, 0, 0, 0, 0, 0], 10)
        wire.pose = HOME + np.array([0.075, 0.02, 0, 0, 0, 0, 0])
        wire.run(PERIOD)
        broken = messages.wrench(messages.header(0), [np.nan] * 6)
        wire.deliver(SIM_ARM.observations["force"].topic, broken)
        robot.guard.inspect()
    assert "not finite" in robot.guard.reason
    np.testing.assert_allclose(wire.pose[:2] - HOME[:2], [0.07, 0.02])


def test_nothing_may_move_until_a_stop_that_tells_its_state_has_told_it():
    (wire := Obedient()).greet()
    guard = Robot(SIM_ARM, wire, {}, wire).guard
    with pytest.raises(InputError, match="'protective_stop' has said nothing"):
        guard.await_stops(0.1)
    wire.deliver("/protective_stop", {"data": False})
    guard.await_stops(0.1)


def test_a_stop_may_be_any_field_of_any_message(two_arms):
    stops = {"mode": Stop("/safety", "ur_dashboard_msgs/SafetyMode", "mode", (1, 2))}
    wire = TwoArms()
    with wire.engaged(replace(two_arms, stops=stops)) as robot:
        wire.deliver("/safety", {"mode": 2})
        assert robot.guard.reason is None
        wire.deliver("/safety", {"mode": 3})
    assert robot.guard.reason == "'mode' was signalled on /safety, which said 3"


def test_the_watch_alone_ends_a_twist_whose_successor_is_late():
    wire = Obedient()
    with wire.engaged(profile_for("twist", "velocity"), {}) as robot:
        drive(wire, robot, [1, 0, 0, 0, 0, 0, 0], 1)
        wire.run(2 * PERIOD)
        deadline = time.monotonic() + 20
        while len(wire.sent(TOPIC)) < 2 and time.monotonic() < deadline:
            time.sleep(0.005)
        assert [messages.read_twist(m).any() for m in wire.sent(TOPIC)] == [True, False]
    assert robot.guard.reason is None


def test_any_exception_holds_the_arm_and_sends_the_gripper_nothing():
    wire = Obedient()
    with suppress(OSError), wire.engaged(profile_for("twist", "velocity"), {}) as robot:
        drive(wire, robot, [1, 0, 0, 0, 0, 0, -1], 3)
        raise OSError("the disk is full")
    topic, hold = wire.published[-1]
    assert (topic, messages.read_twist(hold).any()) == (TOPIC, False)
    assert wire.sent("/gripper_controller/commands")[-1]["data"] == [0]


@pytest.mark.parametrize("controller", ["trajectory", "parallel_action"])
def test_a_gripper_is_sent_its_own_units_and_polarity(controller):
    gripper = Gripper(
        controller=controller, topic="/g", command=(0.8, 0), action=(1, 0), joint="jaw", effort=5
    )
    wire = Obedient()
    with wire.engaged(replace(profile_for("pose", "delta"), grippers={"g": gripper}), {}) as robot:
        drive(wire, robot, [0, 0, 0, 0, 0, 0, 0.75], 1)
    if controller == "trajectory":
        sent = messages.read_joint_trajectory(wire.sent("/g")[0])[0][1]
    else:
        sent = messages.read_joint_state(wire.goals[0][1]["command"])
    assert sent == {"jaw": pytest.approx(0.6)}
