import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from imitate.core.env import Start
from imitate.core.errors import InputError
from imitate.core.schema import parse
from imitate.robot import messages
from imitate.robot.messages import FLOAT_ARRAY, JOINT_STATE, POSE, WRENCH
from imitate.robot.senses import Senses
from imitate.robot.sensor_settings import Sensor
from tests.robot.fakes import Clock, MemoryTransport

DOWN = [0.4, 0, 0.3, 0, 1, 0, 0]


class Bench:
    """Senses with one observation, "it", from the topic /t."""

    def __init__(self, type, **keys):
        self.transport, self.clock = MemoryTransport({"/t": type}), Clock()
        sensor = parse(Sensor, {"topic": "/t", "type": type} | keys, "profile")
        self.senses = Senses(self.transport, {"it": sensor}, clock=self.clock)

    def send(self, message, topic="/t"):
        self.transport.deliver(topic, message)

    def joints(self, stamp=0, topic="/t", **positions):
        header = messages.header(stamp)
        self.send(messages.joint_state(header, positions, list(positions.values())), topic)

    def pose(self, values, frame="base"):
        self.send(messages.pose(messages.header(0, frame), values))

    def read(self):
        return self.senses.read()["it"]

    def refusal(self):
        with pytest.raises(InputError) as raised:
            self.senses.wait(0)
        return str(raised.value)


def test_joints_are_merged_by_name_across_publishers_and_topics():
    bench = Bench(JOINT_STATE, topic=["/t", "/u"], joints=["a", "b", "c"])
    bench.joints(b=2, other=np.nan, a=1)
    assert "has no joint c" in bench.senses.fault()
    bench.joints(topic="/u", c=3)
    bench.senses.wait(0)
    assert_array_equal(bench.read(), [1, 2, 3])


def test_a_field_is_chosen_then_scaled_and_offset():
    bench = Bench(JOINT_STATE, joints=["a", "b"], field="effort", scale=[2, -1], offset=1)
    bench.send(messages.joint_state(messages.header(0), "ba", [0, 0], [0, 0], [5, 7]))
    assert_array_equal(bench.read(), [15, -4])
    assert bench.senses.features["it"].units is None


@pytest.mark.parametrize(("closed", "open", "expected"), [(0, 0.04, 0.75), (0.04, 0, 0.25)])
def test_a_gripper_is_its_fingers_mean_opening(closed, open, expected):
    bench = Bench(JOINT_STATE, joints=["left", "right"], closed=closed, open=open)
    bench.joints(left=0.02, right=0.04)
    assert_allclose(bench.read(), [expected])


def test_features_and_values_are_those_of_an_arm_task():
    from imitate.envs.catalogue import find_task

    env = find_task("arm-lift").make(1)
    truth = {
        name: rows[0] for name, rows in env.reset(np.array([0]), [Start(0)]).observations.items()
    }
    expected = env.spec.observations
    joints, cube = expected["joint_positions"].names, expected["cube_from_gripper"]
    transport = MemoryTransport()
    senses = Senses(
        transport,
        {
            "joint_positions": Sensor("/joints", JOINT_STATE, joints),
            "ee_pose": Sensor("/pose", POSE, frame="world"),
            "gripper": Sensor("/joints", JOINT_STATE, ("finger",), closed=0, open=0.04),
            "force": Sensor("/wrench", WRENCH, field="force"),
            "torque": Sensor("/wrench", WRENCH, field="torque"),
            "cube_pose": Sensor(
                "/cube", POSE, frame="world", usual=(1, 0, 0, 0), source="simulator"
            ),
            "cube_from_gripper": Sensor(
                "/near",
                FLOAT_ARRAY,
                names=cube.names,
                units=cube.units,
                angles=("yaw",),
                source="simulator",
            ),
        },
    )
    header, flip = messages.header(0, "world"), np.repeat([1, -1], [3, 4])
    positions = [*truth["joint_positions"], *truth["gripper"] * 0.04]
    transport.deliver("/joints", messages.joint_state(header, [*joints, "finger"], positions))
    transport.deliver("/pose", messages.pose(header, truth["ee_pose"] * flip))
    transport.deliver("/cube", messages.pose(header, truth["cube_pose"] * flip))
    transport.deliver("/wrench", messages.wrench(header, [truth["force"], truth["torque"]]))
    transport.deliver("/near", messages.float_array(truth["cube_from_gripper"]))
    assert senses.features == {name: expected[name] for name in senses.features}
    assert len(senses.features) == 7
    for name, value in senses.read().items():
        assert_allclose(value, truth[name], atol=1e-12)


def test_a_pose_comes_from_xyzw_and_keeps_its_sign_when_the_driver_flips_it():
    bench = Bench(POSE, frame="base")
    for sign in (1, -1):
        orientation = {"x": sign * 0.8, "y": sign * 0.0, "z": sign * 0.0, "w": sign * -0.6}
        pose = {"position": {"x": 1, "y": 2, "z": 3}, "orientation": orientation}
        bench.send({"header": messages.header(0, "/base"), "pose": pose})
        assert_allclose(bench.read(), [1, 2, 3, -0.6, 0.8, 0, 0])


@pytest.mark.parametrize(
    ("values", "frame", "complaint"),
    [
        (DOWN, "tool0", "in the frame 'tool0', not 'base'"),
        ([0, 0, np.nan, 0, 1, 0, 0], "base", "gives nan for 'z'"),
        ([0] * 7, "base", "quaternion of length 0"),
    ],
)
def test_one_bad_message_is_a_fault_and_never_a_value(values, frame, complaint):
    bench = Bench(POSE, frame="base")
    bench.pose(DOWN)
    bench.pose(values, frame)
    assert_array_equal(bench.read(), DOWN)
    bench.pose(DOWN)
    assert complaint in bench.senses.fault()
    bench.clock.sleep(1)
    bench.pose(DOWN)
    assert bench.senses.fault() is None


def test_wrong_joints_and_lengths_are_named():
    bench = Bench(JOINT_STATE, joints=["elbow"], field="velocity")
    bench.joints(elbow_joint=0)
    assert "has no joint elbow. Choose from: elbow_joint" in bench.refusal()
    bench.joints(elbow=0)
    assert "gives no velocity for elbow" in bench.refusal()
    bench.send(messages.joint_state(messages.header(0), ["elbow"], [0], [0, 0]))
    assert "2 values of velocity for 1 joints" in bench.refusal()
    bench.send({"data": True})
    assert "not a sensor_msgs/JointState" in bench.refusal()


def test_an_array_keeps_the_length_that_it_first_had():
    bench = Bench(FLOAT_ARRAY)
    bench.send(messages.float_array([1, 2]))
    bench.send(messages.float_array([1, 2, 3]))
    assert bench.senses.features["it"].shape == (2,)
    assert "has 3 numbers, not 2" in bench.senses.fault()


def test_every_silent_topic_is_explained_at_once():
    transport = MemoryTransport({"/arm/joint_states": JOINT_STATE, "/a": POSE, "/b": FLOAT_ARRAY})
    sensors = {
        "misnamed": Sensor("/joint_states", JOINT_STATE, ("j",)),
        "mistyped": Sensor("/a", FLOAT_ARRAY),
        "idle": Sensor("/b", FLOAT_ARRAY),
    }
    with pytest.raises(InputError) as raised:
        Senses(transport, sensors).wait(0.01)
    _, misnamed, mistyped, idle = str(raised.value).splitlines()
    assert "/arm/joint_states" in misnamed
    assert f"is a {POSE}" in mistyped
    assert "is silent" in idle


def stream(bench, seconds, stamp, rate=100):
    """Sends for that long, and returns the first fault and how long it took to show."""
    start = bench.clock.now
    for _ in range(round(seconds * rate)):
        bench.clock.sleep(1 / rate)
        bench.joints(stamp(bench.clock.now), a=0)
        if fault := bench.senses.fault():
            return fault, bench.clock.now - start
    return None, None


@pytest.fixture(params=[-900, 0, 1.8e9], ids=["behind", "agreed", "ahead"])
def running(request):
    """A bench that has heard a sound robot for a second, and what that robot's clock adds."""
    bench = Bench(JOINT_STATE, joints=["a"], max_age=0.1)
    assert stream(bench, 1, lambda now: now + request.param) == (None, None)
    return bench, request.param


def test_silence_is_a_fault(running):
    bench, _ = running
    bench.clock.sleep(0.09)
    assert bench.senses.fault() is None
    bench.clock.sleep(0.02)
    assert "fallen silent" in bench.senses.fault()


def test_a_frozen_stamp_is_a_fault(running):
    bench, skew = running
    frozen = bench.clock.now + skew
    fault, after = stream(bench, 1, lambda _: frozen)
    assert "frozen" in fault
    assert after == pytest.approx(0.11, abs=0.011)


def test_a_growing_backlog_is_a_fault_until_it_clears(running):
    bench, skew = running
    start = bench.clock.now
    fault, after = stream(bench, 5, lambda now: now + skew - 0.05 * (now - start))
    assert "backlog" in fault
    assert after == pytest.approx(2, abs=0.1)
    assert stream(bench, 1, lambda now: now + skew) == (None, None)


@pytest.mark.parametrize("change", [3600, -50])
def test_setting_the_robots_clock_is_no_fault(running, change):
    bench, skew = running
    assert stream(bench, 1, lambda now: now + skew + change) == (None, None)
    assert stream(bench, 1, lambda now: now + skew) == (None, None)


def test_a_drifting_clock_and_jitter_are_no_fault(running):
    bench, skew = running
    start, random = bench.clock.now, np.random.default_rng(0)

    def stamp(now):
        return now + skew - 5e-4 * (now - start) - random.uniform(0, 0.05)

    assert stream(bench, 600, stamp, rate=5) == (None, None)


def test_stamps_can_be_ignored():
    bench = Bench(JOINT_STATE, joints=["a"], stamps=False)
    assert stream(bench, 3, lambda now: now / 2) == (None, None)


def test_a_publisher_that_dies_is_not_hidden_by_another_on_its_topic():
    bench = Bench(JOINT_STATE, joints=["a", "finger"])
    bench.joints(5, finger=0)
    fault, _ = stream(bench, 1, lambda now: now)
    assert "'finger' has fallen silent" in fault


def test_the_report_gives_rate_age_and_shape(running):
    bench, _ = running
    bench.clock.sleep(0.03)
    (heard,) = bench.senses.report()
    assert (heard.rate, heard.age) == pytest.approx((100, 0.03), abs=1e-4)
    assert (heard.shape, heard.problem) == ((1,), None)


def test_memory_is_flat(running):
    bench, skew = running
    tracemalloc.start()
    stream(bench, 30, lambda now: now + skew)
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 30_000


@pytest.mark.parametrize(
    ("type", "keys", "complaint"),
    [
        ("sensor_msgs/Imu", {}, "Choose from: sensor_msgs/JointState"),
        (JOINT_STATE, {}, "names no joints"),
        (JOINT_STATE, {"joints": ["a", "a"]}, "repeats a name"),
        (JOINT_STATE, {"joints": ["a"], "scale": [1, 2]}, "2 values in 'scale'"),
        (JOINT_STATE, {"joints": ["a"], "offset": float("nan")}, "finite"),
        (JOINT_STATE, {"joints": ["a"], "closed": 0}, "both 'closed' and 'open'"),
        (JOINT_STATE, {"joint": ["a"]}, "Did you mean 'joints'"),
        (POSE, {}, "has no frame"),
        (POSE, {"frame": "base", "scale": 2}, "takes no 'scale'"),
        (WRENCH, {}, "force, torque"),
        (WRENCH, {"field": "force", "scale": 0}, "zero for 'scale'"),
        (FLOAT_ARRAY, {"max_age": float("inf")}, "max_age"),
    ],
)
def test_bad_settings_are_refused(type, keys, complaint):
    with pytest.raises(InputError, match=complaint):
        Bench(type, **keys)
