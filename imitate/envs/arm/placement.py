"""Drawing where a task's objects start."""

from itertools import combinations
from math import dist

import mujoco
import numpy as np
from mujoco.batch import Batch

from imitate.core.errors import InputError
from imitate.core.spec import Array
from imitate.envs.arm.scene import SCENE
from imitate.envs.arm.settings import ArmParameters, ranges

MOST_DRAWS = 1000


def pose_in(batch: Batch, world: int, body: int) -> tuple[Array, Array]:
    """Live views of the position and quaternion of a body that is placed at random."""
    model = batch.model
    if (mocap := model.body_mocapid[body]) >= 0:
        return batch.mocap_pos[world, mocap], batch.mocap_quat[world, mocap]
    address = model.jnt_qposadr[model.body_jntadr[body]]
    return batch.qpos[world, address : address + 3], batch.qpos[world, address + 3 : address + 7]


def turned(quaternion: Array, degrees: float) -> Array:
    """After a turn about the vertical."""
    half, product = np.radians(degrees) / 2, np.empty(4)
    mujoco.mju_mulQuat(product, (np.cos(half), 0, 0, np.sin(half)), quaternion)
    return product


def posed(batch: Batch, world: int, data: mujoco.MjData) -> mujoco.MjData:
    """`data`, with every body and geom where the world's state now puts it."""
    mujoco.mj_setState(batch.model, data, batch.state[world], mujoco.mjtState.mjSTATE_INTEGRATION)
    mujoco.mj_kinematics(batch.model, data)
    return data


class Placer:
    def __init__(self, parameters: ArmParameters, batch: Batch) -> None:
        self._batch, self._spacing = batch, parameters.spacing
        self._bodies, bounds = [], []
        for name, placement in parameters.objects.items():
            if given := ranges(placement):
                self._bodies.append(body := batch.model.body(SCENE + name))
                fixed = zip(("x", "y", "z", "yaw"), (*body.pos, 0), strict=True)
                bounds.append([given.get(axis, (value, value)) for axis, value in fixed])
        self._low, self._high = np.reshape(bounds, (-1, 4, 2)).transpose(2, 0, 1)

    def place(self, world: int, random: np.random.Generator) -> None:
        for body, (*place, yaw) in zip(self._bodies, self._draw(random), strict=True):
            position, quaternion = pose_in(self._batch, world, body.id)
            position[:], quaternion[:] = place, turned(body.quat, yaw)

    def _draw(self, random: np.random.Generator) -> Array:
        """x, y, z and yaw for each body."""
        for _ in range(MOST_DRAWS):
            drawn = np.asarray(random.uniform(self._low, self._high))
            if all(dist(*pair) >= self._spacing for pair in combinations(drawn[:, :2], 2)):
                return drawn
        raise InputError(
            f"{MOST_DRAWS} draws never put the objects {self._spacing} m apart. Lower the task "
            "file's spacing, or widen the objects' ranges."
        )
