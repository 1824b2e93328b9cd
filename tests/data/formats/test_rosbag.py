import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from imitate.core.errors import InputError
from imitate.data.opening import open_dataset

EPOCH, MILLISECOND = 1_700_000_000 * 10**9, 10**6
NOTHING = np.empty(0)


class Recording:
    """Times are in milliseconds."""

    def __init__(self, kind="mcap"):
        self.kind, self.messages = kind, []
        self.store = get_typestore(Stores.ROS1_NOETIC if kind == "bag" else Stores.ROS2_HUMBLE)

    def make(self, kind, *fields):
        return self.store.types[kind.replace("/", "/msg/")](*fields)

    def add(self, topic, time, kind, *fields, delay=3, clock=0):
        stamp = self.make("builtin_interfaces/Time", *divmod(EPOCH + (time + clock) * 10**6, 10**9))
        header = self.make("std_msgs/Header", *[0] * (self.kind == "bag"), stamp, "")
        if kind.startswith("std_msgs"):
            header = self.make("std_msgs/MultiArrayLayout", [], 0)
        received = EPOCH + (time + delay) * MILLISECOND
        self.messages.append((received, topic, self.make(kind, header, *fields)))

    def joints(self, time, topic="/joint_states", delay=3, clock=0, **positions):
        fields = list(positions), np.array([*positions.values()], float), NOTHING, NOTHING
        self.add(topic, time, "sensor_msgs/JointState", *fields, delay=delay, clock=clock)

    def save(self, path):
        if self.kind == "bag":
            path = path.with_suffix(".bag")
            writer, serialize = rosbag1.Writer(path), self.store.serialize_ros1
        else:
            plugin = rosbag2.StoragePlugin[self.kind.upper()]
            writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
            serialize = self.store.serialize_cdr
        with writer:
            types = {topic: message.__msgtype__ for _, topic, message in self.messages}
            links = {t: writer.add_connection(t, types[t], typestore=self.store) for t in types}
            for received, topic, message in sorted(self.messages, key=lambda item: item[0]):
                writer.write(links[topic], received, serialize(message, types[topic]))
        return path


def only_episode(path, **reading):
    dataset = open_dataset(path, **reading)
    episode = dataset.read(*dataset.ids())
    assert len(episode) == dataset.entries[0].steps
    return episode


def steady(kind="mcap", until=1001):
    recording = Recording(kind)
    for time in range(0, until, 50):
        recording.joints(time, elbow=time)
    return recording


def test_arm_bag_holds_the_latest_message_that_rosbags_reads(public_file):
    path = public_file("ros/arm-mcap")
    dataset = open_dataset(path)
    assert (dataset.spec.rate, dataset.spec.action.shape) == (20, (0,))
    with AnyReader([path]) as bag:
        links = [link for link in bag.connections if link.topic == "/joint_states"]
        messages = [bag.deserialize(raw, link.msgtype) for link, _, raw in bag.messages(links)]
    assert len(messages) == dataset.entries[0].steps == 1866
    stamps = np.array([m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for m in messages])
    positions = only_episode(path).observations["joint_states"]
    for step, row in enumerate(positions):
        latest = messages[np.flatnonzero(stamps <= stamps[0] + step * 50 * MILLISECOND)[-1]]
        found = dict(zip(dataset.spec.observations["joint_states"].names, row, strict=True))
        assert found == dict(zip(latest.name, latest.position, strict=True))
    ahead = only_episode(path, actions="next:/joint_states")
    np.testing.assert_array_equal(ahead.actions, positions[1:])
    imu = open_dataset(path, topics="/imu/data").spec.observations["imu/data"]
    assert (imu.names[3], imu.quaternions[0].order, imu.shape) == ("orientation.w", "xyzw", (10,))


@pytest.mark.parametrize("kind", ["bag", "mcap", "sqlite3"])
def test_resamples_on_stamps_by_name_and_never_looks_ahead(tmp_path, kind):
    recording = Recording(kind)
    for time in range(0, 1000, 30):
        arm = [("elbow", time), ("wrist", -time)]
        # The order of names varies, and some messages are overtaken by the next.
        recording.joints(
            time, delay=45 if time % 90 == 30 else 3, **dict(arm if time % 60 else arm[::-1])
        )
    for time in range(20, 1000, 70):
        recording.joints(time, finger=time)
    for time in (10, 420):
        recording.add(
            "/command", time, "std_msgs/Float64MultiArray", np.array([time, 1.0]), delay=0
        )
    episode = only_episode(recording.save(tmp_path / "b"), rate=10, actions="/command")
    grid = np.arange(20, 1000, 100)
    elbow, finger = grid // 30 * 30, (grid - 20) // 70 * 70 + 20
    assert list(episode.observations) == ["joint_states"]
    np.testing.assert_array_equal(episode.observations["joint_states"].T, [elbow, finger, -elbow])
    np.testing.assert_array_equal(episode.actions[:, 0], np.where(grid < 420, 10, 420))
    np.testing.assert_allclose(episode.timestamps, np.arange(10) / 10)


@pytest.mark.parametrize("kind", ["bag", "mcap"])
def test_images_honour_step_encoding_and_byte_order(tmp_path, kind):
    random, recording = np.random.default_rng(0), steady(kind, 2001)
    colour = random.integers(0, 256, (21, 4, 5, 3), np.uint8)
    depth = random.integers(0, 2**16, (21, 4, 5, 1), np.uint16)
    for number, time in enumerate(range(0, 2001, 100)):
        bgr = colour[number, ..., ::-1]
        padded = np.pad(bgr.reshape(4, 15), ((0, 0), (0, 1))).ravel()
        big = depth[number].astype(">u2").view(np.uint8).ravel()
        png = cv2.imencode(".png", bgr)[1].ravel()
        recording.add("/cam/raw", time, "sensor_msgs/Image", 4, 5, "bgr8", 0, 16, padded)
        recording.add("/cam/depth", time, "sensor_msgs/Image", 4, 5, "16UC1", 1, 10, big)
        recording.add("/side/compressed", time, "sensor_msgs/CompressedImage", "png", png)
    path = recording.save(tmp_path / "b")
    assert open_dataset(path).spec.rate == 10
    found = only_episode(path, rate=20).observations
    for name, frames in {"cam/raw": colour, "cam/depth": depth, "side/compressed": colour}.items():
        held = frames[np.arange(41) // 2]
        np.testing.assert_array_equal(found[name][:], held, strict=True)
        np.testing.assert_array_equal(found[name][[40, 3, 25]], held[[40, 3, 25]])


def test_topics_on_different_clocks_fall_back_to_arrival(tmp_path, caplog):
    recording = steady()
    for time in range(0, 1001, 50):
        recording.joints(time, "/leader", clock=-3_600_000, elbow=time)
    episode = only_episode(recording.save(tmp_path / "b"), actions="/leader")
    np.testing.assert_array_equal(episode.actions, episode.observations["joint_states"])
    assert len(episode) == 21
    assert "clocks disagree" in caplog.text


def test_old_bag_without_definitions_and_bare_file(tmp_path):
    file = next(steady("sqlite3").save(tmp_path / "b").glob("*.db3"))
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("DELETE FROM message_definitions")
        database.execute("UPDATE schema SET schema_version = 3")
    assert only_episode(file).observations["joint_states"][-1] == 1000


def test_folder_of_bags_is_episodes_and_a_torn_one_can_be_skipped(tmp_path):
    for number in (10, 2, 1):
        steady("bag", number * 100 + 1).save(tmp_path / f"take_{number}")
    (tmp_path / "take_1.bag").write_bytes((tmp_path / "take_1.bag").read_bytes()[:-200])
    with pytest.raises(InputError, match="take_1.bag is damaged"):
        open_dataset(tmp_path).read("take_1.bag")
    entries = open_dataset(tmp_path, skip_bad=True).entries
    assert [(e.id, e.steps) for e in entries] == [("take_2.bag", 5), ("take_10.bag", 21)]


def test_says_what_there_is_to_choose(tmp_path):
    recording = Recording()
    recording.add("/force", 0, "std_msgs/Float64MultiArray", np.ones(2))
    path = recording.save(tmp_path / "b")
    with pytest.raises(InputError, match=r"--topics A,B from: /force \(std_msgs"):
        open_dataset(path)
    with pytest.raises(InputError, match="Did you mean '/force'"):
        open_dataset(path, topics="/forces")


def test_silence_and_late_joints_do_not_pass_unseen(tmp_path, caplog):
    recording = steady()
    recording.joints(4000, elbow=0)
    only_episode(recording.save(tmp_path / "gap"), rate=10)
    assert "/joint_states falls silent for 2.9 s" in caplog.text
    recording.joints(4100, finger=0)
    with pytest.raises(InputError, match="gains 'finger' 4.1 s in"):
        only_episode(recording.save(tmp_path / "late"))


def test_absurd_stamp_is_refused_before_the_grid_is_made(tmp_path):
    recording = steady()
    recording.joints(1050, clock=10**11, elbow=0)
    with pytest.raises(InputError, match="stamps span 100,000,001 s, would take"):
        open_dataset(recording.save(tmp_path / "b"), rate=20)
