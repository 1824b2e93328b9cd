"""Goals for a ROS 2 action.

The bridge obeys nothing more on a connection until the goal sent there has ended, not even a
request to cancel it. So a goal that replaces a running one goes on a new connection, and the
action's server drops the old one.
"""

import asyncio
import contextlib

from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed

from imitate.core.progress import log
from imitate.robot.rosbridge.sockets import connected, expect

HEAD_START_SECONDS = 0.2
"""For a running goal to reach its server, lest the next overtake it and be the one dropped."""


class Goals:
    def __init__(self, url: str) -> None:
        self._url = url
        self._waiting: asyncio.Queue[str] = asyncio.Queue(1)

    def replace(self, frame: str) -> None:
        if self._waiting.full():
            self._waiting.get_nowait()
            self._waiting.task_done()
        self._waiting.put_nowait(frame)

    async def delivered(self) -> None:
        await self._waiting.join()

    async def run(self) -> None:
        frame = await self._waiting.get()
        while True:
            async with connected(self._url) as bridge:
                free = True
                while free:
                    await bridge.send(frame)
                    ending = asyncio.create_task(_end_of_goal(bridge))
                    await asyncio.wait([ending], timeout=HEAD_START_SECONDS)
                    self._waiting.task_done()
                    frame = await self._waiting.get()
                    free = ending.done()


async def _end_of_goal(bridge: ClientConnection) -> None:
    with contextlib.suppress(ConnectionClosed):
        answer = await expect(bridge, "action_result")
        if not answer.get("result"):
            log.warning(f"rosbridge sent no goal to {answer.get('action')}: {answer.get('values')}")
