"""Guard: the only way from this program to a robot's controllers.

It watches for faults on a thread of its own, so that a stalled policy or disk delays no hold. One
lock covers each check with the commands that it allows, so no command can follow a hold.
"""

import functools
import math
import operator
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

import numpy as np

from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays
from imitate.robot.driving.drivers import ArmDriver, GripperDriver
from imitate.robot.driving.governor import BreachError
from imitate.robot.meaning import action_of
from imitate.robot.profile import Profile, Stop
from imitate.robot.senses import Senses
from imitate.robot.transport import Message, Transport

WATCH = 0.005
"""Seconds between looks for a fault."""
STOP_POLL = 0.02

Trigger = Callable[[], str | None]
"""Gives a reason to stop, if there is one. It must not block."""


class HaltedError(Exception):
    """The arms have been told to hold, for this reason, and take no further command."""


class Clock:
    """That on the wall."""

    def now(self) -> float:
        return time.monotonic()

    def wait(self, event: threading.Event, seconds: float) -> bool:
        return event.wait(seconds)


class Guard:
    """Commands go out only within `engaged`, and never after a stop. Any thread may call `stop`."""

    def __init__(
        self, profile: Profile, transport: Transport, senses: Senses, clock: Clock
    ) -> None:
        self._profile, self._transport, self._senses = profile, transport, senses
        self._clock, self._watched = clock, profile.watched
        self.arms = {n: ArmDriver(arm, profile, transport) for n, arm in profile.arms.items()}
        self.grippers = {
            n: GripperDriver(g, profile, transport) for n, g in profile.grippers.items()
        }
        self._drivers: dict[str, ArmDriver | GripperDriver] = {**self.arms, **self.grippers}
        self._groups = action_of(profile)[1]
        self.reason: str | None = None
        """Why it stopped: the first cause."""
        self._lock, self._stopped = threading.RLock(), threading.Event()
        self._is_engaged, self._link, self._deadline = False, transport.link, math.inf
        self._unheard = {name for name, stop in profile.stops.items() if stop.awaited}
        for name, stop in profile.stops.items():
            transport.subscribe(stop.topic, stop.type, functools.partial(self._hear, name, stop))

    def await_stops(self, seconds: float) -> None:
        """Until each stop that is `awaited` has spoken, since it may be pressed already."""
        for _ in range(round(seconds / STOP_POLL)):
            if not self._unheard or self._clock.wait(self._stopped, STOP_POLL):
                return
        if name := min(self._unheard.copy(), default=None):
            raise InputError(
                f"the stop '{name}' has said nothing on {self._profile.stops[name].topic} for "
                f"{seconds:g} s, so it may be pressed or out of reach. Start its node, or correct "
                "the profile."
            )

    @contextmanager
    def engaged(self, *triggers: Trigger) -> Iterator[None]:
        """However the block is left, the arms hold. A guard can be engaged once."""
        with self._lock:
            seen = self._senses.read(self._watched)
            for driver in self._drivers.values():
                driver.restart(seen)
            self._is_engaged = True
        watcher = threading.Thread(target=self._watch, args=triggers, name="guard", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            self._hold()
            watcher.join()

    def disarm(self) -> None:
        """Give up the controllers for good, for an arm that a person guides. Nothing is sent and no
        limit applies, but the link, the senses and the stops are still watched."""
        with self._lock:
            self.arms, self.grippers, self._drivers, self._groups = {}, {}, {}, ()

    def command(self, action: Array) -> Array:
        """Send one action within the limits, and return it as executed. The next one is then
        due within the profile's `patience`, unless `rest` is called."""
        executed = np.array(action, float)
        with self.commanding() as (seen, now):
            if not np.isfinite(executed).all():
                self.halt(f"the action {executed.tolist()} is not finite")
            # All are planned before any is sent, so that one arm's breach moves no other.
            for group in self._groups:
                part = slice(group.start, group.stop)
                with self._minding(group.name):
                    executed[part] = self._drivers[group.name].obey(executed[part], seen, now)
            for driver in self._drivers.values():
                driver.send()
            self._deadline = now + self._profile.patience
        return executed

    @contextmanager
    def commanding(self) -> Iterator[tuple[Arrays, float]]:
        """Leave to use the drivers, with what is sensed and the time. Raises HaltedError."""
        with self._lock:
            if not (self._is_engaged or self.reason):
                raise RuntimeError("the guard is not engaged, so nothing may move")
            yield self.inspect()

    def rest(self) -> None:
        """Let the arms stand at their targets until further commands."""
        with self.commanding():
            self._deadline = math.inf
            for arm in self.arms.values():
                arm.rest()

    def sleep(self, seconds: float) -> None:
        """Raises HaltedError as soon as there is a stop."""
        if self._clock.wait(self._stopped, max(0.0, seconds)) and self.reason:
            raise HaltedError(self.reason)

    def stop(self, reason: str) -> None:
        """Hold every arm, for good: where it is seen to be, or else at its last target."""
        with self._lock:
            if not self._stopped.is_set():
                self.reason = reason
                self._hold()

    def halt(self, reason: str) -> NoReturn:
        self.stop(reason)
        raise HaltedError(self.reason or reason)

    def inspect(self) -> tuple[Arrays, float]:
        """Halt at any fault, or else return what is sensed and the time."""
        with self._lock:
            if self.reason:
                raise HaltedError(self.reason)
            if not self._is_linked():
                self.halt("the link to the robot was lost")
            if fault := self._senses.fault():
                self.halt(f"the observation {fault}")
            seen, now = self._senses.read(self._watched), self._clock.now()
            if now > self._deadline:
                self.halt(f"no action came for {self._profile.patience:g} s, the 'patience'")
            for name, arm in self.arms.items():
                with self._minding(name):
                    arm.inspect(seen, now)
            return seen, now

    def _hold(self) -> None:
        with self._lock, ExitStack() as holds:  # Each is tried, whatever becomes of the others.
            was_engaged, self._is_engaged = self._is_engaged, False
            self._stopped.set()
            # A robot that is back after a lost link may have been moved, or restarted.
            senses = self._senses if self._is_linked() else None
            for arm in self.arms.values() if was_engaged else ():
                holds.callback(arm.hold, senses, self._clock.now())

    def _is_linked(self) -> bool:
        return self._link is not None and self._transport.link == self._link

    def _watch(self, *triggers: Trigger) -> None:
        try:
            while not self._stopped.wait(WATCH):
                for reason in filter(None, (trigger() for trigger in triggers)):
                    self.stop(reason)
                self.inspect()
        except Exception as error:  # If it is a HaltedError, that reason stands.
            self.stop(f"the watch for faults failed: {error!r}")

    def _hear(self, name: str, stop: Stop, message: Message) -> None:
        try:
            value: object = functools.reduce(operator.getitem, stop.field.split("."), message)
        except (KeyError, TypeError):
            self.stop(f"the stop '{name}' has no field '{stop.field}' on {stop.topic}")
        else:
            if value not in stop.normal:
                self.stop(f"'{name}' was signalled on {stop.topic}, which said {value!r}")
        self._unheard.discard(name)

    @contextmanager
    def _minding(self, name: str) -> Iterator[None]:
        try:
            yield
        except BreachError as breach:
            self.halt(f"'{name}' {breach}")
