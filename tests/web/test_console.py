"""The robot's side of the connection, met by a client that does not behave as the page does."""

import asyncio
import json

import aiohttp
import pytest

from imitate.web.console import FRAMES_IN_FLIGHT
from tests.web.driving import converse

PUSH_UP = {"type": "input", "pushes": [0, 0, 1, 0, 0, 0, 0]}


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[]",
        '{"type": "fly"}',
        '{"type": "input", "pushes": [1]}',
        '{"type": "input", "pushes": [9, 0, 0, 0, 0, 0, 0]}',
        '{"type": "input", "pushes": [NaN, 0, 0, 0, 0, 0, 0]}',
    ],
)
def test_bad_message_moves_nothing_and_ends_only_the_connection(session, puck, text):
    running = session(world := puck())

    async def talk(connect):
        page = await connect()
        await page.send_str(text)
        async for _ in page:
            pass
        assert page.close_code == aiohttp.WSCloseCode.POLICY_VIOLATION

    converse(f"{running.link}drive", talk)
    assert not world.received
    assert not running.running.done()


def test_page_that_draws_nothing_is_sent_no_backlog_and_stalls_nothing(session, puck):
    async def talk(connect):
        page = await connect()
        frames = 0
        while len(world.received) < 30:
            await page.send_json(PUSH_UP)
            await asyncio.sleep(0.02)
        await page.send_json({"type": "finish"})
        async for message in page:
            frames += "pictures" in json.loads(message.data)
        assert frames == FRAMES_IN_FLIGHT

    running = session(world := puck())
    converse(f"{running.link}drive", talk)
