"""One connection's life. What was sent in one session is never delivered in another."""

import asyncio
from collections.abc import Callable

from websockets.asyncio.client import ClientConnection

from imitate.robot import rosbridge_wire as wire
from imitate.robot.rosbridge.goals import Goals
from imitate.robot.rosbridge.sockets import BridgeError, next_operation, service_call

MOST_FRAMES_WAITING = 1000


class Session:
    """Its methods belong to the event loop's thread."""

    def __init__(self, url: str, bridge: ClientConnection, number: int, ros: int) -> None:
        self.number = number
        self.ros = ros
        self._url = url
        self._bridge = bridge
        self._outbox: asyncio.Queue[str] = asyncio.Queue(MOST_FRAMES_WAITING)
        self._goals: dict[str, Goals] = {}
        self._new_goals: asyncio.Queue[Goals] = asyncio.Queue()
        self._overflowed = asyncio.Event()
        self._answered = asyncio.Event()

    def send(self, frame: str) -> None:
        try:
            self._outbox.put_nowait(frame)
        except asyncio.QueueFull:
            self._overflowed.set()

    def send_goal(self, action: str, frame: str) -> None:
        if action not in self._goals:
            self._goals[action] = Goals(self._url)
            self._new_goals.put_nowait(self._goals[action])
        self._goals[action].replace(frame)

    async def run(self, receive: Callable[[wire.Operation], None]) -> None:
        """Ends only by raising: a command or goal that cannot be delivered is a lost link."""
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._read(receive))
            tasks.create_task(self._write())
            tasks.create_task(self._fail_on_overflow())
            while True:
                tasks.create_task((await self._new_goals.get()).run())

    async def finish(self) -> None:
        """The bridge forgets what it has not yet obeyed when a client leaves. It obeys in order,
        so its answer to one last question shows that all the rest is done."""
        self.send(service_call(wire.TIME_SERVICE))
        await self._answered.wait()
        for goals in self._goals.values():
            await goals.delivered()
        await self._bridge.close()

    async def _read(self, receive: Callable[[wire.Operation], None]) -> None:
        while True:
            operation = await next_operation(self._bridge)
            if operation["op"] == "publish":
                receive(operation)
            elif operation["op"] == "service_response":
                self._answered.set()

    async def _write(self) -> None:
        while True:
            await self._bridge.send(await self._outbox.get())

    async def _fail_on_overflow(self) -> None:
        await self._overflowed.wait()
        raise BridgeError(f"more than {MOST_FRAMES_WAITING:,} messages are waiting to be sent")
