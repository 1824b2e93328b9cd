"""The world as a person meets it: in no hurry, and on show in the page."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from imitate.core.env import Env, Outcome, Snapshot, Start
from imitate.core.spec import Array, Arrays
from imitate.core.timing import timing
from imitate.envs.pacing import DEFAULT_RATE, RealTime
from imitate.web.console import Console
from imitate.web.viewpoint import Viewpoint

LONGEST_SECONDS = 600
SHORTEST_FRAME_SECONDS = 0.03
"""A task that steps faster than this is not shown at every step."""
RECENT_STEPS = 40
MOST_VALUES = 12
State = Literal["homing", "ready", "running", "paused", "unsure", "overtime", "ended", "done"]


class View(Protocol):
    notice: str

    def update(self, now: Snapshot, camera: str | None) -> None: ...


@dataclass
class Status:
    """What the page shows besides pictures."""

    state: State = "ready"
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

    def __init__(self, env: Env, viewpoint: Viewpoint, view: View, console: Console) -> None:
        """`env` keeps real time: it is a `RealTime`, or a robot."""
        self.viewpoint = viewpoint
        self.spec, self.size = env.spec, env.size
        self.status = Status()
        self.is_overtime = False
        self.period = 1 / (env.spec.rate or DEFAULT_RATE)
        self._env, self._view, self._console = env, view, console
        self._now = self._shown = Snapshot({})
        self._shown_at = -np.inf
        self._time = self._paused = 0.0
        self._gaps: deque[float] = deque(maxlen=RECENT_STEPS)

    def reset(self, worlds: Array, starts: Sequence[Start]) -> Snapshot:
        first = self._env.reset(worlds, starts)
        self.status = replace(self.status, state="ready", steps=0, success=None, reward=None)
        self._now = first
        self._time, self._paused, self.is_overtime = 0.0, 0.0, False
        return first

    def wait(self) -> None:
        """Until the next step is due."""
        if isinstance(self._env, RealTime):
            self._env.wait()

    def idle(self) -> Arrays:
        """To be called again and again while nobody drives. Gives the latest observations."""
        self.refresh()
        return self._now.observations

    def judge(self, verdict: str) -> bool | None:
        """Whether the episode is a success, now that the person has said this."""
        return self.status.success

    def conclude(self, success: bool | None) -> None:
        """The episode is over. `success` is None if it is unjudged, or does not count."""

    def leave_out(self, seconds: float) -> None:
        """Take a pause off the clock, since it is neither a late step nor dropped frames."""
        self._paused += seconds

    def step(self, worlds: Array, actions: Array) -> Outcome:
        outcome = self._env.step(worlds, actions)
        assert outcome.after.times is not None
        after = replace(outcome.after, times=(times := outcome.after.times - self._paused))
        self._now = after
        self._count(outcome, times.item())
        # Our simulators can go on past their horizon. Elsewhere a cut may have a better reason.
        self.is_overtime = after.states is not None and outcome.truncated.item()
        is_too_long = self.status.steps * self.period >= LONGEST_SECONDS
        truncated = (outcome.truncated & (not self.is_overtime)) | is_too_long
        return replace(outcome, after=after, truncated=truncated)

    def render(self, world: int) -> Array:
        return self._env.render(world)

    def close(self) -> None:
        """The world stays its maker's to close."""

    def resting_action(self) -> Array | None:
        """The action that leaves absolute targets where they are, if the task's rules can tell."""
        rules = getattr(getattr(self._env, "env", None), "rules", None)
        return rules.resting_action(0) if rules and hasattr(rules, "resting_action") else None

    def refresh(self) -> None:
        """Bring the page up to date. This may draw, so it belongs to the thread that steps."""
        if self._now is not self._shown:
            if time.monotonic() - self._shown_at < SHORTEST_FRAME_SECONDS:
                return
            self._shown, self._shown_at = self._now, time.monotonic()
            self.status.readings = self._readings()
        self._view.update(self._now, self.viewpoint.camera)
        self.status.notice = self._view.notice
        self._console.show(vars(self.status).copy())

    def switch_view(self) -> None:
        self.viewpoint.switch()
        self.status.view = self.viewpoint.camera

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

    def _readings(self) -> tuple[tuple[str, str], ...]:
        names = (name for name, f in self.spec.observations.items() if f.kind != "image")
        return tuple((name, _words(self._now.observations[name])) for name in names)


def _words(values: Array) -> str:
    form = " z.3f" if values.dtype.kind == "f" else "d"
    shown = " ".join(format(value, form) for value in values.ravel()[:MOST_VALUES].tolist())
    return f"{shown} …" if values.size > MOST_VALUES else shown
