"""The subscribers to one topic."""

from collections.abc import Callable

from imitate.core.progress import log
from imitate.robot.transport import Message


class Listeners:
    """One that raises stops neither the others nor the transport, which must go on to hold."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._receivers: list[Callable[[Message], None]] = []
        self._warned = False

    def add(self, receive: Callable[[Message], None]) -> None:
        self._receivers.append(receive)

    def tell(self, message: Message) -> None:
        for receive in self._receivers:
            try:
                receive(message)
            except Exception as error:
                if not self._warned:
                    log.warning(f"Could not use a message on {self._topic}: {error!r}")
                self._warned = True
