"""Listeners for numbers: joints, poses, wrenches and plain arrays."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from imitate.core.errors import MOST_NAMES_LISTED
from imitate.core.spec import Array, Feature, Quaternion
from imitate.data.formats.ros_messages import MOST_NUMBERS, UnreadableError
from imitate.robot.drive_settings import POSE_NAMES
from imitate.robot.hearing.freshness import Freshness
from imitate.robot.hearing.listener import Clock, Listener
from imitate.robot.messages import read_pose
from imitate.robot.sensor_settings import Sensor
from imitate.robot.transport import Message

QUATERNION = POSE_NAMES[3:]
POINTING_DOWN = (0.0, 1.0, 0.0, 0.0)
UNITS = {"position": "rad", "velocity": "rad/s", "effort": "N m", "force": "N", "torque": "N m"}
UNIT_LENGTH_TOLERANCE = 0.01


class Joints(Listener):
    """Each joint has an age of its own, since one of a topic's publishers may die alone."""

    def __init__(self, sensor: Sensor, clock: Clock) -> None:
        super().__init__(sensor, clock)
        self.parts = {joint: Freshness() for joint in sensor.joints or ()}
        self._field = sensor.field or "position"
        self._values = dict.fromkeys(self.parts, math.nan)
        self._published: set[str] = set()
        if sensor.is_gripper:
            self.feature = _feature(sensor, 1, ("opening",), "1")
        else:
            unit = UNITS[self._field] if sensor.scale is None else None
            self.feature = _feature(sensor, sensor.size or 0, sensor.joints, unit)

    def keep(self, message: Message) -> list[str]:
        names, values = message["name"], message[self._field]
        if not self.heard and len(self._published) < MOST_NUMBERS:
            self._published = self._published.union(names)
        if not len(values) or self.parts.keys().isdisjoint(names):
            return []
        if len(values) != len(names):
            raise UnreadableError(
                f"has {len(values)} values of {self._field} for {len(names)} joints. Correct its "
                "publisher"
            )
        given = {n: value for n, value in zip(names, values, strict=True) if n in self.parts}
        _require_finite(given, given.values())
        self._values = self._values | given
        return list(given)

    def value(self) -> Array:
        values = np.array(list(self._values.values()), np.float64)
        closed, open = self.sensor.closed, self.sensor.open
        if closed is not None and open is not None:
            return (values.mean(keepdims=True) - closed) / (open - closed)
        return _scaled(self.sensor, values)

    def absence(self) -> str | None:
        if not (published := self._published):
            return None
        missing = [joint for joint, part in self.parts.items() if not part.heard]
        if strangers := [joint for joint in missing if joint not in published]:
            others = ", ".join(sorted(published)[:MOST_NAMES_LISTED])
            return f"has no joint {', '.join(strangers)}. Choose from: {others}"
        return f"gives no {self._field} for {', '.join(missing)}. Choose another field"


class Pose(Listener):
    def __init__(self, sensor: Sensor, clock: Clock) -> None:
        super().__init__(sensor, clock)
        self.feature = _feature(sensor, 7, POSE_NAMES, (*"mmm", *"1111"))
        self._usual = np.array(sensor.usual or POINTING_DOWN)
        self._numbers: list[float] = []

    def keep(self, message: Message) -> list[str]:
        numbers = read_pose(message).tolist()
        _require_finite(POSE_NAMES, numbers)
        if abs((length := math.hypot(*numbers[3:])) - 1) > UNIT_LENGTH_TOLERANCE:
            raise UnreadableError(f"has a quaternion of length {length:.3g}. Correct its publisher")
        self._numbers = numbers
        return [""]

    def value(self) -> Array:
        pose = np.array(self._numbers, np.float64)
        pose[3:] /= math.copysign(math.hypot(*pose[3:]), pose[3:] @ self._usual)
        return pose


class Wrench(Listener):
    def __init__(self, sensor: Sensor, clock: Clock) -> None:
        super().__init__(sensor, clock)
        self._field = sensor.field or "force"
        self.feature = _feature(sensor, 3, tuple("xyz"), UNITS[self._field])
        self._numbers: list[float] = []

    def keep(self, message: Message) -> list[str]:
        numbers = [message["wrench"][self._field][axis] for axis in "xyz"]
        _require_finite("xyz", numbers)
        self._numbers = numbers
        return [""]

    def value(self) -> Array:
        return _scaled(self.sensor, self._numbers)


class Numbers(Listener):
    def __init__(self, sensor: Sensor, clock: Clock) -> None:
        super().__init__(sensor, clock)
        self.feature = _feature(sensor, sensor.size) if sensor.size else None
        self._numbers: list[float] = []

    def keep(self, message: Message) -> list[str]:
        numbers = message["data"]
        if not 0 < len(numbers) <= MOST_NUMBERS:
            raise UnreadableError(f"has {len(numbers):,} numbers. Give from 1 to {MOST_NUMBERS:,}")
        feature = self.feature or _feature(self.sensor, len(numbers))
        if len(numbers) != feature.size:
            raise UnreadableError(
                f"has {len(numbers)} numbers, not {feature.size}. Correct its publisher, or the "
                "profile's names"
            )
        _require_finite(feature.names or range(feature.size), numbers)
        self._numbers, self.feature = numbers, feature
        return [""]

    def value(self) -> Array:
        return _scaled(self.sensor, self._numbers)


def _require_finite(names: Iterable[object], values: Iterable[float]) -> None:
    for name, value in zip(names, values, strict=True):
        if not math.isfinite(value):
            raise UnreadableError(f"gives {value} for '{name}': not finite. Check its driver")


def _scaled(sensor: Sensor, values: Array | Sequence[float]) -> Array:
    return np.array(values, np.float64) * (sensor.scale or 1.0) + (sensor.offset or 0.0)


def _feature(
    sensor: Sensor,
    size: int,
    names: tuple[str, ...] | None = None,
    units: str | tuple[str, ...] | None = None,
) -> Feature:
    """As the profile describes it, or else with these names and units."""
    names, units = sensor.names or names, sensor.units or units
    angles = quaternions = None
    if names:
        angles = tuple(map(names.index, sensor.angles or ()))
        orders = (QUATERNION, (*QUATERNION[1:], "qw"))
        quaternions = tuple(
            Quaternion(start, "wxyz" if run == QUATERNION else "xyzw")
            for start in range(size)
            if (run := names[start : start + 4]) in orders
        )
    return Feature(
        "vector",
        (size,),
        "float64",
        names=names,
        units=(units,) * size if isinstance(units, str) else units,
        angles=angles,
        quaternions=quaternions,
        source=sensor.source,
    )
