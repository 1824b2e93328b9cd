"""Keeping simulated time to the clock on the wall."""

import time
from collections.abc import Callable

from imitate.core.progress import log

LARGEST_DEBT = 0.03
"""Seconds of lateness that are made up by hurrying. More would look like a jump of the arm."""
WORTH_SAYING = 0.25
SECONDS_BETWEEN_NOTES = 10.0


class Metronome:
    """On a machine that is too busy, time slips: every tick still happens, only later."""

    def __init__(
        self,
        period: float,
        now: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._period, self._now, self._sleep = period, now, sleep
        self._due = self._next_note = now()
        self.slipped = self._said = 0.0
        """Seconds that simulated time has lost."""

    def wait(self) -> None:
        self._due += self._period
        now = self._now()
        if (lost := now - self._due - LARGEST_DEBT) > 0:
            self._due += lost
            self.slipped += lost
        if self.slipped >= self._said + WORTH_SAYING and now >= self._next_note:
            self._said, self._next_note = self.slipped, now + SECONDS_BETWEEN_NOTES
            log.warning(
                f"This machine is too busy, so the robot has fallen {self.slipped:.1f} s behind "
                "the clock. Close other programs, or lower --image-size or --camera-rate."
            )
        self._sleep(max(0.0, self._due - now))


class Beat:
    """Picks ticks at a rate of its own, which need not divide theirs."""

    def __init__(self, rate: float, tick: float) -> None:
        self._share, self._owed = rate * tick, 1.0

    def is_due(self) -> bool:
        """To be asked once a tick."""
        due = self._owed >= 1 - 1e-9
        self._owed += self._share - due
        return due
