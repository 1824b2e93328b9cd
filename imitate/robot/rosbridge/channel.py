"""A connection to the bridge, on a thread of its own, that mends itself."""

import asyncio
import contextlib
import itertools
import threading
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any, TypeVar

from imitate.robot import messages
from imitate.robot import rosbridge_wire as wire
from imitate.robot.listeners import Listeners
from imitate.robot.rosbridge.session import Session
from imitate.robot.rosbridge.sockets import ask, connected
from imitate.robot.transport import Message

RETRY_SECONDS = 0.25
CLOSING_SECONDS = 2.0
SHORTEST_SILENCE = 1.0
LONGEST_SILENCE = 8.0

T = TypeVar("T")


@dataclass
class Subscription:
    topic: str
    type: str
    listeners: Listeners
    heard: float = field(default_factory=time.monotonic)
    patience: float = SHORTEST_SILENCE

    def frame(self, op: str) -> str:
        operation: wire.Operation = {"op": op, "id": self.topic, "topic": self.topic}
        if op == "subscribe":
            operation["type"] = self.type
            if self.type in messages.PICTURES:
                operation |= {"compression": "cbor", "queue_length": 1}
        return wire.encode(operation)


class Channel:
    """Any thread may use the public methods. They take effect in the order of the calls."""

    def __init__(self, url: str, name: str) -> None:
        self.session: Session | None = None
        self.error: BaseException | None = None
        """Why the last session ended, or never began."""
        self._url = url
        self._subscriptions: dict[str, Subscription] = {}
        self._adverts: dict[str, str] = {}
        self._closing = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def soon(self, function: Callable[..., None], *arguments: Any) -> None:
        """Run a function on the channel's thread, unless the channel is closed."""
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function, *arguments)

    def wait_for(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def subscribe(self, topic: str, type: str, receive: Callable[[Message], None]) -> None:
        self.soon(self._subscribe, topic, type, receive)

    def advertise(self, topic: str, type: str) -> None:
        self.soon(self._advertise, topic, type)

    def close(self) -> None:
        self.soon(self._closing.set)
        self._thread.join()

    def _subscribe(self, topic: str, type: str, receive: Callable[[Message], None]) -> None:
        if topic not in self._subscriptions:
            self._subscriptions[topic] = Subscription(topic, type, Listeners(topic))
            self._send(self._subscriptions[topic].frame("subscribe"))
        self._subscriptions[topic].listeners.add(receive)

    def _advertise(self, topic: str, type: str) -> None:
        if topic not in self._adverts:
            self._adverts[topic] = wire.encode({"op": "advertise", "topic": topic, "type": type})
            self._send(self._adverts[topic])

    def _send(self, frame: str) -> None:
        if self.session:
            self.session.send(frame)

    def _receive(self, operation: wire.Operation) -> None:
        subscription = self._subscriptions.get(str(operation.get("topic")))
        if subscription and isinstance(operation.get("msg"), dict):
            subscription.heard = time.monotonic()
            subscription.listeners.tell(operation["msg"])

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._live())

    async def _live(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            work = [tasks.create_task(self._reconnect()), tasks.create_task(self._resubscribe())]
            await self._closing.wait()
            if self.session:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self.session.finish(), CLOSING_SECONDS)
            for task in work:
                task.cancel()

    async def _reconnect(self) -> None:
        for number in itertools.count():
            try:
                await self._serve(number)
            except Exception as error:
                self.error = first_cause(error)
            if self._closing.is_set():
                return
            await asyncio.sleep(RETRY_SECONDS)

    async def _serve(self, number: int) -> None:
        async with connected(self._url) as bridge:
            ros = 1 if "secs" in (await ask(bridge, wire.TIME_SERVICE))["time"] else 2
            session = Session(self._url, bridge, number, ros)
            for advert in self._adverts.values():
                session.send(advert)
            for subscription in self._subscriptions.values():
                subscription.heard = time.monotonic()
                session.send(subscription.frame("subscribe"))
            self.session = session
            try:
                await session.run(self._receive)
            finally:
                self.session = None

    async def _resubscribe(self) -> None:
        """The ROS 2 bridge picks a subscription's QoS once, and may be deaf to a later publisher.

        Events are left alone: they are silent anyway, and a stop could fall into the gap.
        """
        while True:
            await asyncio.sleep(RETRY_SECONDS)
            if not self.session or self.session.ros == 1:
                continue
            for subscription in self._subscriptions.values():
                silence = time.monotonic() - subscription.heard
                if subscription.type in messages.STREAMS and silence > subscription.patience:
                    self._send(subscription.frame("unsubscribe"))
                    self._send(subscription.frame("subscribe"))
                    subscription.heard = time.monotonic()
                    subscription.patience = min(2 * subscription.patience, LONGEST_SILENCE)


def first_cause(error: BaseException) -> BaseException:
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
