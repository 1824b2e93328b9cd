import math
import struct

import cbor2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore

from imitate.robot import messages as m
from imitate.robot import rosbridge_wire as wire
from tests.robot.specimens import COLOURS, HEADER, SENT, picture

BUILT = [
    *SENT.values(),
    (m.IMAGE, m.image(HEADER, np.ones((2, 3), np.float32))),
    (m.COMPRESSED_IMAGE, m.compressed_image(HEADER, COLOURS)),
    (m.JOINT_STATE, m.parallel_gripper_goal("finger", 0.01, 5)["command"]),
]
ROS1_NAMES = {"sec": "secs", "nanosec": "nsecs"}


def require_conforms(value, node, store, ros):
    kind, detail = node
    if kind == Nodetype.NAME:
        fields = dict(store.fielddefs[detail][1])
        if ros == 1:
            # rosbags spells ROS 1's time as ROS 2 does, and the publisher fills in seq.
            fields = {ROS1_NAMES.get(name, name): f for name, f in fields.items() if name != "seq"}
        assert value.keys() == fields.keys()
        for name, field in fields.items():
            require_conforms(value[name], field, store, ros)
    elif kind == Nodetype.BASE:
        assert type(value) is {"string": str, "bool": bool, "float64": float}.get(detail[0], int)
        assert type(value) is not int or 0 <= value <= np.iinfo(detail[0]).max
    elif detail[0] == (Nodetype.BASE, ("uint8", 0)):
        assert type(value) is bytes
    else:
        assert type(value) is list
        for item in value:
            require_conforms(item, detail[0], store, ros)


@pytest.mark.parametrize("distro", [Stores.ROS1_NOETIC, Stores.ROS2_HUMBLE, Stores.ROS2_JAZZY])
def test_messages_have_exactly_the_official_fields(distro):
    store, ros = get_typestore(distro), 1 if distro == Stores.ROS1_NOETIC else 2
    for type, message in BUILT:
        spelt = wire.for_ros1(message) if ros == 1 else message
        require_conforms(spelt, (Nodetype.NAME, wire.ros2_type(type)), store, ros)


@pytest.mark.parametrize(
    ("seconds", "sec", "nanosec"),
    [(0, 0, 0), (0.02, 0, 20_000_000), (1.9999999999, 2, 0), (1.7e9 + 0.5, 1.7e9, 5e8)],
)
def test_stamps(seconds, sec, nanosec):
    assert m.stamp(seconds) == {"sec": sec, "nanosec": nanosec}


def test_a_zero_or_absent_stamp_is_no_time():
    assert m.read_time({"header": m.header(0)}) is m.read_time({"data": []}) is None


def test_a_trajectory_is_read_by_name():
    assert m.read_joint_trajectory(SENT["/to/trajectory"][1]) == [(1.5, {"a": 0.5, "b": -1})]


def test_joint_states_may_omit_a_field_but_not_a_joint():
    state = m.joint_state(HEADER, ["a", "b"], [1, 2], velocity=[3])
    assert m.read_joint_state(state, "effort") == {}
    with pytest.raises(ValueError, match="shorter"):
        m.read_joint_state(state, "velocity")


def test_a_jpeg_keeps_its_colours():
    orange = np.full((8, 8, 3), [250, 120, 10], np.uint8)
    assert_allclose(picture(m.compressed_image(HEADER, orange)), orange, atol=3)


def test_packed_arrays_become_lists():
    packed = cbor2.CBORTag(86, struct.pack("<2d", 0.1, -2))
    frame = cbor2.dumps({"op": "publish", "msg": {"data": packed}})
    assert wire.decode(frame)["msg"] == {"data": [0.1, -2]}


def test_a_server_sends_null_for_nan_and_base64_for_pictures():
    frame = wire.encode_for_client({"op": "publish", "msg": {"data": [math.nan, 1.0]}})
    assert '"data":[null,1.0]' in frame
    frame = wire.encode_for_client({"op": "publish", "msg": m.image(HEADER, COLOURS)})
    assert_array_equal(picture(wire.decode(frame)["msg"]), COLOURS)
