"""Where the page's thread and the control loop meet. Neither ever waits for the other."""

import asyncio
import base64
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

import cv2
import numpy as np
from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import Field

from imitate.core import schema
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays
from imitate.web.controls import SLOTS

STALE_SECONDS = 0.25
"""The page repeats its input five times in this long, so a longer silence means trouble."""
FRAMES_IN_FLIGHT = 3
"""Enough to keep a tunnel busy, and too few for the picture to fall far behind."""
MOST_COMMANDS = 16
JPEG_QUALITY = 92

VerdictName = Literal["keep", "fail", "discard", "redo", "finish"]
Command = Literal["start", "pause", "grip", "choose", "swap", "view"] | VerdictName
VERDICTS = get_args(VerdictName)


@dataclass(frozen=True)
class Message:
    """From the page: what is pushed, that nobody is there, that a frame is drawn, or a command."""

    type: Literal["input", "away", "drawn"] | Command
    pushes: Annotated[
        tuple[Annotated[float, Field(ge=-1, le=1)], ...], Field(min_length=SLOTS, max_length=SLOTS)
    ] = (0.0,) * SLOTS
    bank: Annotated[int, Field(ge=0)] = 0
    choice: Annotated[int, Field(ge=0)] = 0
    repeat: bool = False
    """Sent by a key that is held down."""


@dataclass(frozen=True)
class Input:
    """What the person wants now."""

    is_present: bool
    bank: int
    pushes: Array
    command: Message | None


class Console:
    def __init__(self, layout: dict[str, Any]) -> None:
        """`layout` is the first thing that each page is sent."""
        self._layout = layout
        self._changed = threading.Condition()
        self._heard = -np.inf
        self._bank = 0
        self._pushes, self._taps = np.zeros((2, SLOTS))
        self._commands: deque[Message] = deque()
        self._status: dict[str, Any] = {}
        self._pictures: Arrays = {}
        self._credit = 0
        self._wake: Callable[[], object] = lambda: None

    @property
    def wants_pictures(self) -> bool:
        """False while no page is open, or the page has not drawn those that it was sent."""
        return self._credit > 0

    def show(self, status: dict[str, Any]) -> None:
        """Replace whatever status has not been sent yet."""
        if status != self._status:
            self._status = status
            self._wake()

    def show_pictures(self, pictures: Arrays) -> None:
        self._pictures = pictures
        self._wake()

    def read(self, patience: float = 0.0) -> Input:
        """The input, once there is news or `patience` seconds have passed."""
        with self._changed:
            if patience and not (self._commands or self._taps.any()):
                self._changed.wait(patience)
            is_present = time.monotonic() - self._heard < STALE_SECONDS
            if not is_present:
                self._let_go()
            # A key that went down and up between two steps still counts for one.
            pushes = np.where(self._pushes != 0, self._pushes, self._taps)
            self._taps = np.zeros(SLOTS)
            command = self._commands.popleft() if self._commands else None
            return Input(is_present, self._bank, pushes, command)

    def forget(self) -> None:
        """All that is pushed or waits to be read, but for the verdicts."""
        self._take(Message("away"))

    async def talk(self, page: web.WebSocketResponse) -> None:
        """Serve one page until it leaves."""
        loop, news = asyncio.get_running_loop(), asyncio.Event()
        sender = asyncio.create_task(self._send(page, news))

        self._wake, self._credit = lambda: loop.call_soon_threadsafe(news.set), FRAMES_IN_FLIGHT
        try:
            async for received in page:
                if received.type != WSMsgType.TEXT:
                    break
                message = schema.parse_json(Message, received.data, "the message")
                if message.type == "drawn":
                    self._credit = min(self._credit + 1, FRAMES_IN_FLIGHT)
                    news.set()
                else:
                    self._take(message)
        except InputError:
            pass
        finally:
            self._wake, self._credit = lambda: None, 0
            self._take(Message("away"))
            sender.cancel()
        await page.close(code=WSCloseCode.POLICY_VIOLATION)

    def _take(self, message: Message) -> None:
        with self._changed:
            if message.type == "away":
                self._let_go()
            elif message.type == "input":
                pushes = np.array(message.pushes)
                self._taps = np.where((self._pushes == 0) & (pushes != 0), pushes, self._taps)
                self._pushes, self._bank, self._heard = pushes, message.bank, time.monotonic()
            # A held key must not queue up steps that would go on after it is released.
            elif len(self._commands) < (1 if message.repeat else MOST_COMMANDS):
                self._commands.append(message)
            self._changed.notify()

    def _let_go(self) -> None:
        self._heard = -np.inf
        self._pushes, self._taps = np.zeros((2, SLOTS))
        self._commands = deque(given for given in self._commands if given.type in VERDICTS)

    async def _send(self, page: web.WebSocketResponse, news: asyncio.Event) -> None:
        sent_status, sent_pictures = None, None
        with suppress(ConnectionError):
            await page.send_json({"layout": self._layout}, dumps=schema.to_json)
            while True:
                news.clear()
                status, pictures = self._status, self._pictures
                update: dict[str, Any] = {} if status is sent_status else {"status": status}
                if (pictures or sent_pictures) and pictures is not sent_pictures and self._credit:
                    self._credit -= 1
                    update["pictures"] = [_jpeg(*named) for named in pictures.items()]
                    sent_pictures = pictures
                if update:
                    sent_status = status
                    await page.send_json(update, dumps=schema.to_json)
                if status.get("state") == "done":
                    await page.close()
                await news.wait()


def _jpeg(name: str, pixels: Array) -> dict[str, str]:
    blue_first = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    _, encoded = cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return {"name": name, "jpeg": base64.b64encode(encoded.tobytes()).decode()}
