"""What each kind of controller is sent, and what holding means for it."""

import time
from collections import deque

import numpy as np

from imitate.core.spec import Array, Arrays
from imitate.robot import messages
from imitate.robot.drive_settings import Arm, Gripper
from imitate.robot.driving.governor import Governor
from imitate.robot.driving.latency import Latency
from imitate.robot.driving.monitor import Monitor
from imitate.robot.profile import Profile
from imitate.robot.senses import Senses
from imitate.robot.transport import Message, Transport

TYPES = {
    "trajectory": messages.JOINT_TRAJECTORY,
    "position": messages.FLOAT_ARRAY,
    "pose": messages.POSE,
    "twist": messages.TWIST,
    "action": messages.GRIPPER_COMMAND,
    "parallel_action": messages.PARALLEL_GRIPPER_COMMAND,
}
TRAIL_POINTS = 20
NEW_GOAL = 0.05
"""The share of its stroke by which an opening must change to be worth interrupting a goal."""


class ArmDriver:
    """Every command is a target at most one step beyond the last, or a twist that times out. So
    whenever the commands cease, the arm comes to rest."""

    def __init__(self, arm: Arm, profile: Profile, transport: Transport) -> None:
        self.settings, self._transport, self._period = arm, transport, 1 / profile.rate
        joints = profile.joints(arm)
        self.governor = Governor(arm, joints, profile.rate)
        self.latency = Latency()
        self._monitor = Monitor(arm, joints)
        self._joints = arm.joints or joints
        self._order = [joints.index(name) for name in self._joints]
        self._place = arm.pose if arm.is_cartesian and arm.pose else arm.joint_positions
        self._frame = profile.observations[self._place].frame or ""
        self.trail = deque[Array](maxlen=TRAIL_POINTS + 1)
        """Where the arm has been over the last `retreat` of its way, oldest first."""
        self._has_commanded = False
        transport.advertise(arm.topic, TYPES[arm.controller])
        if arm.posture:
            transport.advertise(arm.posture.topic, messages.JOINT_TRAJECTORY)

    def measured(self, seen: Arrays) -> Array:
        return seen[self._place]

    def restart(self, seen: Arrays) -> None:
        self.governor.restart(self.measured(seen))

    def inspect(self, seen: Arrays, now: float) -> None:
        """Raises BreachError. It also ends a twist whose successor is overdue."""
        self._monitor.require_sound(seen, now)
        self.governor.require_tracking(self.measured(seen), now)
        if self.settings.controller == "twist" and self.is_moving and self.governor.is_resting(now):
            self.rest()

    @property
    def is_moving(self) -> bool:
        return bool(self.governor.step.any())

    def obey(self, action: Array, seen: Arrays, now: float) -> Array:
        place, trail = self.measured(seen), self.trail
        spacing, between = self.settings.retreat / TRAIL_POINTS, self.governor.space.between
        if spacing and (not trail or np.abs(between(trail[-1], place)).max() > spacing):
            trail.append(place)
        return self.governor.obey(action, place, now)

    def send(self) -> None:
        arm, governor = self.settings, self.governor
        header = messages.header(time.time(), self._frame)
        if arm.controller == "twist":
            unit = governor.space.each(arm.twist_scale) * self._period
            message = messages.twist(header, governor.step / unit)
        elif arm.controller == "pose":
            message = messages.pose(header, governor.target)
        elif arm.controller == "position":
            message = messages.float_array(governor.target[self._order])
        else:
            message = self._trajectory(governor.target)
        self._has_commanded = True
        self._transport.publish(arm.topic, message)

    def send_posture(self, topic: str, positions: Array) -> None:
        self._transport.publish(topic, self._trajectory(positions))

    def _trajectory(self, positions: Array) -> Message:
        return messages.joint_trajectory(self._joints, [(self._period, positions[self._order])])

    def rest(self) -> None:
        """Stand at the last target, which only a twist has to be told."""
        self.governor.rest()
        if self._has_commanded and self.settings.controller == "twist":
            self.send()

    def hold(self, senses: Senses | None, now: float) -> None:
        """Stop where the arm is, which takes any pressure off. Where that is in doubt, any place
        might be a leap, so it only rests. An arm that was never commanded is left alone."""
        self.rest()
        if not senses or not self._has_commanded or self.settings.controller == "twist":
            return
        is_known = senses.is_recent(self._place, self.settings.lag + self._period)
        if is_known and self.governor.give_way(self.measured(senses.read([self._place])), now):
            self.send()


class GripperDriver:
    """It holds by being sent nothing. Its measured opening, as a target, would drop the load."""

    def __init__(self, gripper: Gripper, profile: Profile, transport: Transport) -> None:
        self.settings, self._transport, self._period = gripper, transport, 1 / profile.rate
        is_ramped = gripper.speed is not None and not gripper.takes_goals
        self._largest_step = (gripper.speed or 0) * self._period if is_ramped else 1.0
        self._opening, self._goal = 0.0, np.inf
        if not gripper.takes_goals:
            transport.advertise(gripper.topic, TYPES[gripper.controller])

    def restart(self, seen: Arrays) -> None:
        self._opening = float(seen[self.settings.opening].clip(0, 1)[0])

    def obey(self, action: Array, seen: Arrays, now: float) -> Array:
        closed, wide = self.settings.action
        action = action.clip(min(closed, wide), max(closed, wide))
        self.approach(float(action[0] - closed) / (wide - closed))
        return action

    def approach(self, opening: float) -> bool:
        """One step to this opening. True if it arrives."""
        reach = self._opening - self._largest_step, self._opening + self._largest_step
        self._opening = min(max(opening, reach[0]), reach[1])
        return self._opening == opening

    def send(self) -> None:
        gripper, (closed, wide) = self.settings, self.settings.command
        position = closed + self._opening * (wide - closed)
        joint, effort = gripper.joint or "", gripper.effort or 0.0
        if gripper.controller == "position":
            self._transport.publish(gripper.topic, messages.float_array([position]))
        elif gripper.controller == "trajectory":
            message = messages.joint_trajectory([joint], [(self._period, [position])])
            self._transport.publish(gripper.topic, message)
        elif self._is_new_goal():
            self._goal = self._opening
            goal = (
                messages.gripper_goal(position, effort)
                if gripper.controller == "action"
                else messages.parallel_gripper_goal(joint, position, effort)
            )
            self._transport.send_goal(gripper.topic, TYPES[gripper.controller], goal)

    def _is_new_goal(self) -> bool:
        change = abs(self._opening - self._goal)
        return change > NEW_GOAL or (change > 0 and self._opening in (0, 1))
