"""From pushes to a robot's actions, whatever its profile has those mean."""

from dataclasses import replace

import numpy as np

from imitate.core.spec import Array, Arrays, Spec
from imitate.robot.env import Robot
from imitate.robot.meaning import action_of
from imitate.robot.showing.expressing import arm_action, gripper_action
from imitate.web.controls import Bank
from imitate.web.steering import Steering


class RobotSteering(Steering):
    """A push is a share of the speed limit, and counts from the target that the arm was last really
    given. So no target of ours can run ahead of the arm, for it to chase once the keys are up."""

    def __init__(self, robot: Robot) -> None:
        self._robot, profile = robot, robot.profile
        pushed = {
            name: replace(arm, mode="delta", scale=1, names=None if arm.is_cartesian else arm.names)
            for name, arm in profile.arms.items()
        }
        self._openings = {name: gripper.opening for name, gripper in profile.grippers.items()}
        features = {name: robot.spec.observations[own] for name, own in self._openings.items()}
        super().__init__(Spec(features, *action_of(replace(profile, arms=pushed))), profile.rate)
        self._groups = list(zip(self.spec.groups or (), robot.spec.groups or (), strict=True))

    def begin(self, observations: Arrays, resting: Array | None = None) -> None:
        super().begin({name: observations[own] for name, own in self._openings.items()})
        # One that has gone to a partly open home holds nothing, and must not snap shut.
        for group, _ in self._groups:
            gripper = self._robot.profile.grippers.get(group.name)
            if gripper and gripper.home is not None:
                self._rest[group.start : group.stop] = gripper_action(gripper, gripper.home)

    def follow(self, action: Array) -> None:
        pushes = np.zeros(self.spec.action.size)
        for ours, its in self._groups:
            if ours.opens:
                pushes[ours.start] = action[its.start]
        super().follow(pushes)

    def steer(self, bank: Bank, pushes: Array) -> Array:
        asked, rate, parts = super().steer(bank, pushes), self._robot.profile.rate, []
        for group, _ in self._groups:
            part = asked[group.start : group.stop]
            if arm := self._robot.guard.arms.get(group.name):
                space, target = arm.governor.space, arm.governor.target
                step = part * space.each(arm.settings.limits.speed) / rate
                part = arm_action(arm.settings, space, rate, target, step)
            parts.append(part)
        return np.concatenate(parts)
