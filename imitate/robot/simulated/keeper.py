"""The keeper of the scene, who does a person's part between episodes: resetting and judging."""

import math
from collections.abc import Callable
from typing import Protocol

from imitate.core import seeds
from imitate.core.env import Start
from imitate.core.progress import log

LONGEST_EPISODE = 86_400.0


class Scene(Protocol):
    horizon: float
    """In seconds."""

    @property
    def elapsed(self) -> float:
        """Simulated seconds since `begin`."""

    def arrange(self, start: Start) -> None: ...

    def begin(self) -> None: ...

    def finish(self) -> bool:
        """Whether the scene is a success as it stands."""


class Keeper:
    """The nth episode that counts has the nth start of `imitate eval`, since a start is used up
    only by a verdict. Any request may therefore be repeated."""

    def __init__(self, scene: Scene, seed: int, say: Callable[[str], None]) -> None:
        self._scene, self._say = scene, say
        self._starts = seeds.starts(seeds.Purpose.EVALUATION, seed)
        self._start = self._judged = next(self._starts)
        self.verdicts: list[bool] = []
        self.begun = 0
        self._allowed: float | None = None
        """The seconds that the running episode lasts."""
        self._last_word: str | None = "ready"
        scene.arrange(self._start)

    @property
    def is_ready(self) -> bool:
        return self._last_word == "ready"

    def hear(self, request: str) -> None:
        """Raises ValueError for a request that cannot be met."""
        match request.split():
            case ["reset"] | ["restore"] as words:
                self._abandon()
                self._scene.arrange(self._start if words == ["reset"] else self._judged)
                self._answer("ready")
            case ["begin"]:
                self._begin(0)
            case ["begin", seconds]:
                self._begin(float(seconds))
            case ["end"] if self._allowed is not None:
                self._judge()
            case ["end"] if self._last_word in ("success", "failure"):
                self._answer(self._last_word)
            case ["end"]:
                raise ValueError("no episode has begun")
            case ["abandon"]:
                self._abandon()
            case _:
                raise ValueError("the requests are reset, restore, begin [SECONDS], end, abandon")

    def watch(self) -> None:
        """Judge the episode if its time is up."""
        elapsed = self._scene.elapsed
        if self._allowed and (elapsed > self._allowed or math.isclose(elapsed, self._allowed)):
            self._judge()

    def _begin(self, seconds: float) -> None:
        if not 0 <= seconds <= LONGEST_EPISODE:
            raise ValueError(f"an episode lasts from 0 to {LONGEST_EPISODE:,.0f} seconds")
        if self._allowed is None:
            if not self.is_ready:
                raise ValueError("the scene has not been reset since the last episode")
            self._scene.begin()
            self.begun += 1
        self._allowed = max(seconds, self._allowed or self._scene.horizon)
        self._last_word = None

    def _judge(self) -> None:
        self.verdicts.append(self._scene.finish())
        self._judged, self._start, self._allowed = self._start, next(self._starts), None
        word = "success" if self.verdicts[-1] else "failure"
        log.info(f"Episode {len(self.verdicts):,}: {word} ({sum(self.verdicts):,} so far).")
        self._answer(word)

    def _abandon(self) -> None:
        if self._allowed is not None:
            self._scene.finish()
            self._allowed = None

    def _answer(self, word: str) -> None:
        self._last_word = word
        self._say(word)
