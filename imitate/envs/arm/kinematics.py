"""Differential inverse kinematics for many copies of one arm."""

import mujoco
import numpy as np

from imitate.core.spec import Array
from imitate.envs.arm.poses import length
from imitate.envs.arm.scene import ARM, END_EFFECTOR, load_arm
from imitate.envs.arm.settings import RATE, Arm
from imitate.envs.batched import new_batch

DEFAULT_SPEED = 2.0
DAMPING = 1e-5
"""λ² of damped least squares. It is small, since the arm is kept away from singularities."""
LARGEST_LEVERAGE = 40.0
"""Radians of the joints for each metre or radian of the gripper, on the way into a singularity."""
HOMING = 0.05
"""The share of its way home that a redundant arm's posture goes, for each radian of its motion."""


class Kinematics:
    """Arrays have one row a world. A twist is a translation, then a rotation vector, both of the
    end effector and in the world frame."""

    def __init__(self, arm: Arm, size: int) -> None:
        model = load_arm(arm).compile()
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        joints = [model.joint(ARM + name) for name in arm.joints]
        self.home = np.array(arm.home)
        self.low, self.high = np.transpose(
            [joint.range if joint.limited[0] else (-np.inf, np.inf) for joint in joints]
        )
        self.largest_step = np.array(arm.speeds or [DEFAULT_SPEED] * len(joints)) / RATE
        self._addresses = [joint.qposadr[0] for joint in joints]
        self._dofs = [joint.dofadr[0] for joint in joints]
        self._batch = new_batch(model, size)
        site = model.site(ARM + END_EFFECTOR)
        self._tip = self._batch.bind("site_xpos")[:, site.id]
        self._centre = self._batch.bind("subtree_com")[:, model.body_rootid[site.bodyid[0]]]
        self._motions = self._batch.bind("cdof")

    def jacobian(self, positions: Array) -> Array:
        """(worlds, 6, joints): the twist for a unit of each joint."""
        rows = len(positions)
        self._batch.qpos[:rows, self._addresses] = positions
        self._batch.forward(np.arange(rows), mujoco.mjtStage.mjSTAGE_POS)
        # MuJoCo's motion axes are taken about the arm's centre of mass.
        turning, moving = np.split(self._motions[:rows, self._dofs], 2, axis=2)
        lever = (self._tip[:rows] - self._centre[:rows])[:, None]
        return np.concatenate([moving + np.cross(turning, lever), turning], axis=2).mT

    def step(self, positions: Array, jacobian: Array, twists: Array) -> Array:
        """The change of `positions`, where the Jacobian is `jacobian`, that makes each twist.

        Where a joint's speed or range or a singularity forbids that, the step is shortened or
        dropped but never bent, so the gripper does not veer or tilt.
        """
        guess = self._shortened(positions, _least_squares(jacobian, twists))
        # The midpoint rule, without which a straight move curves by a millimetre a step.
        midway = self.jacobian(positions + guess / 2)
        homing = HOMING * length(guess) * (self.home - positions)
        step = homing + _least_squares(midway, twists - np.matvec(midway, homing))
        strained = np.flatnonzero(length(step) > LARGEST_LEVERAGE * length(twists))
        worse = _manipulability(midway[strained]) < _manipulability(jacobian[strained])
        step[strained[worse]] = 0
        return self._shortened(positions, step)

    def _shortened(self, positions: Array, step: Array) -> Array:
        room = np.where(step > 0, self.high - positions, positions - self.low)
        room = np.clip(room, 0, self.largest_step)
        shares = np.divide(room, np.abs(step), out=np.ones_like(step), where=np.abs(step) > room)
        return step * shares.min(axis=1, keepdims=True)


def _least_squares(jacobian: Array, twists: Array) -> Array:
    """Jᵀ (J Jᵀ + λ² I)⁻¹ twist"""
    return (jacobian.mT @ np.linalg.solve(_damped(jacobian), twists[..., None]))[..., 0]


def _manipulability(jacobian: Array) -> Array:
    """√det(J Jᵀ), which falls to 0 at a singularity."""
    return np.sqrt(np.linalg.det(_damped(jacobian)))


def _damped(jacobian: Array) -> Array:
    return jacobian @ jacobian.mT + DAMPING * np.eye(6)
