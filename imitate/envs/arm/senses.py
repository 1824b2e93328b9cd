"""An arm task's observations: what a real arm senses, and what only a simulator knows."""

from typing import Literal

import mujoco
import numpy as np
from mujoco.batch import Batch

from imitate.core.angles import wrapped
from imitate.core.spec import Array, Arrays, Feature, Quaternion
from imitate.envs.arm.control import Controller
from imitate.envs.arm.poses import cross, heading
from imitate.envs.arm.scene import ARM, END_EFFECTOR, WRIST, object_name
from imitate.envs.arm.settings import ArmParameters

POSITION = dict.fromkeys("xyz", "m")
POSE = POSITION | dict.fromkeys(("qw", "qx", "qy", "qz"), "1")
POINTING_DOWN = np.array([0.0, 1.0, 0.0, 0.0])
UPRIGHT = np.array([1.0, 0.0, 0.0, 0.0])


class Senses:
    def __init__(self, parameters: ArmParameters, batch: Batch, controller: Controller) -> None:
        self._batch, self._controller = batch, controller
        model = batch.model
        for field in ("xpos", "xquat", "site_xpos", "site_xmat", "subtree_com", "sensordata"):
            batch.bind(field)
        self._objects = {
            name: model.body(object_name(parameters, name)).id for name in parameters.objects
        }
        self._tip, self._wrist = model.site(ARM + END_EFFECTOR).id, model.site(ARM + WRIST).id
        self._tip_body = model.site_bodyid[self._tip]
        # MuJoCo gives a site no quaternion. It is its body's times its own, which is linear.
        self._body_to_tip = np.empty((4, 4))
        for product, unit in zip(self._body_to_tip, np.eye(4), strict=True):
            mujoco.mju_mulQuat(product, unit, model.site_quat[self._tip])
        self._hand = model.site_bodyid[self._wrist]
        self._weight = model.body_subtreemass[self._hand] * model.opt.gravity

        joints = dict(zip(parameters.arm.joints, controller.joint_units, strict=True))
        self.features = {
            "joint_positions": _feature(joints, "sensed"),
            "ee_pose": _feature(POSE, "sensed"),
            "gripper": _feature({"opening": "1"}, "sensed"),
            "force": _feature(dict.fromkeys("xyz", "N"), "sensed"),
            "torque": _feature(dict.fromkeys("xyz", "N m"), "sensed"),
        }
        for name in self._objects:
            self.features[f"{name}_pose"] = _feature(POSE, "simulator")
            self.features[f"{name}_from_gripper"] = _feature(POSITION | {"yaw": "rad"}, "simulator")

    def read(self, worlds: Array) -> Arrays:
        batch = self._batch
        tip = batch.site_xpos[worlds, self._tip]
        turned = np.vecmat(batch.xquat[worlds, self._tip_body], self._body_to_tip)
        gripper = _pose(tip, turned, POINTING_DOWN)
        seen = {
            "joint_positions": self._controller.joint_positions(worlds),
            "ee_pose": gripper,
            "gripper": self._controller.opening(worlds),
            **self._wrench(worlds, tip),
        }
        own_heading = heading(gripper)
        for name, body in self._objects.items():
            pose = _pose(batch.xpos[worlds, body], batch.xquat[worlds, body], UPRIGHT)
            yaw = wrapped(heading(pose) - own_heading)
            seen[f"{name}_pose"] = pose
            seen[f"{name}_from_gripper"] = np.concatenate([pose[:, :3] - tip, yaw], axis=1)
        return seen

    def _wrench(self, worlds: Array, tip: Array) -> Arrays:
        """What the surroundings exert on the hand, in the world's axes and about the fingertips."""
        batch = self._batch
        axes = batch.site_xmat[worlds, self._wrist].reshape(-1, 3, 3)
        # MuJoCo measures what the wrist exerts on the hand, which includes holding it up.
        force, torque = (np.matvec(axes, batch.sensordata[worlds, i : i + 3]) for i in (0, 3))
        torque += cross(batch.site_xpos[worlds, self._wrist] - tip, force)
        torque += cross(batch.subtree_com[worlds, self._hand] - tip, self._weight)
        return {"force": -force - self._weight, "torque": -torque}


def _pose(positions: Array, quaternions: Array, usual: Array) -> Array:
    """Of a rotation's two quaternions, the one nearer to `usual`, so that the sign never jumps."""
    signs = np.copysign(1, quaternions @ usual[:, None])
    return np.concatenate([positions, signs * quaternions], axis=1)


def _feature(units: dict[str, str], source: Literal["sensed", "simulator"]) -> Feature:
    names = tuple(units)
    return Feature(
        "vector",
        (len(names),),
        "float64",
        names=names,
        units=tuple(units.values()),
        angles=(names.index("yaw"),) if "yaw" in names else (),
        quaternions=(Quaternion(3, "wxyz"),) if units == POSE else (),
        source=source,
    )
