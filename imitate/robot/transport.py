"""Transport: one way to reach ROS topics, whatever carries them."""

from collections.abc import Callable
from typing import Any, Protocol

Message = dict[str, Any]
"""A message's fields by name, always as ROS 2 spells them: stamps have `sec` and `nanosec`.

Arrays of bytes are `bytes`, other arrays are lists, and a missing number is NaN.
"""


class Transport(Protocol):
    """Types are written as in sensor_msgs/JointState. Any thread may call any method."""

    @property
    def link(self) -> int | None:
        """None while the link is down, and otherwise a number that each reconnection changes."""

    def subscribe(self, topic: str, type: str, receive: Callable[[Message], None]) -> None:
        """`receive` runs on the transport's thread, so it must be quick. Subscriptions outlast a
        reconnection, and a topic may have several."""

    def advertise(self, topic: str, type: str) -> None: ...

    def publish(self, topic: str, message: Message) -> None:
        """Never blocks. While the link is down the message is dropped, never kept for later.

        The topic must have been advertised. NaN or infinity raises ValueError.
        """

    def send_goal(self, action: str, type: str, goal: Message) -> None:
        """Like `publish`, for an action. The goal replaces the one before."""

    def topics(self) -> dict[str, str]:
        """The type of each topic that the robot has."""

    def close(self) -> None:
        """Deliver what has been published, then hang up."""
