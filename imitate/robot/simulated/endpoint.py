"""A rosbridge v2 server that is a whole ROS graph by itself, for this machine alone."""

import asyncio
import functools
import logging
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from http import HTTPStatus
from typing import Any, TypeVar

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from imitate.core.loopback import LOOPBACK, listen
from imitate.robot import rosbridge_wire as wire
from imitate.robot.simulated.host import MALFORMED, Answer, complainer
from imitate.robot.simulated.session import Session
from imitate.robot.transport import Message

Result = TypeVar("Result")

LARGEST_FRAME = 2**20
MOST_CLIENTS = 32
MOST_OUTGOING = 4096
CLOSING_SECONDS = 0.5


class Endpoint:
    """A `Host`. The port is taken at once, but clients are let in only by `open`.

    What a client publishes reaches the robot and every subscriber. Port 0 takes any that is free.
    """

    def __init__(self, port: int) -> None:
        self._listener = listen(port, "End any other sim-robot, or give another --port.")
        self.url = f"ws://{LOOPBACK}:{self._listener.getsockname()[1]}"
        self._types: dict[str, str] = {}
        self._receivers: dict[str, list[Callable[[Message], None]]] = {}
        self._actions: dict[tuple[str, str], Callable[[Message, Answer], None]] = {}
        self._sessions: tuple[Session, ...] = ()
        self._outgoing: deque[tuple[str, Message]] = deque(maxlen=MOST_OUTGOING)
        self._is_woken = False
        self._is_refusing = False
        self._complain = complainer()
        self._server: Server | None = None
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="bridge", daemon=True)
        self._thread.start()

    def open(self) -> None:
        self._server = self._await(self._serve())

    def close(self) -> None:
        self._await(self._shut())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._listener.close()

    def advertise(self, topic: str, type: str) -> None:
        self._types[topic] = type

    def subscribe(self, topic: str, type: str, receive: Callable[[Message], None]) -> None:
        self._types[topic] = type
        self._receivers.setdefault(topic, []).append(receive)

    def serve_goals(self, action: str, type: str, take: Callable[[Message, Answer], None]) -> None:
        self._actions[action, type] = take

    def subscribers(self, topic: str) -> int:
        return sum(topic in session.feeds for session in self._sessions)

    def publish(self, topic: str, message: Message) -> None:
        if self.subscribers(topic):
            self._outgoing.append((topic, message))
            if not self._is_woken:  # Waking the loop costs more than a small message does.
                self._is_woken = True
                self._loop.call_soon_threadsafe(self._flush)

    def refuse(self, is_refusing: bool) -> None:
        """While this holds, nobody is connected, as if the cable were out."""
        self._is_refusing = is_refusing
        if is_refusing:
            self._await(self._cut())

    def topics(self) -> dict[str, str]:
        others = [pair for session in self._sessions for pair in session.advertised.items()]
        return dict(reversed(others)) | self._types

    def relay(self, topic: str, type: str, message: Message) -> None:
        if (known := self._types.get(topic, type)) != type:
            raise ValueError(f"the topic's type is {known}, not {type}")
        for receive in self._receivers.get(topic, ()):
            receive(message)
        self._deliver(topic, message)

    def start_goal(self, action: str, type: str, goal: Message, answer: Answer) -> None:
        if (action, type) not in self._actions:
            raise ValueError(f"there is no such action of the type {type}")
        self._actions[action, type](goal, functools.partial(self._call_soon, answer))

    def _call_soon(self, act: Callable[..., None], *arguments: object) -> None:
        self._loop.call_soon_threadsafe(act, *arguments)

    def _await(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def _flush(self) -> None:
        self._is_woken = False
        while self._outgoing:
            self._deliver(*self._outgoing.popleft())

    def _deliver(self, topic: str, message: Message) -> None:
        for session in self._sessions:
            if feed := session.feeds.get(topic):
                feed.offer({"op": "publish", "topic": topic, "msg": message})

    async def _serve(self) -> Server:
        quiet = logging.Logger("bridge", logging.CRITICAL)  # A failed handshake is not news.
        return await serve(
            self._talk,
            sock=self._listener,
            origins=[None],  # Any web page could otherwise drive the arm. Browsers always send one.
            process_request=self._admit,
            compression=None,
            max_size=LARGEST_FRAME,
            close_timeout=CLOSING_SECONDS,
            logger=quiet,
        )

    def _admit(self, connection: ServerConnection, _: Request) -> Response | None:
        if self._is_refusing or len(self._sessions) >= MOST_CLIENTS:
            return connection.respond(HTTPStatus.SERVICE_UNAVAILABLE, "No more clients for now.\n")
        return None

    async def _talk(self, connection: ServerConnection) -> None:
        session = Session(connection, self)
        self._sessions += (session,)
        try:
            with suppress(ConnectionClosed):
                async for frame in connection:
                    self._obey(session, frame)
        finally:
            self._sessions = tuple(other for other in self._sessions if other is not session)
            session.close()

    def _obey(self, session: Session, frame: str | bytes) -> None:
        what = "a frame"
        try:
            operation = wire.decode(frame)
            what = (
                f"{operation['op']} {operation.get('topic', operation.get('action', ''))}".strip()
            )
            session.obey(operation)
        except MALFORMED as error:
            self._complain(what, error)

    async def _cut(self) -> None:
        for session in self._sessions:
            session.connection.transport.abort()

    async def _shut(self) -> None:
        if self._server:
            self._flush()
            await asyncio.sleep(0)  # The feeds send what they hold, such as the last verdict.
            self._server.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._server.wait_closed(), CLOSING_SECONDS)
            await self._cut()
            for task in (others := asyncio.all_tasks() - {asyncio.current_task()}):
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
