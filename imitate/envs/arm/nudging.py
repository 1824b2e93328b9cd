"""Moving an object once in the middle of an episode, to see whether a policy notices."""

import mujoco
import numpy as np
from mujoco.batch import Batch

from imitate.core.spec import Array
from imitate.envs.arm.placement import pose_in, posed, turned
from imitate.envs.arm.scene import SCENE
from imitate.envs.arm.settings import Placement
from imitate.envs.arm.variation_settings import Nudge
from imitate.envs.drawn import draw


class Nudger:
    def __init__(self, settings: Nudge, area: Placement, batch: Batch) -> None:
        self._settings, self._batch = settings, batch
        self._body = batch.model.body(SCENE + settings.object).id
        self._data = mujoco.MjData(batch.model)
        self._low, self._high = np.transpose([r or (-np.inf, np.inf) for r in (area.x, area.y)])
        self.values = np.zeros((batch.nsim, 6))
        """1 while the nudge is still to come, `after`, `within`, then the move: x, y and yaw."""

    def start(self, world: int, random: np.random.Generator) -> None:
        nudge = self._settings
        after, within, yaw = draw(random, nudge.after, nudge.within, nudge.yaw)
        distance, direction = draw(random, nudge.distance, nudge.direction)
        move = distance * np.array([np.cos(np.radians(direction)), np.sin(np.radians(direction))])
        # It turns back from the edge of where objects start, beyond which the arm may not reach.
        target = pose_in(self._batch, world, self._body)[0][:2] + move
        move[(target < self._low) | (target > self._high)] *= -1
        self.values[world] = 1, after, within, *move, yaw

    def advance(self, worlds: Array, grippers: Array) -> None:
        """Nudge where it is due, given each world's gripper position."""
        for world, gripper in zip(worlds, grippers, strict=True):
            pending, after, within = self.values[world, :3]
            if pending and self._batch.time[world] >= after:
                position = pose_in(self._batch, world, self._body)[0]
                if np.linalg.norm(position - gripper) <= within and self._move(world):
                    self.values[world, 0] = 0

    def _move(self, world: int) -> bool:
        """Unless the object is held, touches anything that moves, or would land in something."""
        model, touched = self._batch.model, self._touched(world)
        if model.body_treeid[list(touched)].max(initial=-1) >= 0:
            return False
        position, quaternion = pose_in(self._batch, world, self._body)
        before = position.copy(), quaternion.copy()
        position[:2] += self.values[world, 3:5]
        quaternion[:] = turned(quaternion, self.values[world, 5])
        if self._touched(world) - touched - {0}:
            position[:], quaternion[:] = before
            return False
        return True

    def _touched(self, world: int) -> set[int]:
        """The other bodies that the object or its parts are in contact with. 0 is the table."""
        model, data = self._batch.model, posed(self._batch, world, self._data)
        mujoco.mj_collision(model, data)
        pairs = model.geom_bodyid[data.contact.geom]
        own = model.body_rootid[pairs] == self._body
        return set(pairs[own[:, ::-1] & ~own].tolist())
