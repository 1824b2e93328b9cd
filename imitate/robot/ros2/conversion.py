"""Between our Message dictionaries and the classes that ROS 2 generates."""

import array
import importlib
import re
from typing import Any

import numpy as np

from imitate.core.errors import UnavailableError
from imitate.robot.transport import Message

ITEM_TYPE = re.compile(r"\w+/\w+")
"""Within a field's type, such as sequence<trajectory_msgs/JointTrajectoryPoint>."""


def find_class(type: str, kind: str = "msg") -> Any:
    package, _, name = type.partition("/")
    try:
        return getattr(importlib.import_module(f"{package}.{kind}"), name)
    except (ImportError, AttributeError):
        raise UnavailableError(
            f"this ROS 2 workspace lacks {package}/{kind}/{name}. Install or build {package}, and "
            "source the workspace again."
        ) from None


def to_native(message: Message, native: Any) -> Any:
    """Fill in a new native message."""
    for name, value in message.items():
        if isinstance(value, dict):
            to_native(value, getattr(native, name))
        elif isinstance(value, bytes):
            # Given anything else, the class checks each byte in Python.
            setattr(native, name, array.array("B", value))
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            item = find_class(ITEM_TYPE.findall(native.get_fields_and_field_types()[name])[0])
            setattr(native, name, [to_native(fields, item()) for fields in value])
        else:
            setattr(native, name, value)
    return native


def from_native(value: Any) -> Any:
    if hasattr(value, "get_fields_and_field_types"):
        fields = value.get_fields_and_field_types()
        return {name: from_native(getattr(value, name)) for name in fields}
    if isinstance(value, array.array | np.ndarray):
        numbers = np.asarray(value)
        return numbers.tobytes() if numbers.dtype == np.uint8 else numbers.tolist()
    if isinstance(value, list):
        return [from_native(item) for item in value]
    return value
