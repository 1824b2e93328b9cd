"""The rules of every arm task: what differs between them is in their task files."""

import mujoco
import numpy as np

from imitate.core.spec import Array, Spec
from imitate.envs.arm.conditions import satisfied
from imitate.envs.arm.control import Controller
from imitate.envs.arm.placement import Placer
from imitate.envs.arm.scene import load_scene
from imitate.envs.arm.senses import Senses
from imitate.envs.arm.settings import GRIPPER, RATE, ArmParameters
from imitate.envs.batched import Judgement, new_batch
from imitate.envs.rendering import View


class ArmRules:
    """An arm on a table. The reward is 1 at each step that is a success, and 0 otherwise."""

    Parameters = ArmParameters
    view = View(look_at=(0.36, 0.0, 0.24), distance=1.5, azimuth=140, elevation=-26)

    def __init__(self, parameters: ArmParameters, size: int) -> None:
        self.parameters = parameters
        self.batch = new_batch(load_scene(parameters), size)
        self.controller = Controller(parameters, self.batch)
        self._placer = Placer(parameters, self.batch)
        self._senses = Senses(parameters, self.batch, self.controller)
        self.spec = Spec(self._senses.features, *self.controller.action(), rate=RATE)
        self.variables = {"joint_targets": self.controller.targets}
        self.readings = {
            name: np.zeros((size, *feature.shape))
            for name, feature in self.spec.observations.items()
        }

    def start(self, world: int, random: np.random.Generator) -> None:
        self.controller.start(world)
        self._placer.place(world, random)

    def advance(self, worlds: Array, actions: Array) -> None:
        self.controller.advance(worlds, actions)

    def read(self, worlds: Array) -> None:
        for name, rows in self._senses.read(worlds).items():
            self.readings[name][worlds] = rows

    def judge(self, worlds: Array) -> Judgement:
        poses = {name: self.readings[f"{name}_pose"][worlds] for name in self.parameters.objects}
        poses[GRIPPER] = self.readings["ee_pose"][worlds]
        success = satisfied(self.parameters.conditions, poses)
        return Judgement(success.astype(float), success)

    def annotate(self, model: mujoco.MjModel, world: int) -> None:
        """Goals are bodies of the scene, so there is nothing to add."""
