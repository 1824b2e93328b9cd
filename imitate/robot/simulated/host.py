"""The robot's own end of a transport."""

import functools
from collections.abc import Callable
from typing import Protocol

from imitate.core.progress import log
from imitate.envs.drawn import stream
from imitate.robot.transport import Message

Answer = Callable[[Message, bool], None]
"""Takes a goal's result, and whether the goal ran its course."""

MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)
"""What reading a stranger's message may raise."""
LONGEST_COMPLAINT = 300


class Host(Protocol):
    """The part of `Transport` that a robot needs, and a way to save work that nobody would see."""

    def subscribe(self, topic: str, type: str, receive: Callable[[Message], None]) -> None: ...

    def advertise(self, topic: str, type: str) -> None: ...

    def publish(self, topic: str, message: Message) -> None: ...

    def subscribers(self, topic: str) -> int: ...


class Outlet:
    """A sensor's topic, which loses the share `dropouts` of its messages."""

    def __init__(self, host: Host, topic: str, type: str, dropouts: float, seed: int) -> None:
        self._host, self._topic = host, topic
        self._dropouts, self._random = dropouts, stream(seed, topic)
        host.advertise(topic, type)

    @property
    def is_heard(self) -> bool:
        return self._host.subscribers(self._topic) > 0

    def send(self, message: Message) -> None:
        if self._random.random() >= self._dropouts:
            self._host.publish(self._topic, message)


def complainer() -> Callable[[str, Exception], None]:
    """Logs what was ignored, since ROS tells the sender nothing. A repeat is not logged again."""

    @functools.lru_cache(maxsize=256)
    def once(text: str) -> None:
        log.warning(f"Ignored {text}.")

    def complain(what: str, error: Exception) -> None:
        reason = f"it lacks the field {error}" if isinstance(error, KeyError) else error
        once(f"{what}: {reason}"[:LONGEST_COMPLAINT])

    return complain
