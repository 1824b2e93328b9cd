"""Between episodes: the grippers let go, and then each arm in turn goes home, slowly."""

import math

import numpy as np

from imitate.core.spec import Array
from imitate.robot.drive_settings import Posture
from imitate.robot.driving.drivers import ArmDriver
from imitate.robot.driving.guard import Guard

LETTING_GO = 1.5
"""The most seconds to wait for a gripper to reach its home."""
NEAR = 0.1
"""Of its stroke."""
OUT_OF_REACH = 0.02
"""Metres by which a hand that is rising straight up falls behind."""
POSTURE_SPEED, FARTHEST_POSTURE = 0.2, 0.5
"""Radians a second, and radians."""


def go_home(guard: Guard, rate: float) -> None:
    """Under the same limits as any motion. Raises HaltedError."""
    _let_go(guard, rate)
    for arm in guard.arms.values():
        for waypoint in [*_way_back(arm), *map(np.array, arm.settings.home)]:
            _travel(guard, arm, waypoint, rate)
        if arm.settings.posture and arm.settings.is_cartesian and arm.settings.home:
            _take_posture(guard, arm, arm.settings.posture, rate)
        guard.rest()


def _let_go(guard: Guard, rate: float) -> None:
    homes = {g: g.settings.home for g in guard.grippers.values() if g.settings.home is not None}
    waited = 0
    while homes and waited < LETTING_GO * rate:
        with guard.commanding() as (seen, _):
            arrived = all([gripper.approach(home) for gripper, home in homes.items()])  # noqa: C419
            for gripper in homes:
                gripper.send()
        if arrived and all(abs(seen[g.settings.opening][0] - h) < NEAR for g, h in homes.items()):
            return
        waited += arrived
        guard.sleep(1 / rate)


def _way_back(arm: ArmDriver) -> list[Array]:
    """The places that it last passed, latest first, for the length of its `retreat`."""
    way, left, place = [], arm.settings.retreat, arm.governor.target
    while arm.trail and left > 0:
        way.append(arm.trail.pop())
        left -= np.abs(arm.governor.space.between(place, way[-1])).max()
        place = way[-1]
    arm.trail.clear()
    return way


def _travel(guard: Guard, arm: ArmDriver, waypoint: Array, rate: float) -> None:
    """On the way it measures how late the arm answers, which its leash then allows for."""
    governor, between = arm.governor, arm.governor.space.between
    goal = governor.bounded(np.where(np.isnan(waypoint), governor.target, waypoint))
    # An arm at full stretch has to draw in before it can go any higher.
    is_clearance = arm.settings.is_cartesian and np.isnan(waypoint[:2]).all()
    arrived, last, then = False, None, 0.0
    while not arrived:
        with guard.commanding() as (seen, now):
            place = arm.measured(seen)
            if last is not None:
                behind = between(place, governor.target)
                arm.latency.note(governor.step, between(last, place), behind, now - then)
                governor.allow_for(arm.latency.seconds)
            if is_clearance and governor.lead(place, now)[2] > OUT_OF_REACH:
                return
            arrived = governor.approach(goal, place, now, arm.settings.home_speed)
            arm.send()
        last, then = place, now
        guard.sleep(1 / rate)


def _take_posture(guard: Guard, arm: ArmDriver, posture: Posture, rate: float) -> None:
    """The hand's target stays at home, so the limit on its tracking error still applies."""
    guard.sleep(arm.settings.lag + 1 / rate)
    start = guard.inspect()[0][arm.settings.joint_positions]
    if (farthest := np.abs(posture.positions - start).max()) > FARTHEST_POSTURE:
        guard.halt(f"at home, a joint is {farthest:.2f} rad from 'posture'. Correct that")
    allowed = arm.settings.home_speed * np.min(arm.settings.limits.joint_speed or np.inf)
    steps = math.ceil(farthest / min(POSTURE_SPEED, allowed) * rate)
    for positions in np.linspace(start, posture.positions, steps + 1)[1:]:
        with guard.commanding():
            arm.send_posture(posture.topic, positions)
        guard.sleep(1 / rate)
    guard.sleep(arm.settings.lag + 1 / rate)
