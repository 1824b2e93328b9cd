"""Subscriptions that hear every publisher, whatever its QoS.

A best-effort reader matches all publishers, but may lose messages, large ones above all, and is
not given latched ones. A stricter reader is deaf to some publishers. So a topic's readers follow
its publishers.
"""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from imitate.robot import messages
from imitate.robot.listeners import Listeners
from imitate.robot.ros2.conversion import find_class, from_native
from imitate.robot.transport import Message

Quality = tuple[ReliabilityPolicy, DurabilityPolicy]
BEST_EFFORT = (ReliabilityPolicy.BEST_EFFORT, DurabilityPolicy.VOLATILE)
RELIABLE = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE)
LATCHED = (ReliabilityPolicy.RELIABLE, DurabilityPolicy.TRANSIENT_LOCAL)

ECHO_SECONDS = 2.0
"""For how long one reader's event may still come by another."""


class Hearing:
    """One topic. Only the thread that spins `node` may call `follow_publishers` again, since rclpy
    cannot survive a reader being destroyed by another."""

    def __init__(
        self, node: Any, topic: str, type: str, receive: Callable[[Message], None]
    ) -> None:
        self.listeners = Listeners(topic)
        self.listeners.add(receive)
        self._node = node
        self._topic = topic
        self._type = type
        self._class = find_class(type)
        self._readers: dict[Quality, Any] = {}
        self._recent: deque[tuple[float, Message, set[Quality]]] = deque(maxlen=100)
        self.follow_publishers()

    def follow_publishers(self) -> None:
        wanted = self._wanted()
        for quality in wanted - self._readers.keys():
            depth = 1 if self._type in messages.PICTURES else 10
            qos = QoSProfile(depth=depth, reliability=quality[0], durability=quality[1])
            self._readers[quality] = self._node.create_subscription(
                self._class, self._topic, partial(self._receive, quality), qos
            )
        for quality in self._readers.keys() - wanted:
            self._node.destroy_subscription(self._readers.pop(quality))

    def _wanted(self) -> set[Quality]:
        if self._type in messages.STREAMS and self._type not in messages.PICTURES:
            return {BEST_EFFORT}
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        offers = {
            (each.qos_profile.reliability, each.qos_profile.durability) for each in publishers
        }
        if self._type not in messages.STREAMS:
            # A stop button may publish the moment it appears, so no reader waits to see it.
            return {BEST_EFFORT, RELIABLE, *self._readers, *(offers & {LATCHED})}
        return {RELIABLE if offers and offers <= {RELIABLE, LATCHED} else BEST_EFFORT}

    def _receive(self, quality: Quality, native: Any) -> None:
        message = from_native(native)
        if self._type in messages.STREAMS or self._is_new(quality, message):
            self.listeners.tell(message)

    def _is_new(self, quality: Quality, message: Message) -> bool:
        now = time.monotonic()
        for heard, earlier, readers in self._recent:
            if now - heard < ECHO_SECONDS and earlier == message and quality not in readers:
                readers.add(quality)
                return False
        self._recent.append((now, message, {quality}))
        return True
