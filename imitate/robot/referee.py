"""Referee: whoever resets the scene and judges each episode, by topic or by key."""

import time
from collections.abc import Callable

from imitate.core.progress import log
from imitate.robot import messages
from imitate.robot.profile import Episodes
from imitate.robot.transport import Transport

READY, SUCCESS, FAILURE = "ready", "success", "failure"
POLL, REPEAT, REMIND = 0.01, 0.5, 3.0
"""Seconds between looks for an answer, between requests, and before saying what is awaited."""
SCENES = {"reset": "Reset the scene", "restore": "Put the objects as the demonstration began"}


class Referee:
    """`sleep` raises if the run is stopped. With no topic and no person, nothing is awaited."""

    def __init__(
        self, settings: Episodes, transport: Transport, sleep: Callable[[float], None]
    ) -> None:
        self._settings, self._transport, self._sleep = settings, transport, sleep
        self.has_keys = False
        """Whether a person is there to answer through `tell`."""
        self.scene = "reset"
        """What to ask for before an episode: one of `SCENES`."""
        self._word: str | None = None
        self._is_running = False
        if settings.request:
            transport.advertise(settings.request, messages.STRING)
        if settings.answer:
            transport.subscribe(settings.answer, messages.STRING, lambda m: self.tell(m["data"]))

    def tell(self, word: str) -> None:
        """From any thread. A word out of turn is ignored, as is a second verdict."""
        if self._word is None and word in ((SUCCESS, FAILURE) if self._is_running else (READY,)):
            self._word = word

    def await_scene(self) -> None:
        self.abandon()
        self._word = None
        self._await(self.scene, f"{SCENES[self.scene]}, stand clear, and press Enter.")

    def begin(self, seconds: float | None) -> None:
        """`seconds` is the least that the episode should be allowed, if the actor says."""
        self._is_running, self._word = True, None
        self._request("begin" if seconds is None else f"begin {seconds:g}")

    @property
    def is_running(self) -> bool:
        return self._is_running

    @property
    def has_judged(self) -> bool:
        return self._is_running and self._word is not None

    def verdict(self) -> bool | None:
        """End the episode. None if there is nobody to judge it."""
        self._await("end", "The episode is over. Press s for success, or f for failure.")
        self._is_running = False
        return None if self._word is None else self._word == SUCCESS

    def abandon(self) -> None:
        """The running episode, if any, does not count."""
        if self._is_running:
            self._is_running = False
            self._request("abandon")

    def _await(self, request: str, prompt: str) -> None:
        topic, began = self._settings.answer, time.monotonic()
        self._request(request)
        asked, is_prompted = began, False
        while self._word is None and (topic or self.has_keys):
            if (now := time.monotonic()) - asked > REPEAT:
                self._request(request)
                asked = now
            if not is_prompted and (not topic or now - began > REMIND):
                log.warning(
                    prompt if self.has_keys else f"'{request}' awaits its answer on {topic}"
                )
                is_prompted = True
            self._sleep(POLL)

    def _request(self, text: str) -> None:
        if self._settings.request:
            self._transport.publish(self._settings.request, {"data": text})
