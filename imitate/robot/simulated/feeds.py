"""What waits to be sent to one client on one topic."""

import asyncio
import time
from collections import deque
from contextlib import suppress

from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from imitate.robot import rosbridge_wire as wire
from imitate.robot.simulated.host import MALFORMED

USUAL_QUEUE, LONGEST_QUEUE = 10, 32
LONGEST_THROTTLE = 3_600_000


class Feed:
    """A bounded queue that loses its oldest frames, so a slow client costs neither time nor memory.

    `options` are those of rosbridge's `subscribe`. As there, frames that come too soon for the
    `throttle_rate` are dropped unless there is a `queue_length`. Lives on the event loop.
    """

    def __init__(self, connection: ServerConnection, options: wire.Operation) -> None:
        compression = options.get("compression") or "none"
        if compression not in ("none", "cbor"):
            raise ValueError(f"its compression is '{compression}', but must be none or cbor")
        self._connection, self._is_cbor = connection, compression == "cbor"
        self._pause = _bounded(options.get("throttle_rate"), LONGEST_THROTTLE) / 1000
        self._length = _bounded(options.get("queue_length"), LONGEST_QUEUE)
        self._waiting: deque[wire.Operation] = deque(maxlen=self._length or USUAL_QUEUE)
        self._arrived, self._opens = asyncio.Event(), 0.0
        self._task = asyncio.create_task(self._send())

    def offer(self, operation: wire.Operation) -> None:
        if self._pause and not self._length:
            if time.monotonic() < self._opens:
                return
            self._opens = time.monotonic() + self._pause
        self._waiting.append(operation)
        self._arrived.set()

    def close(self) -> None:
        self._task.cancel()

    async def _send(self) -> None:
        with suppress(ConnectionClosed):
            while await self._arrived.wait():
                self._arrived.clear()
                while self._waiting:
                    await self._send_oldest()
                    if self._pause and self._length:
                        await asyncio.sleep(self._pause)

    async def _send_oldest(self) -> None:
        # Another client's message may hold what this one's encoding cannot.
        with suppress(*MALFORMED):
            frame = wire.encode_for_client(self._waiting.popleft(), self._is_cbor)
            await self._connection.send(frame)


def _bounded(value: float | None, most: int) -> int:
    return min(max(int(value or 0), 0), most)
