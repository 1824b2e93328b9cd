"""The time and the steps that one fine-tuning may take."""

import math
import threading
import time
from dataclasses import dataclass

INTERRUPTED, OUT_OF_TIME, OUT_OF_STEPS = "interrupted", "out of time", "out of steps"
RELIABLE = "reliable"
SAVING_SECONDS = 1.5
"""Kept for writing the policy and its picture."""


class Halt(Exception):  # noqa: N818 (it is a decision, not a fault)
    """Ends whatever is being played. The message is the reason."""


@dataclass
class Budget:
    seconds: float
    steps: int | None
    began: float
    """By `time.perf_counter`. Resuming moves it back by the time already spent."""
    stop: threading.Event

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.began

    @property
    def left(self) -> float:
        """Seconds."""
        return 0.99 * self.seconds - SAVING_SECONDS - self.elapsed

    def resume(self, spent: float, reserve: float) -> None:
        """Count the seconds of an earlier run, but not so as to leave less than `reserve`."""
        self.began -= spent
        self.seconds += min(spent, max(0, reserve - self.left))

    def require(self, steps: int = 0, seconds: float = 0) -> None:
        """Halt, unless there is room for so many steps in all, and for so many seconds more."""
        if self.stop.is_set():
            raise Halt(INTERRUPTED)
        if steps > (self.steps or math.inf):
            raise Halt(OUT_OF_STEPS)
        if seconds > self.left:
            raise Halt(OUT_OF_TIME)
