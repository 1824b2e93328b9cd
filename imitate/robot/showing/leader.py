"""A leader arm as an Actor: the robot follows what a person does with it."""

from collections.abc import Sequence

import numpy as np

from imitate.core.actor import Actor, Decision
from imitate.core.errors import InputError, unknown
from imitate.core.spec import Array, Arrays
from imitate.robot.drive_settings import Gripper
from imitate.robot.driving.drivers import ArmDriver
from imitate.robot.env import HEARING, Robot
from imitate.robot.messages import JOINT_STATE, POSE
from imitate.robot.profile import Profile
from imitate.robot.senses import Senses
from imitate.robot.showing.expressing import arm_action, first_grip, gripper_action, shortened

LEADER = "leader"
CLOSING = 0.3
"""For each radian that a leader's joint moves, so much of its difference from the robot's goes."""
TREMOR = 0.02
"""Metres or radians by which a leader must move to count as moved."""
SQUEEZE = 0.1
"""Likewise, the share of a gripper's stroke."""
REACH = 0.8
"""The share of the limit `jump` by which an absolute action may lead the arm."""


def require_leaders(profile: Profile) -> None:
    if not profile.leaders:
        raise InputError(
            f"{profile.name} names no leader. Add [leaders.{next(iter(profile.arms))}] with the "
            "topic, type and joints of the leader arm, as for an observation."
        )
    for name, sensor in profile.leaders.items():
        if name not in profile.groups:
            raise unknown("arm or gripper to lead", name, profile.groups)
        if isinstance(led := profile.groups[name], Gripper):
            fits, wanted = sensor.size == 1, "one joint, with 'closed' and 'open'"
        elif led.is_cartesian:
            fits, wanted = sensor.type == POSE, f"a {POSE}, since the arm is driven by its pose"
        else:
            count = len(profile.joints(led))
            is_position = sensor.type == JOINT_STATE and sensor.field in (None, "position")
            fits = is_position and sensor.size == count
            wanted = f"the positions of {count} joints in a {JOINT_STATE}, in the arm's order"
        if not fits:
            raise InputError(f"in {profile.name}, [leaders.{name}] must be {wanted}. Correct it.")


class Leader:
    """Nothing moves until its leader does, wherever the two stand as an episode begins.

    A `policy` drives until any leader is moved, and not again in that episode.
    """

    def __init__(self, robot: Robot, policy: Actor | None = None) -> None:
        profile = robot.profile
        self._robot, self._policy = robot, policy
        self.horizon = round(profile.episodes.seconds * profile.rate)
        self._senses = Senses(robot.transport, profile.leaders, clock=robot.clock.now)
        self._senses.wait(HEARING)
        self._first: Arrays = {}
        self._followers: dict[str, _ArmFollower] = {}
        self._grips: dict[str, _GripperFollower] = {}

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._first, self._followers, self._grips = {}, {}, {}
        if self._policy:
            self._policy.reset(worlds, seeds)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        robot, profile = self._robot, self._robot.profile
        if fault := self._senses.fault():
            robot.guard.halt(f"the leader {fault}")
        led = self._senses.read()
        if not self._first:
            self._first = led
            self._grips = {
                name: _GripperFollower(gripper, observations[gripper.opening].item(), led.get(name))
                for name, gripper in profile.grippers.items()
            }
        if self._policy and not self._followers and not any(self._has_moved(n, led) for n in led):
            decision = self._policy.decide(worlds, observations)
            for group in robot.spec.groups or ():
                if group.name in self._grips:
                    self._grips[group.name].held = decision.actions[0, group.start : group.stop]
            return Decision(decision.actions, "policy")

        actions = {}
        for name, arm in robot.guard.arms.items():
            if name not in self._followers:
                self._followers[name] = _ArmFollower(arm, profile.rate, led.get(name))
            follower = self._followers[name]
            if name in led and follower.is_leap(led[name]):
                robot.guard.halt(f"the leader of '{name}' leapt farther than the limit 'jump'")
            actions[name] = follower.action(led.get(name), _only(observations))
        actions |= {name: grip.action(led.get(name)) for name, grip in self._grips.items()}
        return Decision(np.concatenate([actions[name] for name in profile.groups])[None], LEADER)

    def _has_moved(self, name: str, led: Arrays) -> bool:
        if arm := self._robot.guard.arms.get(name):
            return np.abs(arm.governor.space.between(self._first[name], led[name])).max() > TREMOR
        return abs((led[name] - self._first[name]).item()) > SQUEEZE


class _ArmFollower:
    """A pose moves as the leader's does, so their origins may differ. Joints come to agree."""

    def __init__(self, arm: ArmDriver, rate: float, led: Array | None) -> None:
        self._arm, self._space, self._rate = arm, arm.governor.space, rate
        self._goal = arm.governor.target
        self._led = self._goal if led is None else led
        self._counted = self._led
        """Where each joint of the leader was when its motion last closed some of the difference."""
        limits, each = arm.settings.limits, self._space.each
        self._jump, self._braking = each(limits.jump), each(limits.acceleration) / rate**2
        self._fastest = each(limits.speed) / rate

    def is_leap(self, led: Array) -> bool:
        return bool((np.abs(self._space.between(self._led, led)) > self._jump).any())

    def action(self, led: Array | None, seen: Arrays) -> Array:
        if led is not None:
            self._follow(led)
        space, governor, settings = self._space, self._arm.governor, self._arm.settings
        goal = governor.bounded(self._goal)
        if settings.mode == "absolute":
            place = self._arm.measured(seen)
            return space.moved(place, shortened(space.between(place, goal), REACH * self._jump))
        way = space.between(governor.target, goal)
        stoppable = np.sqrt(self._braking * np.maximum(np.abs(way), self._braking))
        step = shortened(way, np.minimum(stoppable, self._fastest))
        return arm_action(settings, space, self._rate, governor.target, step)

    def _follow(self, led: Array) -> None:
        self._goal = self._space.moved(self._goal, self._space.between(self._led, led))
        self._led = led
        if not self._arm.settings.is_cartesian:
            # An encoder's noise is no motion, and must not carry the robot anywhere.
            way = np.abs(led - self._counted)
            closing = CLOSING * way * (way > TREMOR)
            self._counted = np.where(way > TREMOR, led, self._counted)
            self._goal = self._goal + (led - self._goal).clip(-closing, closing)


class _GripperFollower:
    """It keeps its grip until its leader moves the way that following would take it. So wherever
    the two stand, squeezing the leader drops nothing, and releasing it pinches nothing."""

    def __init__(self, gripper: Gripper, opening: float, led: Array | None) -> None:
        self._gripper, self._is_following = gripper, False
        self._narrowest = self._widest = 0.0 if led is None else led.item()
        self.held = gripper_action(
            gripper, first_grip(opening) if gripper.home is None else gripper.home
        )
        """The action that stands until it follows."""

    def action(self, led: Array | None) -> Array:
        if led is None:
            return self.held
        opening, (closed, wide) = led.item(), self._gripper.action
        self._narrowest, self._widest = min(self._narrowest, opening), max(self._widest, opening)
        would_open = opening > (self.held.item() - closed) / (wide - closed)
        went = opening - self._narrowest if would_open else self._widest - opening
        self._is_following |= went > SQUEEZE
        return gripper_action(self._gripper, opening) if self._is_following else self.held


def _only(observations: Arrays) -> Arrays:
    return {name: rows[0] for name, rows in observations.items()}
