"""One message of each type that we send or read, for exchange with nodes that are not ours."""

import math
import time

import numpy as np
from numpy.testing import assert_allclose

from imitate.data.formats.ros_messages import compressed_pixels, raw_pixels
from imitate.robot import messages as m

HEADER = m.header(1700000000.25, "base")
COLOURS = np.array([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [10, 20, 30]]], np.uint8)

SENT = {
    "/to/pose": (m.POSE, m.pose(HEADER, [1, 2, 3, 0.8, 0.2, 0.4, -0.4])),
    "/to/twist": (m.TWIST, m.twist(HEADER, [1, 2, 3, 4, 5, 6])),
    "/to/wrench": (m.WRENCH, m.wrench(HEADER, [1, 2, 3, 4, 5, 6])),
    "/to/joints": (m.JOINT_STATE, m.joint_state(HEADER, ["b", "a"], [1, 2], [3, 4])),
    "/to/trajectory": (m.JOINT_TRAJECTORY, m.joint_trajectory(["a", "b"], [(1.5, [0.5, -1])])),
    "/to/array": (m.FLOAT_ARRAY, m.float_array([0.1, -2])),
    "/to/image": (m.IMAGE, m.image(HEADER, COLOURS)),
    "/to/compressed": (m.COMPRESSED_IMAGE, {"header": HEADER, "format": "png", "data": b"\0\xff"}),
    "/to/bool": (m.BOOL, {"data": True}),
    "/to/string": (m.STRING, {"data": "begin 2.5"}),
}
GOAL = ("/gripper", m.GRIPPER_COMMAND, m.gripper_goal(0.04, 20))

STAMP = [1700000000, 250000000, "base"]
ARRIVED = {
    "/to/pose": [STAMP, [1, 2, 3], [0.2, 0.4, -0.4], 0.8],
    "/to/twist": [STAMP, [1, 2, 3], [4, 5, 6]],
    "/to/wrench": [STAMP, [1, 2, 3], [4, 5, 6]],
    "/to/joints": [STAMP, ["b", "a"], [1, 2], [3, 4]],
    "/to/trajectory": [[0, 0, ""], ["a", "b"], [0.5, -1], [1, 500000000]],
    "/to/array": [0.1, -2],
    "/to/image": [STAMP, 2, 2, "rgb8", 6, [255, 0, 0, 0, 255, 0, 0, 0, 255, 10, 20, 30]],
    "/to/compressed": [STAMP, "png", [0, 255]],
    "/to/bool": True,
    "/to/string": "begin 2.5",
}
"""What the other node finds in the fields of SENT, as ros_peer.py lists them."""


def picture(message):
    pixels, kept = raw_pixels(message) if "encoding" in message else compressed_pixels(message)
    return pixels[..., kept]


def elbow_and_wrist(message):
    return [m.read_joint_state(message)[name] for name in ("elbow", "wrist")]


READ = {
    "/from/joints": (m.JOINT_STATE, elbow_and_wrist, [math.nan, 0.5]),
    "/from/pose": (m.POSE, m.read_pose, [1, 2, 3, 0.8, 0.2, 0.4, -0.4]),
    "/from/twist": (m.TWIST, m.read_twist, [1, 2, 3, 4, 5, 6]),
    "/from/wrench": (m.WRENCH, m.read_wrench, [1, 2, 3, 4, 5, 6]),
    "/from/array": (m.FLOAT_ARRAY, m.read_float_array, [0.1, math.nan]),
    "/from/image": (m.IMAGE, picture, COLOURS),
    "/from/depth": (m.IMAGE, picture, [[[1000], [258]]]),
    "/from/compressed": (m.COMPRESSED_IMAGE, picture, COLOURS),
    "/from/bool": (m.BOOL, lambda message: message["data"] is True, True),
    "/from/string": (m.STRING, lambda message: message["data"] == "réady", True),
}
"""What the other node publishes: the type, our reader and what it should give."""


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return result


def hear_everything(transport):
    heard = {}
    for topic, (type, _, _) in READ.items():
        transport.subscribe(
            topic, type, lambda message, topic=topic: heard.update({topic: message})
        )
    until(lambda: len(heard) == len(READ))
    for topic, (_, read, expected) in READ.items():
        assert_allclose(read(heard[topic]), expected, rtol=1e-6, err_msg=topic)
        if "header" in heard[topic]:
            assert m.read_time(heard[topic]) == 1700000000.25, topic


def advertise_everything(transport):
    for topic, (type, _) in SENT.items():
        transport.advertise(topic, type)


def send_everything(transport):
    for topic, (_, message) in SENT.items():
        transport.publish(topic, message)
