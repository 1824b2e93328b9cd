"""What every observation's listener does: keep the latest sound value, and say what is wrong."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

from imitate.core.spec import Array, Feature
from imitate.data.formats.ros_messages import UnreadableError
from imitate.robot.hearing.freshness import Freshness
from imitate.robot.messages import read_time
from imitate.robot.sensor_settings import Sensor
from imitate.robot.transport import Message

Clock = Callable[[], float]


class Listener(ABC):
    """`receive` runs on the transport's thread, and all else on any other."""

    def __init__(self, sensor: Sensor, clock: Clock) -> None:
        self.sensor, self.clock = sensor, clock
        self.parts = {"": Freshness()}
        """What must each be fresh, by name: the message as a whole, or every joint."""
        self.feature: Feature | None = None
        """None until a message has shown what the profile does not say."""
        self._complaint = (-math.inf, "")

    @abstractmethod
    def keep(self, message: Message) -> list[str]:
        """Store the message's value and return the parts that it gave, or raise UnreadableError."""

    @abstractmethod
    def value(self) -> Array:
        """The latest sound one, in an array that is the caller's."""

    def receive(self, message: Message) -> None:
        now = self.clock()
        try:
            self._require_frame(message)
            stamp = read_time(message) if self.sensor.stamps else None
            for part in self.keep(message):
                self.parts[part].note(stamp, now)
        except UnreadableError as error:
            self.complain(str(error))
        except (KeyError, TypeError, ValueError):
            self.complain(f"sends something that is not a {self.sensor.type}. Correct the type")

    def complain(self, text: str) -> None:
        self._complaint = (self.clock(), text)

    @property
    def heard(self) -> bool:
        return all(part.heard for part in self.parts.values())

    def problem(self, now: float) -> str | None:
        """A complaint lasts as long as a value does, so that one bad message is never missed."""
        when, complaint = self._complaint
        limit = self.sensor.stale_after
        if now - when <= limit or (complaint and not self.heard):
            return complaint
        if not self.heard:
            return self.absence()
        for name, part in self.parts.items():
            if staleness := part.staleness(now, limit):
                return f"at the joint '{name}' {staleness}" if name else staleness
        return None

    def absence(self) -> str | None:
        """What is lacking, though messages come. None if none has."""
        return None

    def _require_frame(self, message: Message) -> None:
        if self.sensor.frame is not None:
            # ROS 1 often writes a frame with a leading slash, which means nothing.
            found = message["header"]["frame_id"].lstrip("/")
            if found != self.sensor.frame.lstrip("/"):
                raise UnreadableError(
                    f"is in the frame '{found}', not '{self.sensor.frame}'. Publish it in that "
                    "frame, or correct the profile"
                )
