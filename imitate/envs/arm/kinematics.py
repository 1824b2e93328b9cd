"""Differential inverse kinematics for many copies of one arm."""

import mujoco
import numpy as np

from imitate.core.spec import Array
from imitate.envs.arm.poses import cross, length
from imitate.envs.arm.scene import ARM, END_EFFECTOR, load_arm
from imitate.envs.arm.settings import RATE, Arm
from imitate.envs.batched import new_batch

DEFAULT_SPEED = 2.0
DAMPING = 1e-5 * np.eye(6)
"""λ² I, which can be small since the arm is kept away from singularities."""
LARGEST_LEVERAGE = 40.0
WEIGHTS = np.repeat([1, 0.3], 3)
"""Weighs the rotation of a twist against its translation."""
HOMING = 0.5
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
        self._addresses = np.array([joint.qposadr[0] for joint in joints])
        self._dofs = np.array([joint.dofadr[0] for joint in joints])
        self._batch = new_batch(model, size)
        site = model.site(ARM + END_EFFECTOR)
        self._tip = self._batch.bind("site_xpos")[:, site.id]
        self._axes = self._batch.bind("site_xmat")[:, site.id]
        self._centre = self._batch.bind("subtree_com")[:, model.body_rootid[site.bodyid[0]]]
        self._positions, self._motions = self._batch.bind("qpos"), self._batch.bind("cdof")

    def jacobian(self, positions: Array) -> Array:
        """(worlds, 6, joints): the twist for a unit of each joint."""
        rows = len(positions)
        self._positions[:rows, self._addresses] = positions
        self._batch.forward(np.arange(rows), mujoco.mjtStage.mjSTAGE_POS)
        # MuJoCo's motion axes are taken about the arm's centre of mass.
        motions = self._motions[:rows].take(self._dofs, axis=1)
        turning, moving = motions[..., :3], motions[..., 3:]
        lever = (self._tip[:rows] - self._centre[:rows])[:, None]
        return np.concatenate([moving + cross(turning, lever), turning], axis=2).mT

    def twist_to(self, positions: Array, pose: Array) -> Array:
        """The twist that takes one arm's end effector to `pose`, whose quaternion has w first."""
        self._positions[0, self._addresses] = positions
        self._batch.forward(np.arange(1), mujoco.mjtStage.mjSTAGE_POS)
        attitude, turn = np.empty(4), np.empty(3)
        mujoco.mju_mat2Quat(attitude, self._axes[0])
        mujoco.mju_subQuat(turn, pose[3:], attitude)  # About the end effector's own axes.
        return np.concatenate([pose[:3] - self._tip[0], self._axes[0].reshape(3, 3) @ turn])

    def step(self, positions: Array, jacobian: Array, twists: Array) -> Array:
        """The change of `positions`, where the Jacobian is `jacobian`, that makes each twist.

        A twist that is too fast for a joint is shortened. One that meets a joint's limit or a
        singularity loses the axes that do, so the gripper never moves in a way that was not asked.
        """
        steps, blocked = self._attempt(positions, jacobian, twists)
        if not blocked.any():
            return steps
        rows = np.flatnonzero(blocked)
        steps[rows] = 0
        for axis in np.flatnonzero(twists[rows].any(axis=0)):
            reached = positions[rows] + steps[rows]
            alone = twists[rows] * np.eye(6)[axis]
            part, blocked = self._attempt(reached, self.jacobian(reached), alone)
            steps[rows[~blocked]] += part[~blocked]
        return self._slowed(steps)

    def _attempt(self, positions: Array, jacobian: Array, twists: Array) -> tuple[Array, Array]:
        """Each twist's step, and whether it is forbidden."""
        first = _inverse(jacobian)
        guess = self._slowed(np.matvec(first, twists))
        # The midpoint rule, without which a straight move curves by a millimetre a step.
        midway = self.jacobian(positions + guess / 2)
        inverse = _inverse(midway)
        homing = HOMING * length(guess) * (self.home - positions)
        steps = self._slowed(homing + np.matvec(inverse, twists - np.matvec(midway, homing)))
        room = np.where(steps > 0, self.high - positions, positions - self.low)
        past_limit = (np.abs(steps) > np.maximum(room, 0)).any(axis=1)
        singular = _leverage(inverse) > np.maximum(_leverage(first), LARGEST_LEVERAGE)
        return steps, past_limit | singular

    def _slowed(self, steps: Array) -> Array:
        return steps / np.abs(steps / self.largest_step).max(axis=1, keepdims=True, initial=1)


def _inverse(jacobian: Array) -> Array:
    """Damped least squares: Jᵀ (J Jᵀ + λ² I)⁻¹."""
    return jacobian.mT @ np.linalg.inv(jacobian @ jacobian.mT + DAMPING)


def _leverage(inverse: Array) -> Array:
    """Radians of the joints for a metre of the gripper, which soar near a singularity."""
    return np.sqrt((inverse**2 @ WEIGHTS**2).sum(axis=1))
