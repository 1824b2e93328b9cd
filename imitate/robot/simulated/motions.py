"""What each kind of controller makes of its last command.

A motion yields the change of the joints' setpoints for one tick of the physics after another, and
ends when nothing is left to do. It reads `setpoints`, a live view that its consumer moves. None
knows where the arm really is, so each presses on into whatever is in the way.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, repeat

import numpy as np

from imitate.core.spec import Array
from imitate.envs.arm.control import Controller
from imitate.envs.arm.settings import RATE

Motion = Iterator[Array]

FASTEST = np.array([1.0, 4.0])
"""The gripper's speed towards a pose, in metres and radians a second."""
ARRIVED = 1e-7
JITTER_TICKS = 2
"""How early a target may come and still wait for the ramp to the last one."""


@dataclass(frozen=True)
class Trajectory:
    """One row a point, with the joints in the chain's order."""

    times: Array
    positions: Array
    speeds: Array | None
    """With them the path is cubic, and without them straight."""


class Motions:
    """A target is approached over one of the task's control periods, as in the simulation. A
    stream of targets at the task's rate therefore gives the motion that its policies know."""

    def __init__(self, controller: Controller) -> None:
        self._controller, self._kinematics = controller, controller.kinematics
        self._arm, self._fingers = np.split(controller.targets[0], [len(self._kinematics.home)])
        self._tick = 1 / RATE / controller.substeps
        self._rest: deque[Array] = deque()
        """What remains of the arm's ramp towards its last target."""

    def forget(self) -> None:
        self._rest.clear()

    def to_pose(self, pose: Array) -> Motion:
        def plan() -> Array:
            twist = self._kinematics.twist_to(self._arm, pose)
            excess = np.hypot.reduce(twist.reshape(2, 3), axis=1) * RATE / FASTEST
            return self._solved(twist / excess.max(initial=1))

        return self._following(plan)

    def at_twist(self, twist: Array) -> Motion:
        """Metres and radians a second, along and about the world's axes."""
        self.forget()
        return self._ramps(lambda: self._solved(twist / RATE))

    def to_joints(self, positions: Array) -> Motion:
        return self._following(lambda: self._allowed(positions, 1))

    def to_opening(self, opening: float) -> Motion:
        return self._ramps(lambda: self._controller.finger_step(self._fingers, opening))

    def along(self, trajectory: Trajectory, speeds: Array) -> Motion:
        """From the setpoints as they stand, which are moving at `speeds`."""
        self.forget()
        times = np.append(0, trajectory.times)
        points = np.vstack([self._arm, trajectory.positions])
        slopes = None if trajectory.speeds is None else np.vstack([speeds, trajectory.speeds])
        for now in (tick * self._tick for tick in count(1)):
            if now > times[-1] + self._tick / 2:
                break
            wanted = _interpolated(min(now, times[-1]), times, points, slopes)
            yield self._allowed(wanted, 1 / self._controller.substeps)
        yield from self.to_joints(points[-1])  # In case the speed limits have held it back.

    def _following(self, plan: Callable[[], Array]) -> Motion:
        """Like `_ramps`. A target that is a little early and lies further on waits its turn, so
        that a jittery stream falls into step with its latest targets and the arm does not jerk."""
        rest, substeps = self._rest, self._controller.substeps
        if not 0 < len(rest) <= JITTER_TICKS or (plan() - len(rest) * rest[0]) @ rest[0] <= 0:
            rest.clear()
        while rest or np.abs(change := plan()).max() > ARRIVED:
            if not rest:
                rest.extend(repeat(change / substeps, substeps))
            yield rest.popleft()

    def _ramps(self, plan: Callable[[], Array]) -> Motion:
        """`plan` gives the change for the next control period."""
        substeps = self._controller.substeps
        while np.abs(change := plan()).max() > ARRIVED:
            yield from repeat(change / substeps, substeps)

    def _solved(self, twist: Array) -> Array:
        positions = self._arm[None]
        jacobian = self._kinematics.jacobian(positions)
        return self._kinematics.step(positions, jacobian, twist[None])[0]

    def _allowed(self, positions: Array, periods: float) -> Array:
        """The change towards `positions` that the joints' ranges and speeds allow in that time."""
        kinematics = self._kinematics
        largest = kinematics.largest_step * periods
        return (positions.clip(kinematics.low, kinematics.high) - self._arm).clip(-largest, largest)


def _interpolated(now: float, times: Array, points: Array, slopes: Array | None) -> Array:
    """Straight between the points, or by the cubic Hermite spline that has these slopes."""
    end = int(np.searchsorted(times, now))
    span, rise = times[end] - times[end - 1], points[end] - points[end - 1]
    s = (now - times[end - 1]) / span
    straight = points[end - 1] + s * rise
    if slopes is None:
        return straight
    leaving, arriving = slopes[end - 1] * span - rise, slopes[end] * span - rise
    return straight + s * (1 - s) * ((1 - s) * leaving - s * arriving)
