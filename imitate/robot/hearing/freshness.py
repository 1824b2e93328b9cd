"""How old a publisher's latest value is, whatever its clock says the time is."""

import math
from collections import deque

DRIFT = 1e-3
"""Seconds a second by which two sound clocks may part: twice the most that NTP slews one."""
CLOCK_SET_BACK = 1.0
"""Seconds. A stamp this far before the last means a clock that was set, not a straggler."""
ARRIVALS_KEPT = 64


class Freshness:
    """Arrival less stamp is the two clocks' difference plus that message's delay.

    So the least such gap yet seen stands for the clocks, and whatever a message has beyond it is
    age. Old messages out of a backlog and a frozen stamp both show that way. A delay that every
    message has had from the first cannot be told from a difference between clocks.
    """

    def __init__(self) -> None:
        self.stamp: float | None = None
        self._least_gap = math.inf
        self._made = self._arrived = -math.inf
        self._repeated = False
        self._arrivals = deque[float](maxlen=ARRIVALS_KEPT)

    def note(self, stamp: float | None, now: float) -> None:
        """A message has come. With no stamp, it is as new as its arrival."""
        delay = 0.0
        if stamp is not None:
            if self.stamp is None:
                self._least_gap = now - stamp
            elif stamp < self.stamp - CLOCK_SET_BACK:
                self._least_gap = now - stamp - (self._arrived - self._made)
            else:
                self._least_gap = min(now - stamp, self._least_gap + DRIFT * (now - self._arrived))
            delay = now - stamp - self._least_gap
            self._repeated, self.stamp = stamp == self.stamp, stamp
        self._made, self._arrived = now - delay, now
        self._arrivals.append(now)

    @property
    def heard(self) -> bool:
        return bool(self._arrivals)

    @property
    def rate(self) -> float | None:
        """Messages a second, lately."""
        arrivals = self._arrivals.copy()
        span = arrivals[-1] - arrivals[0] if arrivals else 0
        return (len(arrivals) - 1) / span if span else None

    def age(self, now: float) -> float:
        return max(0.0, now - self._made)

    def staleness(self, now: float, limit: float) -> str | None:
        """Why the value is older than `limit` seconds, if it is."""
        if (age := self.age(now)) <= limit:
            return None
        if now - self._arrived >= age / 2:
            cause = "has fallen silent"
        else:
            cause = "repeats a frozen stamp" if self._repeated else "arrives late, from a backlog"
        return f"{cause}, so its value is stale: {age:.2f} s old, where max_age is {limit:g} s"
