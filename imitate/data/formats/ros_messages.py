"""The numbers and pictures in ROS messages, as `rosbags` decodes them."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from imitate.core.spec import Array
from imitate.data.formats.lazy_frames import decode_as_stored

JOINT_STATE = "sensor_msgs/msg/JointState"
IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"
MOST_NUMBERS = 4096
"""In one message that is not an image."""
ENCODINGS = {
    "rgb8": ("u1", 3, [0, 1, 2]),
    "bgr8": ("u1", 3, [2, 1, 0]),
    "8UC3": ("u1", 3, [2, 1, 0]),
    "rgba8": ("u1", 4, [0, 1, 2]),
    "bgra8": ("u1", 4, [2, 1, 0]),
    "mono8": ("u1", 1, [0]),
    "8UC1": ("u1", 1, [0]),
    "mono16": ("u2", 1, [0]),
    "16UC1": ("u2", 1, [0]),
    "32FC1": ("f4", 1, [0]),
}
"""The type of a channel, how many a pixel has, and which of them make RGB or grey."""


class UnreadableError(Exception):
    """A sound message of a kind that cannot become an array. The text says what to do."""


def stamp(message: Any) -> int | None:
    """In nanoseconds. None if there is no header, or the sender left it at zero."""
    time = getattr(getattr(message, "header", None), "stamp", None)
    return None if time is None else (time.sec * 10**9 + time.nanosec or None)


def numbers(message: Any) -> dict[str, dict[str, float]]:
    """Named numbers, for each array that the topic gives, by what is added to the topic's name."""
    if message.__msgtype__ == JOINT_STATE:
        names = message.name
        fields = {"": message.position, ".velocity": message.velocity, ".effort": message.effort}
    elif message.__msgtype__ == TRAJECTORY:
        # The last point is where the command leads.
        names = message.joint_names
        fields = {"": message.points[-1].positions} if message.points else {}
    else:
        return {"": dict(_flattened(message, ""))}
    if any(len(values) not in (0, len(names)) for values in fields.values()):
        raise UnreadableError("has more or fewer values than joint names. Correct its publisher")
    return {
        suffix: dict(zip(names, values.tolist(), strict=True))
        for suffix, values in fields.items()
        if len(values)
    }


def picture(message: Any) -> Array:
    """(height, width, channels), colours as RGB."""
    fields = vars(message)
    pixels, kept = (compressed_pixels if "format" in fields else raw_pixels)(fields)
    return pixels[..., kept]


def raw_pixels(image: Mapping[str, Any]) -> tuple[Array, list[int]]:
    """An Image's (height, width, channels), seldom copied, and which channels make RGB or grey."""
    if image["encoding"] not in ENCODINGS:
        raise UnreadableError(
            f"has the encoding '{image['encoding']}'. Publish it as one of {', '.join(ENCODINGS)}"
        )
    kind, channels, kept = ENCODINGS[image["encoding"]]
    dtype = np.dtype((">" if image["is_bigendian"] else "<") + kind)
    height, width, step = image["height"], image["width"], image["step"]
    content, row = np.frombuffer(image["data"], np.uint8), width * channels * dtype.itemsize
    if len(content) != height * step or not 0 < row <= step or not height:
        raise UnreadableError(
            f"has {len(content):,} bytes in rows of {step:,}, which is not a {width}×{height} "
            f"picture in {image['encoding']}. Correct its publisher"
        )
    packed = np.ascontiguousarray(content.reshape(height, step)[:, :row])
    return packed.view(dtype).reshape(height, width, channels).astype(kind, copy=False), kept


def compressed_pixels(image: Mapping[str, Any]) -> tuple[Array, list[int]]:
    """As `raw_pixels`, for a CompressedImage."""
    if "compressedDepth" in image["format"]:
        raise UnreadableError("is compressedDepth. Use the raw depth topic instead")
    pixels = np.atleast_3d(decode_as_stored(image["data"]))
    return pixels, [2, 1, 0] if pixels.shape[2] >= 3 else [0]


def _flattened(value: Any, name: str) -> Iterator[tuple[str, float]]:
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            is_constant = field.name.isupper()
            if not is_constant and not field.name.endswith(("header", "layout", "covariance")):
                yield from _flattened(
                    getattr(value, field.name), f"{name}.{field.name}".lstrip(".")
                )
    elif isinstance(value, np.ndarray | list):
        if len(value) > MOST_NUMBERS:
            raise UnreadableError(f"has over {MOST_NUMBERS:,} numbers a message. Leave it out")
        for index, item in enumerate(value):
            yield from _flattened(item, f"{name}.{index}")
    elif isinstance(value, int | float | np.number | np.bool_):
        yield name, float(value)
