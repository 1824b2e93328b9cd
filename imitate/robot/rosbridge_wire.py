"""The frames of the rosbridge v2 protocol, for both ends of a WebSocket.

Both ends use `websockets` rather than aiohttp: it answers pings whatever its user is doing, and
lets us wait for each pong. A client sends JSON. A server answers in JSON, or in CBOR on a
subscription that asks for it. Besides topics and goals (each answered by an `action_result`), our
client needs a server to offer the two services below, and to obey each connection in order.
"""

import base64
import json
import math
from typing import Any

import cbor2
import numpy as np

from imitate.robot.transport import Message

Operation = dict[str, Any]
"""One frame, such as {"op": "publish", "topic": "/joint_states", "msg": {...}}."""

TIME_SERVICE = "/rosapi/get_time"
"""Answers {"time": stamp}. The stamp's spelling tells ROS 1 from ROS 2."""
TOPICS_SERVICE = "/rosapi/topics"
"""Answers {"topics": [...], "types": [...]}."""

LARGEST_FRAME = 2**27
"""In bytes. The library's own limit, 1 MiB, is less than one 720p picture."""

# RFC 8746's tags for the little-endian arrays that the bridge packs.
TYPED_ARRAYS = {
    69: "<u2",
    70: "<u4",
    71: "<u8",
    72: "i1",
    77: "<i2",
    78: "<i4",
    79: "<i8",
    85: "<f4",
    86: "<f8",
}


def encode(operation: Operation) -> str:
    """A client's frame. Raises ValueError for NaN and infinity, which would reach a controller."""
    return json.dumps(operation, allow_nan=False, separators=(",", ":"), default=_base64)


def encode_for_client(operation: Operation, cbor: bool = False) -> str | bytes:
    """A server's frame. In JSON, NaN and infinity become null, as the official bridge has it."""
    if cbor:
        return cbor2.dumps(operation)
    try:
        return encode(operation)
    except ValueError:
        return encode(_with_nulls(operation))


def decode(frame: str | bytes) -> Operation:
    """Either end's frame, with its `msg` as `Message` describes. Raises ValueError if malformed."""
    try:
        operation = json.loads(frame) if isinstance(frame, str) else cbor2.loads(frame)
        if not isinstance(operation, dict) or not isinstance(operation.get("op"), str):
            raise ValueError("it names no operation")
        if "msg" in operation:
            operation["msg"] = _from_wire(operation["msg"])
    except (cbor2.CBORDecodeError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(repr(error)) from error
    return operation


def for_ros1(value: Any) -> Any:
    """A message with its stamps and durations as ROS 1 spells them."""
    if isinstance(value, list):
        return [for_ros1(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "nanosec" in value:
        return {"secs": value["sec"], "nsecs": value["nanosec"]}
    return {name: for_ros1(field) for name, field in value.items()}


def short_type(name: str) -> str:
    """sensor_msgs/JointState, from that or from sensor_msgs/msg/JointState."""
    package, _, rest = name.partition("/")
    return f"{package}/{rest.rpartition('/')[2]}"


def ros2_type(name: str, kind: str = "msg") -> str:
    """sensor_msgs/msg/JointState, or with the kind `action`, control_msgs/action/GripperCommand."""
    return short_type(name).replace("/", f"/{kind}/")


def _from_wire(value: Any) -> Any:
    if value is None:
        return math.nan
    if isinstance(value, list):
        return [_from_wire(item) for item in value]
    if isinstance(value, cbor2.CBORTag):
        return np.frombuffer(value.value, TYPED_ARRAYS[value.tag]).tolist()
    if not isinstance(value, dict):
        return value
    if "nsecs" in value:
        return {"sec": value["secs"], "nanosec": value["nsecs"]}
    message: Message = {name: _from_wire(field) for name, field in value.items()}
    if isinstance(message.get("data"), str) and ("encoding" in message or "format" in message):
        message["data"] = base64.b64decode(message["data"])
    return message


def _with_nulls(value: Any) -> Any:
    if isinstance(value, list):
        return [_with_nulls(item) for item in value]
    if isinstance(value, dict):
        return {name: _with_nulls(field) for name, field in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _base64(data: bytes) -> str:
    if not isinstance(data, bytes):
        raise TypeError(f"a message cannot hold a {type(data).__name__}")
    return base64.b64encode(data).decode()
