"""The rules of every arm task: what differs between them is in their task files."""

import mujoco
import numpy as np
from mujoco.batch import Batch

from imitate.core.spec import Array, Spec
from imitate.envs.arm.appearance import Clutter, Lighting, Mounting, Palette
from imitate.envs.arm.conditions import satisfied
from imitate.envs.arm.control import Controller
from imitate.envs.arm.nudging import Nudger
from imitate.envs.arm.parts import coloured_parts, physical_parts
from imitate.envs.arm.placement import Placer
from imitate.envs.arm.scene import SCENE, load_scene, object_name
from imitate.envs.arm.senses import Senses
from imitate.envs.arm.settings import GRIPPER, RATE, ArmParameters
from imitate.envs.arm.variety import varied
from imitate.envs.batched import Judgement, new_batch
from imitate.envs.drawn import stream
from imitate.envs.physics import quantities
from imitate.envs.rendering import View

Look = Clutter | Lighting | Mounting | Palette


class ArmRules:
    """An arm on a table. The reward is 1 at each step that is a success, and 0 otherwise."""

    Parameters = ArmParameters
    view = View(look_at=(0.36, 0.0, 0.24), distance=1.5, azimuth=140, elevation=-26)

    def __init__(self, parameters: ArmParameters, size: int) -> None:
        model = load_scene(parameters)
        self.quantities = quantities(model, physical_parts(model, parameters.arm))
        self.parameters = self.dynamics = parameters = varied(parameters, self.quantities)
        self.batch = new_batch(model, size)
        self.controller = Controller(parameters, self.batch)
        self._placer = Placer(parameters, self.batch)
        self._senses = Senses(parameters, self.batch, self.controller)
        self.spec = Spec(self._senses.features, *self.controller.action(), rate=RATE)
        self._looks = _looks(parameters, self.batch)
        self._variations: dict[str, Look | Nudger] = {**self._looks}
        self._nudger = None
        if nudge := parameters.nudge:
            area = parameters.objects[nudge.object]
            self._variations["nudge"] = self._nudger = Nudger(nudge, area, self.batch)
        self.variables = {"joint_targets": self.controller.targets}
        self.variables |= {name: each.values for name, each in self._variations.items()}
        self.readings = {
            name: np.zeros((size, *feature.shape))
            for name, feature in self.spec.observations.items()
        }

    def start(self, world: int, random: np.random.Generator) -> None:
        self.controller.start(world)
        self._placer.place(world, random)
        if self._variations:
            entropy = int(random.integers(2**63))
            for name, variation in self._variations.items():
                variation.start(world, stream(entropy, name))

    def advance(self, worlds: Array, actions: Array) -> None:
        self.nudge(worlds)
        self.controller.advance(worlds, actions)

    def nudge(self, worlds: Array) -> None:
        if self._nudger:
            self._nudger.advance(worlds, self.readings["ee_pose"][worlds, :3])

    def resting_action(self, world: int) -> Array:
        arm, joints = self.parameters.arm, len(self.parameters.arm.joints)
        targets, fingers = np.split(self.controller.targets[world], [joints])
        closed = np.array(arm.gripper.closed)
        opening = ((fingers - closed) / (arm.gripper.open - closed)).mean()
        motion = targets if self.parameters.control == "joints" else np.zeros(6)
        return np.append(motion, 2 * opening - 1)

    def read(self, worlds: Array) -> None:
        for name, rows in self._senses.read(worlds).items():
            self.readings[name][worlds] = rows

    def judge(self, worlds: Array) -> Judgement:
        poses = {name: self.readings[f"{name}_pose"][worlds] for name in self.parameters.objects}
        poses[GRIPPER] = self.readings["ee_pose"][worlds]
        success = satisfied(self.parameters.conditions, poses)
        return Judgement(success.astype(float), success)

    def annotate(self, model: mujoco.MjModel, world: int) -> None:
        for look in self._looks.values():
            look.paint(model, world)


def _looks(parameters: ArmParameters, batch: Batch) -> dict[str, Look]:
    """Only those that the task asks for, by their names in a saved state."""
    looks: dict[str, Look] = {}
    if parameters.distractors.count:
        bodies = [object_name(parameters, name) for name in parameters.objects]
        on_table = [body for body in bodies if body.startswith(SCENE)]
        looks["distractors"] = Clutter(parameters.distractors, on_table, batch)
    if parameters.light:
        looks["light"] = Lighting(parameters.light, batch)
    if parameters.camera_offsets:
        looks["camera_offsets"] = Mounting(parameters.camera_offsets, batch)
    if parameters.colours:
        looks["colours"] = Palette(parameters.colours, coloured_parts(batch.model), batch)
    return looks
