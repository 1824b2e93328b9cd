"""Hand-guiding: a person moves the arm, nothing is commanded, and the actions are inferred."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from imitate.core.actor import Decision
from imitate.core.env import Start
from imitate.core.rollout import Step, rollout
from imitate.core.spec import Array, Arrays
from imitate.robot.driving.spaces import Joints, Poses
from imitate.robot.env import Robot
from imitate.robot.profile import Profile
from imitate.robot.showing.expressing import arm_action, first_grip, gripper_action, unit_step

HAND = "hand"
TURNING_BACK = 0.05
"""The share of its stroke by which a gripper must turn back to count as closing, or opening."""


def guided(robot: Robot, starts: Iterable[Start]) -> Iterator[Step]:
    """Steps whose actions would have led to the next observations. Disarm the guard first."""
    inference = None
    for step in rollout(robot, robot.pilot(_Onlooker(robot)), starts):
        inference = inference or _Inference(robot.profile, step.before.observations)
        actions = inference.action(step.outcome.after.observations)[None]
        actions = actions.astype(robot.spec.action.dtype)
        yield replace(
            step, decision=Decision(actions, HAND), outcome=replace(step.outcome, actions=actions)
        )
        if step.ended.item():
            inference = None


class _Onlooker:
    def __init__(self, robot: Robot) -> None:
        self.horizon = round(robot.profile.episodes.seconds * robot.profile.rate)
        self._size = robot.spec.action.size

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        pass

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        return Decision(np.zeros((1, self._size)), HAND)


class _Inference:
    """Of one episode's actions. What is too much for one delta is left for the next."""

    def __init__(self, profile: Profile, first: Arrays) -> None:
        self._profile = profile
        self._places = {
            name: arm.pose if arm.is_cartesian and arm.pose else arm.joint_positions
            for name, arm in profile.arms.items()
        }
        self._targets = {name: first[place][0] for name, place in self._places.items()}
        self._extremes = {name: first[g.opening].item() for name, g in profile.grippers.items()}
        self._grips = {name: first_grip(opening) for name, opening in self._extremes.items()}

    def action(self, after: Arrays) -> Array:
        profile = self._profile
        parts = {name: self._move(name, after[place][0]) for name, place in self._places.items()}
        for name, gripper in profile.grippers.items():
            parts[name] = gripper_action(gripper, self._grip(name, after[gripper.opening].item()))
        return np.concatenate([parts[name] for name in profile.groups])

    def _move(self, name: str, place: Array) -> Array:
        arm, rate, target = self._profile.arms[name], self._profile.rate, self._targets[name]
        if arm.mode == "absolute":
            return place
        space = Poses() if arm.is_cartesian else Joints(self._profile.joints(arm))
        action = arm_action(arm, space, rate, target, space.between(target, place))
        self._targets[name] = space.moved(target, action * unit_step(arm, space, rate))
        return action

    def _grip(self, name: str, opening: float) -> float:
        """Fully open or closed, since a thing's own width, as a target, would not hold it."""
        back = (self._extremes[name] - opening) * (1 if self._grips[name] else -1)
        if back > TURNING_BACK:
            self._grips[name] = 1 - self._grips[name]
        if not 0 <= back <= TURNING_BACK:
            self._extremes[name] = opening
        return self._grips[name]
