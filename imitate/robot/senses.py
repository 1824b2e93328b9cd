"""Senses: a robot's observations, kept up to date from its topics."""

import difflib
import functools
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from imitate.core.errors import InputError
from imitate.core.spec import Arrays, Feature
from imitate.robot.hearing.listener import Clock, Listener
from imitate.robot.hearing.pictures import Camera
from imitate.robot.hearing.vectors import Joints, Numbers, Pose, Wrench
from imitate.robot.messages import FLOAT_ARRAY, JOINT_STATE, POSE, WRENCH
from imitate.robot.sensor_settings import Sensor
from imitate.robot.transport import Transport

VECTORS: dict[str, Callable[[Sensor, Clock], Listener]] = {
    JOINT_STATE: Joints,
    POSE: Pose,
    WRENCH: Wrench,
    FLOAT_ARRAY: Numbers,
}
POLL = 0.005


@dataclass(frozen=True)
class Hearing:
    """How one observation is coming in. Of several joints, the worst."""

    name: str
    topic: str
    rate: float | None
    """Messages a second."""
    age: float | None
    """Seconds."""
    shape: tuple[int, ...] | None
    clock_ahead: float | None
    """Seconds by which the latest stamp leads this computer's clock."""
    note: str | None
    """What is done to a picture."""
    problem: str | None


class Senses:
    """Any thread may call any method. `sizes` gives cameras a height and a width; the others keep
    their own."""

    def __init__(
        self,
        transport: Transport,
        sensors: Mapping[str, Sensor],
        sizes: Mapping[str, tuple[int, int]] | None = None,
        clock: Clock = time.monotonic,
    ) -> None:
        self._transport, self._clock = transport, clock
        self._listeners: dict[str, Listener] = {}
        for name, sensor in sensors.items():
            self._listeners[name] = listener = (
                Camera(sensor, clock, (sizes or {}).get(name))
                if sensor.is_camera
                else VECTORS[sensor.type](sensor, clock)
            )
            for topic in sensor.topics:
                transport.subscribe(topic, sensor.type, listener.receive)

    @property
    def features(self) -> dict[str, Feature]:
        """All of them after `wait`. Before it, those whose shape is already known."""
        listeners = self._listeners.items()
        return {name: one.feature for name, one in listeners if one.feature is not None}

    def wait(self, seconds: float) -> None:
        """Until every observation is sound and fresh, or else name all that are not, and why."""
        deadline = time.monotonic() + seconds
        while self.fault() and time.monotonic() < deadline:
            time.sleep(POLL)
        if self.fault() and (problems := [h.problem for h in self.report() if h.problem]):
            raise InputError(
                "\n  ".join([f"the robot is not heard properly after {seconds:g} s:", *problems])
            )

    def read(self, names: Iterable[str] | None = None) -> Arrays:
        """The latest sound values, with no batch axis. Only the pictures asked for are decoded."""
        wanted = self._listeners if names is None else names
        return {name: self._listeners[name].value() for name in wanted}

    def is_recent(self, name: str, seconds: float) -> bool:
        """Whether this observation is sound, and at most so old."""
        listener, now = self._listeners[name], self._clock()
        ages = (part.age(now) for part in listener.parts.values())
        return not listener.problem(now) and max(ages) <= seconds

    def fault(self) -> str | None:
        """Why the observations cannot be trusted now, if they cannot. It takes microseconds."""
        now = self._clock()
        for name, listener in self._listeners.items():
            if (problem := listener.problem(now)) or not listener.heard:
                return _sentence(name, listener.sensor, problem or "has not been heard")
        return None

    def report(self) -> list[Hearing]:
        """It asks the robot for its topics if one is silent, so it is not for the control loop."""
        published = functools.cache(self._published)
        hearings = []
        for name, listener in self._listeners.items():
            now, sensor, parts = self._clock(), listener.sensor, listener.parts.values()
            problem = listener.problem(now)
            if not problem and not listener.heard:
                problem = _silence(sensor, published())
            stamps = [part.stamp for part in parts if part.stamp is not None]
            hearings.append(
                Hearing(
                    name,
                    ", ".join(sensor.topics),
                    rate=min(part.rate or 0 for part in parts) or None,
                    age=max(part.age(now) for part in parts) if listener.heard else None,
                    shape=listener.feature.shape if listener.feature and listener.heard else None,
                    clock_ahead=min(stamps) - time.time() if stamps else None,
                    note=listener.note if isinstance(listener, Camera) else None,
                    problem=problem and _sentence(name, sensor, problem) + ".",
                )
            )
        return hearings

    def _published(self) -> dict[str, str] | None:
        try:
            return self._transport.topics()
        except InputError:  # A bridge that runs without rosapi cannot list them.
            return None


def mismatch(topic: str, type: str, published: Mapping[str, str]) -> str | None:
    """Why the robot's topics lack this one. ROS answers a wrong name or type with silence."""
    found = published.get(topic, published.get(f"/{topic}"))
    if found is None:
        alike = [other for other, its_type in published.items() if its_type == type]
        nearest = difflib.get_close_matches(topic, alike, n=3, cutoff=0)
        cure = f"nearest of that type: {', '.join(nearest)}" if nearest else f"it has no {type}"
        return f"is not among the robot's topics ({cure}). Start its node, or correct the profile"
    return None if found == type else f"is a {found}, not a {type}. Correct the profile"


def _silence(sensor: Sensor, published: Mapping[str, str] | None) -> str:
    reasons = (mismatch(topic, sensor.type, published) for topic in sensor.topics if published)
    return next(filter(None, reasons), "is silent. Check its name, and that its node is active")


def _sentence(name: str, sensor: Sensor, problem: str) -> str:
    return f"'{name}' from {', '.join(sensor.topics)} {problem}"
