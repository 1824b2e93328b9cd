"""One `[observations.NAME]` table of a robot's profile: which topic gives it, and how."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Literal

from imitate.core.errors import InputError, require_between
from imitate.robot.messages import (
    COMPRESSED_IMAGE,
    FLOAT_ARRAY,
    IMAGE,
    JOINT_STATE,
    PICTURES,
    POSE,
    WRENCH,
)

_LABELS = ("names", "units", "scale", "offset")
KEYS = {
    JOINT_STATE: ("joints", "field", "closed", "open", *_LABELS),
    POSE: ("frame", "usual"),
    WRENCH: ("field", "frame", "scale", "offset"),
    FLOAT_ARRAY: ("angles", *_LABELS),
    IMAGE: ("window", "fit", "scale"),
    COMPRESSED_IMAGE: ("window", "fit", "scale"),
}
"""For each type of message, the keys that it takes beyond those that all do."""
COMMON_KEYS = ("topic", "type", "max_age", "stamps", "source")
FIELDS = {JOINT_STATE: ("position", "velocity", "effort"), WRENCH: ("force", "torque")}
MAX_AGE, MAX_PICTURE_AGE = 0.25, 0.5


@dataclass(frozen=True)
class Sensor:
    topic: str | tuple[str, ...]
    """Joints may be spread over a list of topics."""
    type: str
    """One of `KEYS`. ROS 2's spelling, with /msg/ in the middle, will do."""
    joints: tuple[str, ...] | None = None
    """As the robot names them, in the order that the observation has."""
    field: str | None = None
    """Of joints: position (the default), velocity or effort. Of a wrench: force or torque."""
    closed: float | None = None
    open: float | None = None
    """A gripper's joint positions. The observation is then one number, 0 closed to 1 open."""
    names: tuple[str, ...] | None = None
    """Of the components, as policies know them. Joints keep the robot's names by default."""
    units: str | tuple[str, ...] | None = None
    """After scaling: one for all the components, or one each. Joints are taken to be revolute."""
    angles: tuple[str, ...] | None = None
    """The names of the components that wrap around."""
    scale: float | tuple[float, ...] | None = None
    offset: float | tuple[float, ...] | None = None
    """The observation is the robot's value × scale + offset."""
    frame: str | None = None
    """The `frame_id` that every message must have. A pose needs one."""
    usual: tuple[float, float, float, float] | None = None
    """Of a rotation's two quaternions, the one nearer to this (wxyz) is given. The default is a
    gripper that points down, as in the arm tasks; their objects have [1, 0, 0, 0]."""
    window: tuple[int, int, int, int] | None = None
    """The part of the picture to use: left, top, width and height in pixels."""
    fit: Literal["crop", "stretch"] | None = None
    """What to do with a picture of other proportions than needed. The default keeps its middle."""
    max_age: float | None = None
    """Seconds after which a value is stale: 0.25 by default, and 0.5 for a picture."""
    stamps: bool = True
    """False judges age by arrival alone, for stamps that do not keep real time (Gazebo's)."""
    source: Literal["sensed", "simulator"] = "sensed"

    def __post_init__(self) -> None:
        object.__setattr__(self, "type", self.type.replace("/msg/", "/"))
        if not self.topics or not all(topic.strip("/") for topic in self.topics):
            raise InputError("an observation has no topic. Give one, as in /joint_states.")
        if self.type not in KEYS:
            raise self._refusal(f"has the type '{self.type}'. Choose from: {', '.join(KEYS)}")
        for key in (field.name for field in dataclasses.fields(self)):
            if getattr(self, key) is not None and key not in COMMON_KEYS + KEYS[self.type]:
                raise self._refusal(f"is a {self.type}, which takes no '{key}'. Remove it")
        require_between(f"the max_age of {self.topics[0]}", self.max_age, 0.001, 60)
        self._require_what_the_type_needs()
        self._require_sound_numbers()

    @property
    def topics(self) -> tuple[str, ...]:
        return (self.topic,) if isinstance(self.topic, str) else self.topic

    @property
    def is_camera(self) -> bool:
        return self.type in PICTURES

    @property
    def is_gripper(self) -> bool:
        return self.closed is not None

    @property
    def stale_after(self) -> float:
        return self.max_age or (MAX_PICTURE_AGE if self.is_camera else MAX_AGE)

    @property
    def size(self) -> int | None:
        """How many numbers the observation has. None if only a message can tell."""
        if self.type == JOINT_STATE:
            return 1 if self.is_gripper else len(self.joints or ())
        if self.type == FLOAT_ARRAY:
            return len(self.names) if self.names else None
        return {POSE: 7, WRENCH: 3}.get(self.type)

    def _require_what_the_type_needs(self) -> None:
        if len(self.topics) > 1 and self.type != JOINT_STATE:
            raise self._refusal("has several topics, which only joints can. Give one")
        if self.type == JOINT_STATE and not self.joints:
            raise self._refusal('names no joints. Add them in order: joints = ["…", "…"]')
        for key, names in (("joints", self.joints), ("names", self.names)):
            if names and len(set(names)) < len(names):
                raise self._refusal(f"repeats a name in '{key}'. Give each once")
        if self.type == POSE and self.frame is None:
            raise self._refusal('has no frame. Add its messages\' frame_id: frame = "base_link"')
        fields = FIELDS.get(self.type, ())
        if self.field not in fields and (self.field is not None or self.type == WRENCH):
            raise self._refusal(f"needs a 'field' that is one of: {', '.join(fields)}")
        if (self.closed is None) != (self.open is None) or (
            self.is_gripper and self.closed == self.open
        ):
            raise self._refusal("needs both 'closed' and 'open', and they must differ")
        if self.is_gripper and (self.scale, self.offset, self.field) != (None, None, None):
            raise self._refusal("has 'closed' and 'open', so it takes no scale, offset or field")
        if strays := set(self.angles or ()) - set(self.names or ()):
            raise self._refusal(f"has the angle '{min(strays)}', which is not among its 'names'")

    def _require_sound_numbers(self) -> None:
        for key in _LABELS:
            values = getattr(self, key)
            if isinstance(values, tuple) and self.size is None:
                cure = "Give one value" if self.is_camera else "Add its components' 'names'"
                raise self._refusal(f"has a list for '{key}', but no known length. {cure}")
            if isinstance(values, tuple) and len(values) != self.size:
                raise self._refusal(f"has {len(values)} values in '{key}'. Give {self.size}")
        for key in ("closed", "open", "scale", "offset", "usual"):
            values = getattr(self, key)
            numbers = values if isinstance(values, tuple) else (values,)
            if not all(number is None or math.isfinite(number) for number in numbers):
                raise self._refusal(f"has {values} for '{key}'. Give finite numbers")
            if (key == "scale" and 0 in numbers) or (key == "usual" and values == (0, 0, 0, 0)):
                raise self._refusal(f"has zero for '{key}', which leaves nothing. Correct it")
        if self.window and (min(self.window[:2]) < 0 or min(self.window[2:]) < 1):
            raise self._refusal("has an empty or negative 'window'. Give left, top, width, height")

    def _refusal(self, complaint: str) -> InputError:
        return InputError(f"the observation from {self.topics[0]} {complaint}.")
