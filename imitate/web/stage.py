"""The world as a person meets it: in no hurry, and on show in the page."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from imitate.core.env import Outcome, Snapshot, Start
from imitate.core.errors import UnavailableError
from imitate.core.progress import log
from imitate.core.spec import Array, Arrays
from imitate.core.timing import timing
from imitate.envs.pacing import RECENT_STEPS, RealTime
from imitate.web.console import Console
from imitate.web.viewpoint import Viewpoint

LONGEST_SECONDS = 600
SHORTEST_FRAME_SECONDS = 0.03
"""A task that steps faster than this is not drawn at every step."""
MOST_VALUES = 12
VIEW = ""
"""The name of the picture that is only for the person, which no observation can have."""


@dataclass
class Status:
    """What the page shows besides pictures."""

    state: Literal["ready", "running", "paused", "unsure", "overtime", "ended", "done"] = "ready"
    driver: str = "person"
    view: str | None = None
    kept: int = 0
    discarded: int = 0
    steps: int = 0
    """In this episode."""
    success: bool | None = None
    reward: float | None = None
    """Summed over this episode."""
    is_closed: bool = False
    """The gripper that the person's keys work."""
    rate: float | None = None
    late: int = 0
    dropped: int = 0
    readings: tuple[tuple[str, str], ...] = ()
    """Each observation that is not an image: its name, and its first values."""
    notice: str = ""


class Stage:
    """One world, whose clock leaves out pauses, and whose horizon does not cut a person off."""

    def __init__(self, env: RealTime, viewpoint: Viewpoint, console: Console) -> None:
        self.viewpoint = viewpoint
        self.spec, self.size, self.wait = env.spec, env.size, env.wait
        self.status = Status()
        self.is_overtime = False
        self.period = 1 / env.nominal_rate
        self._env, self._console = env, console
        self._observations: Arrays = {}
        self._is_drawn, self._drawn_at = True, -np.inf
        self._time = self._paused = 0.0
        self._gaps: deque[float] = deque(maxlen=RECENT_STEPS)

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        first = self._env.reset(worlds, starts)
        self.status = replace(self.status, state="ready", steps=0, success=None, reward=None)
        self._observations, self._is_drawn = first.observations, False
        self._time, self._paused, self.is_overtime = 0.0, 0.0, False
        return first

    def leave_out(self, seconds: float) -> None:
        """Take a pause off the clock, since it is neither a late step nor dropped frames."""
        self._paused += seconds

    def step(self, worlds: Array, actions: Array) -> Outcome:
        outcome = self._env.step(worlds, actions)
        assert outcome.after.times is not None
        after = replace(outcome.after, times=(times := outcome.after.times - self._paused))
        self._observations, self._is_drawn = after.observations, False
        self._count(outcome, times.item())
        # Our simulators can go on past their horizon. Elsewhere a cut may have a better reason.
        self.is_overtime = after.states is not None and outcome.truncated.item()
        is_too_long = self.status.steps * self.period >= LONGEST_SECONDS
        truncated = (outcome.truncated & (not self.is_overtime)) | is_too_long
        return replace(outcome, after=after, truncated=truncated)

    def render(self, world: int) -> Array:
        return self.viewpoint.picture()

    def close(self) -> None:
        """The world stays its maker's to close."""

    def refresh(self) -> None:
        """Bring the page up to date. This draws, so it belongs to the thread that steps."""
        pictures, now = None, time.monotonic()
        is_due = now - self._drawn_at >= SHORTEST_FRAME_SECONDS
        if not self._is_drawn and is_due and self._console.wants_pictures:
            pictures, self._is_drawn, self._drawn_at = self._pictures(), True, now
            self.status.readings = self._readings()
        self._console.show(vars(self.status).copy(), pictures)

    def switch_view(self) -> None:
        self.viewpoint.switch()
        self.status.view, self._is_drawn = self.viewpoint.camera, False

    def finish(self) -> None:
        self.status.state = "done"
        self._console.show(vars(self.status).copy())

    def _count(self, outcome: Outcome, now: float) -> None:
        status, measured = self.status, timing(np.array([self._time, now]), 1 / self.period)
        status.late += measured.late
        status.dropped += measured.dropped
        if status.steps:
            self._gaps.append(now - self._time)
            status.rate = round(len(self._gaps) / sum(self._gaps), 1)
        status.steps, self._time = status.steps + 1, now
        status.success = None if outcome.success is None else outcome.success.item()
        if outcome.rewards is not None and np.isfinite(outcome.rewards).all():
            status.reward = (status.reward or 0.0) + outcome.rewards.item()

    def _pictures(self) -> Arrays:
        pictures = {
            name: self._observations[name][0]
            for name, feature in self.spec.observations.items()
            if feature.kind == "image" and feature.shape[2:] in ((), (1,), (3,))
        }
        if not self.status.notice:
            try:
                pictures = {VIEW: self.render(0), **pictures}
            except UnavailableError as error:
                self.status.notice = str(error)
                log.warning(f"there is no live view: {error}")
        return pictures

    def _readings(self) -> tuple[tuple[str, str], ...]:
        def words(values: Array) -> str:
            form = " z.3f" if values.dtype.kind == "f" else "d"
            shown = " ".join(format(value, form) for value in values.ravel()[:MOST_VALUES].tolist())
            return f"{shown} …" if values.size > MOST_VALUES else shown

        names = (name for name, f in self.spec.observations.items() if f.kind != "image")
        return tuple((name, words(self._observations[name])) for name in names)
