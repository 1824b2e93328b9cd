"""The other end of specimens.py, in ROS's own classes and with nothing of Imitate's.

It serves for ROS 1 as well as ROS 2, given that version's Time.
"""

import io
import math

from geometry_msgs.msg import PoseStamped, TwistStamped, WrenchStamped
from PIL import Image as Pillow
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Bool, Float64MultiArray, String
from trajectory_msgs.msg import JointTrajectory


def xyz(vector):
    return [vector.x, vector.y, vector.z]


def time(stamp):
    return [stamp.sec, stamp.nanosec] if hasattr(stamp, "sec") else [stamp.secs, stamp.nsecs]


def head(message):
    return [*time(message.header.stamp), message.header.frame_id]


def trajectory(m):
    (point,) = m.points
    return [head(m), list(m.joint_names), list(point.positions), time(point.time_from_start)]


LISTINGS = {
    "/to/pose": (
        PoseStamped,
        lambda m: [head(m), xyz(m.pose.position), xyz(m.pose.orientation), m.pose.orientation.w],
    ),
    "/to/twist": (TwistStamped, lambda m: [head(m), xyz(m.twist.linear), xyz(m.twist.angular)]),
    "/to/wrench": (WrenchStamped, lambda m: [head(m), xyz(m.wrench.force), xyz(m.wrench.torque)]),
    "/to/joints": (JointState, lambda m: [head(m), *map(list, (m.name, m.position, m.velocity))]),
    "/to/trajectory": (JointTrajectory, trajectory),
    "/to/array": (Float64MultiArray, lambda m: list(m.data)),
    "/to/image": (Image, lambda m: [head(m), m.height, m.width, m.encoding, m.step, list(m.data)]),
    "/to/compressed": (CompressedImage, lambda m: [head(m), m.format, list(m.data)]),
    "/to/bool": (Bool, lambda m: m.data),
    "/to/string": (String, lambda m: m.data),
}


def publications(stamp):
    pose, twist, wrench = PoseStamped(), TwistStamped(), WrenchStamped()
    for vector in (pose.pose.position, twist.twist.linear, wrench.wrench.force):
        vector.x, vector.y, vector.z = 1.0, 2.0, 3.0
    for vector in (twist.twist.angular, wrench.wrench.torque):
        vector.x, vector.y, vector.z = 4.0, 5.0, 6.0
    turn = pose.pose.orientation
    turn.x, turn.y, turn.z, turn.w = 0.2, 0.4, -0.4, 0.8
    png = io.BytesIO()
    rgb = bytes([255, 0, 0, 0, 255, 0, 0, 0, 255, 10, 20, 30])
    Pillow.frombytes("RGB", (2, 2), rgb).save(png, "png")
    padded_bgr = bytes([0, 0, 255, 0, 255, 0, 9, 9, 255, 0, 0, 30, 20, 10, 9, 9])
    messages = {
        "/from/joints": JointState(name=["wrist", "elbow"], position=[0.5, math.nan]),
        "/from/pose": pose,
        "/from/twist": twist,
        "/from/wrench": wrench,
        "/from/array": Float64MultiArray(data=[0.1, math.nan]),
        "/from/image": Image(height=2, width=2, encoding="bgr8", step=8, data=padded_bgr),
        "/from/depth": Image(height=1, width=2, encoding="16UC1", step=4, data=b"\xe8\x03\x02\x01"),
        "/from/compressed": CompressedImage(format="png", data=png.getvalue()),
        "/from/bool": Bool(data=True),
        "/from/string": String(data="réady"),
    }
    for message in messages.values():
        if hasattr(message, "header"):
            message.header.stamp = stamp
    return messages
