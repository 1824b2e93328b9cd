"""A WebSocket to the bridge that fails as soon as it stops keeping up."""

import asyncio
import contextlib
import socket
import struct
from collections.abc import AsyncIterator
from typing import Any

from websockets.asyncio.client import ClientConnection, connect

from imitate.core.progress import log
from imitate.robot import rosbridge_wire as wire

PING_SECONDS = 0.1
MOST_PINGS_MISSED = 10
ANSWER_SECONDS = 5.0


class BridgeError(ConnectionError):
    """The bridge is there, but does not do its part."""


@contextlib.asynccontextmanager
async def connected(url: str) -> AsyncIterator[ClientConnection]:
    """Once connected, raises an ExceptionGroup on failure. wss checks the certificate."""
    bridge = await connect(
        url,
        compression=None,
        proxy=None,
        ping_interval=None,
        open_timeout=ANSWER_SECONDS,
        close_timeout=0.5,
        max_size=wire.LARGEST_FRAME,
        max_queue=4,
    )
    try:
        async with asyncio.TaskGroup() as tasks:
            watching = tasks.create_task(_watch(bridge))
            yield bridge
            watching.cancel()
        await bridge.close()
    finally:
        _reset(bridge)


async def expect(bridge: ClientConnection, op: str) -> wire.Operation:
    """The next operation of a kind, on a connection that nothing else is reading."""
    while (operation := await next_operation(bridge))["op"] != op:
        pass
    return operation


async def next_operation(bridge: ClientConnection) -> wire.Operation:
    while True:
        try:
            return wire.decode(await bridge.recv())
        except ValueError as error:
            log.warning(f"Ignored a malformed frame from rosbridge: {error}")


def service_call(service: str) -> str:
    return wire.encode({"op": "call_service", "id": service, "service": service, "args": {}})


async def ask(bridge: ClientConnection, service: str) -> Any:
    """Call one of rosapi's services, on a connection that nothing else is reading."""
    await bridge.send(service_call(service))
    try:
        response = await asyncio.wait_for(expect(bridge, "service_response"), ANSWER_SECONDS)
    except TimeoutError:
        raise BridgeError(f"{service} does not answer") from None
    if not response.get("result"):
        raise BridgeError(f"{service} failed: {response.get('values')}")
    return response["values"]


async def _watch(bridge: ClientConnection) -> None:
    """A pong waits behind all else in both directions, so this bounds every backlog too."""
    while True:
        pong = asyncio.ensure_future(await bridge.ping())
        # Counting waits rather than seconds forgives the bridge for pauses of our own process.
        for _ in range(MOST_PINGS_MISSED):
            await asyncio.sleep(PING_SECONDS)
            if pong.done():
                break
        else:
            raise BridgeError(f"it is more than {PING_SECONDS * MOST_PINGS_MISSED:g} s behind")
        await pong


def _reset(bridge: ClientConnection) -> None:
    """Otherwise the kernel would deliver old commands once the network came back."""
    if not bridge.transport.is_closing():
        tcp = bridge.transport.get_extra_info("socket")
        tcp.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    bridge.transport.abort()
