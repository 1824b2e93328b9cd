"""Reaching a robot, and letting it move, for every command that does.

    with robot_session(find_profile(name), url, needed, yes=yes) as session:
        session.confirm("run a policy")          # Nothing can move before this.
        with recording_session(…) as recording, session.moving():
            for step in rollout(session.robot, session.robot.pilot(actor), recording.starts): …
    return session.conclude(result)              # Raises Interrupted or SafetyStop, if it was.

`moving` goes innermost, so that the arms hold before anything slow is saved.
"""

import gc
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import TypeVar

from imitate.core.errors import InputError
from imitate.core.process import Interrupted, SafetyStop, stop_requests
from imitate.core.progress import log
from imitate.core.spec import Feature
from imitate.robot import console
from imitate.robot.connecting import connect
from imitate.robot.driving.guard import HaltedError
from imitate.robot.env import HEARING, Robot
from imitate.robot.profile import Profile

Result = TypeVar("Result")

SWITCH_INTERVAL = 0.0005
"""Seconds for which a busy thread may keep the control loop waiting. Python's own is 0.005."""


class RobotSession:
    def __init__(self, robot: Robot, url: str, held: ExitStack, *, yes: bool) -> None:
        self.robot, self._url, self._held, self._yes = robot, url, held, yes
        self.stop = threading.Event()
        """From `confirm` on, Ctrl-C and SIGTERM set it. Whoever sets it interrupts the run."""
        self._is_confirmed = False

    @property
    def stop_reason(self) -> str | None:
        """None if the run went to its end."""
        return self.robot.guard.reason

    def confirm(self, purpose: str) -> None:
        """Ask the operator's leave to do this, as in "run lift.safetensors for 3 episodes"."""
        profile = self.robot.profile
        self.robot.guard.await_stops(HEARING)
        if profile.untried:
            log.warning(f"{profile.name} has never been tried on hardware. Check every line of it.")
        if not self._yes:
            if not console.is_attended():
                raise InputError(
                    "nothing moves until the operator confirms, and there is no terminal to ask "
                    "at. Run this in one, or add --yes."
                )
            if not console.is_confirmed(
                f"{profile.name} at {self._url} will go home, and then {purpose}.\n"
                "Is everyone clear of it, and the emergency stop within reach?"
            ):
                raise InputError("that was not confirmed, so nothing has moved. Answer yes to run.")
        if not self._is_confirmed:
            # It lasts to the session's end, so that a second Ctrl-C cannot cut the saving short.
            self.stop = self._held.enter_context(stop_requests())
        self._is_confirmed = True

    @contextmanager
    def moving(self) -> Iterator[None]:
        """The robot may move within this block, and holds however it is left. A fault or an
        interruption ends the block quietly, and sets `stop_reason`."""
        if not self._is_confirmed:
            raise RuntimeError("the operator has not confirmed, so nothing may move")
        robot = self.robot
        with ExitStack() as held:
            held.enter_context(_responsive())
            held.enter_context(
                console.rescuing(lambda: robot.is_deciding and self.stop_reason is not None)
            )
            triggers = [held.enter_context(console.interruptions(self.stop))]
            if console.is_attended():
                triggers.append(held.enter_context(console.keys(robot.referee.tell)))
                robot.referee.has_keys = True
                log.info(console.LEGEND)
            robot.senses.wait(HEARING)  # Loading and warming up may have kept it from listening.
            if self.stop.is_set():
                robot.guard.stop(console.INTERRUPTED)
            with suppress(HaltedError), robot.guard.engaged(*triggers):
                yield

    def conclude(self, result: Result) -> Result:
        if self.stop_reason == console.INTERRUPTED:
            raise Interrupted(result)
        if self.stop_reason is not None:
            raise SafetyStop(self.stop_reason, result)
        return result


@contextmanager
def robot_session(
    profile: Profile,
    url: str | None = None,
    needed: Mapping[str, Feature] | None = None,
    *,
    yes: bool = False,
) -> Iterator[RobotSession]:
    """Connect, and wait for the observations; see `Robot` for `needed`. This moves nothing."""
    profile.sensors(needed)  # What the profile lacks is better news than a robot that is off.
    url = url or profile.url
    with ExitStack() as held:
        transport = held.enter_context(closing(connect(url)))
        robot = Robot(profile, transport, needed)
        held.callback(robot.referee.abandon)
        yield RobotSession(robot, url, held, yes=yes)


@contextmanager
def _responsive() -> Iterator[None]:
    """A full collection of all that torch imports would stop every thread for whole steps."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(SWITCH_INTERVAL)
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        sys.setswitchinterval(interval)
