"""From actions to the joint servos' targets, and through one control period."""

import mujoco
import numpy as np
from mujoco.batch import Batch

from imitate.core.spec import ActionGroup, Array, Feature
from imitate.envs.arm.kinematics import Kinematics
from imitate.envs.arm.leash import restraint
from imitate.envs.arm.scene import ARM, BANDWIDTH, joint_names
from imitate.envs.arm.settings import METRES_PER_ACTION, RADIANS_PER_ACTION, RATE, ArmParameters

TWIST_PER_ACTION = np.repeat([METRES_PER_ACTION, RADIANS_PER_ACTION], 3)
LEASH = np.repeat([0.01, 0.1], 3)
"""How far the target may lead a blocked gripper, in metres and radians. It bounds the force."""
STROKE_STEPS = 4
"""From open to closed."""


class Controller:
    """Actions move targets, not the measured pose, so that a zero action changes nothing."""

    def __init__(self, parameters: ArmParameters, batch: Batch) -> None:
        arm, model = parameters.arm, batch.model
        self._batch, self._parameters = batch, parameters
        self.kinematics = Kinematics(arm, batch.nsim)
        joints = [model.joint(ARM + name) for name in joint_names(arm)]
        self._addresses = np.array([joint.qposadr[0] for joint in joints])
        self._dofs = np.array([joint.dofadr[0] for joint in joints])
        self._positions, self._speeds = batch.bind("qpos"), batch.bind("qvel")
        self._closed = np.array(arm.gripper.closed)
        self._stroke = np.subtract(arm.gripper.open, arm.gripper.closed)
        self.targets = np.zeros((batch.nsim, len(self._addresses)))
        """Of the arm's joints, then the gripper's."""
        self._joints = len(arm.joints)
        slides = [joint.type[0] == int(mujoco.mjtJoint.mjJNT_SLIDE) for joint in joints]
        self.joint_units = tuple("m" if slide else "rad" for slide in slides[: self._joints])
        self.substeps = substeps = round(1 / RATE / model.opt.timestep)
        """Of the physics, in one control period."""
        # A servo trails a steady ramp by 2 / BANDWIDTH seconds, so the ramp runs that far ahead.
        self._ramp = (np.arange(1, substeps + 1) / substeps + 2 / BANDWIDTH * RATE)[:, None]

    def start(self, world: int) -> None:
        tool = self._parameters.tool
        fingers = self._closed + self._stroke * (tool.opening if tool else 1)
        self.targets[world] = np.concatenate([self.kinematics.home, fingers])
        self._positions[world, self._addresses] = self.targets[world]
        self._batch.ctrl[world, : len(self._addresses)] = self.targets[world]

    def advance(self, worlds: Array, actions: Array) -> None:
        targets = self.targets[worlds]
        arm, fingers = targets[:, : self._joints], targets[:, self._joints :]
        openings = (actions[:, -1:] + 1) / 2
        parts = self._arm_step(worlds, arm, actions[:, :-1]), self.finger_step(fingers, openings)
        step = np.concatenate(parts, axis=1)
        control = np.zeros((len(worlds), len(self._ramp), self._batch.model.nu))
        control[..., : targets.shape[1]] = targets[:, None] + step[:, None] * self._ramp
        self._batch.rollout(len(self._ramp), control, record=(), ids=worlds)
        self.targets[worlds] = targets + step

    def substep(self, worlds: Array, steps: Array) -> None:
        """Move the targets by `steps` in one step of the physics, as `advance` does in several."""
        self.targets[worlds] += steps
        lead = steps * (2 / BANDWIDTH * RATE * self.substeps)
        self._batch.ctrl[worlds, : len(self._addresses)] = self.targets[worlds] + lead
        self._batch.step(worlds)

    def motion(self, world: int) -> tuple[Array, Array]:
        """The positions and the speeds of the arm's joints, then the gripper's."""
        return self._positions[world, self._addresses], self._speeds[world, self._dofs]

    def place(self, world: int, positions: Array, speeds: Array, targets: Array) -> None:
        self._positions[world, self._addresses], self._speeds[world, self._dofs] = positions, speeds
        self.targets[world] = self._batch.ctrl[world, : len(self._addresses)] = targets

    def joint_positions(self, worlds: Array) -> Array:
        return self._positions[worlds[:, None], self._addresses[: self._joints]]

    def opening(self, worlds: Array) -> Array:
        """(worlds, 1), from 0 when closed to 1 when open."""
        fingers = self._positions[worlds[:, None], self._addresses[self._joints :]]
        return self.openness(fingers)[:, None]

    def openness(self, fingers: Array) -> Array:
        """The opening at these positions of the gripper's joints, which are the last axis."""
        return ((fingers - self._closed) / self._stroke).mean(axis=-1)

    def action(self) -> tuple[Feature, tuple[ActionGroup, ...]]:
        """What the action's numbers mean."""
        if self._parameters.control == "cartesian":
            names: tuple[str, ...] = ("x", "y", "z", "rx", "ry", "rz")
            moving, turning = f"{METRES_PER_ACTION} m", f"{RADIANS_PER_ACTION} rad"
            units: tuple[str, ...] = (moving,) * 3 + (turning,) * 3
            low, high = -np.ones(6), np.ones(6)
            arm = ActionGroup("arm", 0, 6, "delta", "cartesian", frame="world")
        else:
            names, units = self._parameters.arm.joints, self.joint_units
            low, high = self.kinematics.low, self.kinematics.high
            arm = ActionGroup("arm", 0, len(names), "absolute", "joints")
        feature = Feature(
            "vector",
            (len(names) + 1,),
            "float32",
            low=(*[float(bound) if np.isfinite(bound) else None for bound in low], -1.0),
            high=(*[float(bound) if np.isfinite(bound) else None for bound in high], 1.0),
            names=(*names, "gripper"),
            units=(*units, "1"),
        )
        gripper = ActionGroup(
            "gripper", arm.stop, arm.stop + 1, "absolute", "gripper", opens="high"
        )
        return feature, (arm, gripper)

    def _arm_step(self, worlds: Array, targets: Array, actions: Array) -> Array:
        kinematics = self.kinematics
        if self._parameters.control == "joints":
            return np.clip(actions - targets, -kinematics.largest_step, kinematics.largest_step)
        jacobian = kinematics.jacobian(targets)
        lead = np.matvec(jacobian, targets - self.joint_positions(worlds))
        slack, excess = restraint(lead, actions, LEASH)
        return kinematics.step(targets, jacobian, slack * actions * TWIST_PER_ACTION - excess)

    def finger_step(self, targets: Array, openings: Array | float) -> Array:
        """How far the fingers' targets go in one control period, towards an opening of 0 to 1."""
        if self._parameters.tool:
            return np.zeros_like(targets)
        wanted = self._closed + self._stroke * openings
        largest = np.abs(self._stroke) / STROKE_STEPS
        return (wanted - targets).clip(-largest, largest)
