"""Builders and readers of the standard ROS messages.

Times are in seconds. A pose is x, y, z and then a wxyz quaternion, as everywhere in Imitate.
Readers raise ValueError or KeyError if a message is not what its type promises.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from imitate.robot.transport import Message

BOOL = "std_msgs/Bool"
STRING = "std_msgs/String"
FLOAT_ARRAY = "std_msgs/Float64MultiArray"
JOINT_STATE = "sensor_msgs/JointState"
IMAGE = "sensor_msgs/Image"
COMPRESSED_IMAGE = "sensor_msgs/CompressedImage"
POSE = "geometry_msgs/PoseStamped"
TWIST = "geometry_msgs/TwistStamped"
WRENCH = "geometry_msgs/WrenchStamped"
JOINT_TRAJECTORY = "trajectory_msgs/JointTrajectory"
GRIPPER_COMMAND = "control_msgs/GripperCommand"
PARALLEL_GRIPPER_COMMAND = "control_msgs/ParallelGripperCommand"

PICTURES = (IMAGE, COMPRESSED_IMAGE)
"""Large, and only the latest matters."""
STREAMS = (*PICTURES, FLOAT_ARRAY, JOINT_STATE, POSE, TWIST, WRENCH, JOINT_TRAJECTORY)
"""Sent over and over. Any other type is an event, as a driver's safety mode is: each message
matters, and silence is normal."""

Vector = NDArray[np.float64]
Picture = NDArray[np.uint8] | NDArray[np.float32]
"""RGB, as (height, width, 3) bytes, or depth, as (height, width) metres."""


def require_finite(topic: str, value: Any) -> None:
    """Raise ValueError if a message holds NaN or infinity, which ROS would hand to a controller."""
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            require_finite(topic, item)
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"refused to send {value} to {topic}")


def stamp(seconds: float) -> Message:
    """A time or a duration."""
    whole = math.floor(seconds)
    sec, nanosec = divmod(whole * 10**9 + round((seconds - whole) * 1e9), 10**9)
    return {"sec": sec, "nanosec": nanosec}


def read_stamp(stamp: Message) -> float:
    return stamp["sec"] + stamp["nanosec"] / 1e9


def header(seconds: float, frame: str = "") -> Message:
    return {"stamp": stamp(seconds), "frame_id": frame}


def read_time(message: Message) -> float | None:
    """When its sender stamped a message, by the sender's clock. None if it did not."""
    return (read_stamp(message["header"]["stamp"]) or None) if "header" in message else None


def float_array(values: ArrayLike) -> Message:
    return {"layout": {"dim": [], "data_offset": 0}, "data": _floats(values)}


def read_float_array(message: Message) -> Vector:
    return np.array(message["data"], float)


def joint_state(
    header: Message,
    names: Sequence[str],
    position: ArrayLike,
    velocity: ArrayLike = (),
    effort: ArrayLike = (),
) -> Message:
    return {
        "header": header,
        "name": list(names),
        "position": _floats(position),
        "velocity": _floats(velocity),
        "effort": _floats(effort),
    }


def read_joint_state(message: Message, field: str = "position") -> dict[str, float]:
    """Position, velocity or effort by the joint's name. Empty if the sender leaves it out."""
    return dict(zip(message["name"], message[field], strict=True)) if message[field] else {}


def pose(header: Message, values: ArrayLike) -> Message:
    numbers = _floats(values)
    orientation = dict(zip("wxyz", numbers[3:], strict=True))
    return {"header": header, "pose": {"position": _xyz(numbers[:3]), "orientation": orientation}}


def read_pose(message: Message) -> Vector:
    position, orientation = message["pose"]["position"], message["pose"]["orientation"]
    return np.array([*_read_xyz(position), *(orientation[axis] for axis in "wxyz")], float)


def twist(header: Message, values: ArrayLike) -> Message:
    """Linear velocity in m/s, then angular in rad/s."""
    numbers = _floats(values)
    return {"header": header, "twist": {"linear": _xyz(numbers[:3]), "angular": _xyz(numbers[3:])}}


def read_twist(message: Message) -> Vector:
    parts = message["twist"]
    return np.array(_read_xyz(parts["linear"]) + _read_xyz(parts["angular"]), float)


def wrench(header: Message, values: ArrayLike) -> Message:
    """Force in N, then torque in N m."""
    numbers = _floats(values)
    return {"header": header, "wrench": {"force": _xyz(numbers[:3]), "torque": _xyz(numbers[3:])}}


def read_wrench(message: Message) -> Vector:
    parts = message["wrench"]
    return np.array(_read_xyz(parts["force"]) + _read_xyz(parts["torque"]), float)


def joint_trajectory(names: Sequence[str], points: Sequence[tuple[float, ArrayLike]]) -> Message:
    """Each point is (seconds from the start, positions).

    The zero stamp means "start on arrival", whatever the clocks say. Without velocities, the
    controller interpolates linearly and stops at the last point.
    """
    return {
        "header": header(0),
        "joint_names": list(names),
        "points": [
            {
                "positions": _floats(positions),
                "velocities": [],
                "accelerations": [],
                "effort": [],
                "time_from_start": stamp(seconds),
            }
            for seconds, positions in points
        ],
    }


def read_joint_trajectory(message: Message) -> list[tuple[float, dict[str, float]]]:
    """(seconds from the start, positions by name) for each point."""
    return [
        (
            read_stamp(point["time_from_start"]),
            dict(zip(message["joint_names"], point["positions"], strict=True)),
        )
        for point in message["points"]
    ]


def image(header: Message, picture: Picture) -> Message:
    height, width = picture.shape[:2]
    colour = picture.ndim == 3
    data = np.asarray(picture, "u1" if colour else "<f4").tobytes()
    return {
        "header": header,
        "height": height,
        "width": width,
        "encoding": "rgb8" if colour else "32FC1",
        "is_bigendian": 0,
        "step": len(data) // height,
        "data": data,
    }


def compressed_image(header: Message, picture: NDArray[np.uint8], quality: int = 95) -> Message:
    """An RGB picture as a JPEG."""
    import cv2

    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    _, data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])
    return {"header": header, "format": "rgb8; jpeg compressed bgr8", "data": data.tobytes()}


def gripper_goal(position: float, max_effort: float = 0.0) -> Message:
    """The goal of a GripperCommand action."""
    return {"command": {"position": float(position), "max_effort": float(max_effort)}}


def read_gripper_goal(goal: Message) -> float:
    return float(goal["command"]["position"])


def parallel_gripper_goal(joint: str, position: float, max_effort: float = 0.0) -> Message:
    """The goal of a ParallelGripperCommand action. With no effort, the controller uses its own."""
    effort = [max_effort] if max_effort else []
    return {"command": joint_state(header(0), [joint], [position], effort=effort)}


def _floats(values: ArrayLike) -> list[float]:
    return np.asarray(values, float).ravel().tolist()


def _xyz(numbers: list[float]) -> Message:
    return dict(zip("xyz", numbers, strict=True))


def _read_xyz(vector: Message) -> list[float]:
    return [vector[axis] for axis in "xyz"]
