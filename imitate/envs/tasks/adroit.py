"""The Adroit hand's tasks (Rajeswaran et al., 2017), as gymnasium-robotics' v1 defines them.

One difference: v1 pays the hand for its distance from the door handle, the hammer and the ball.
Here, as in the paper, that distance is a cost.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Literal

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from imitate.core.spec import SINGLE_OBSERVATION, ActionGroup, Array, Arrays, Feature, Spec
from imitate.envs.batched import Judgement, new_batch
from imitate.envs.dynamics import Dynamics
from imitate.envs.rendering import View
from imitate.envs.robotics import asset

SUBSTEPS = 5
WRIST_GAIN, FINGER_GAIN = 10, 1


@dataclass(frozen=True)
class AdroitParameters(Dynamics):
    """The `[parameters]` of a task file."""

    reward: Literal["dense", "sparse"] = "dense"
    """The paper's shaped reward, or 10 for success and −0.1 otherwise."""


class Adroit(ABC):
    """What the four tasks share: each action sets a joint's target, from −1 to 1 over its range."""

    Parameters = AdroitParameters
    scene: ClassVar[str]
    upstream_names: ClassVar[dict[str, str]]
    """What gymnasium-robotics calls each of `variables` in a saved state."""
    view: View

    def __init__(self, parameters: AdroitParameters, size: int) -> None:
        self.dynamics = parameters
        self._sparse = parameters.reward == "sparse"
        self._model = model = _load_scene(self.scene)
        self.batch = new_batch(model, size)
        for field in ("xpos", "xquat", "site_xpos", "sensordata"):
            self.batch.bind(field)
        self.variables = self._model_fields()

        self.batch.forward()
        names = [
            name if part.shape[1] == 1 else f"{name}_{index}"
            for name, part in self._parts().items()
            for index in range(part.shape[1])
        ]
        self.spec = _spec(model, tuple(names))
        self.readings = {SINGLE_OBSERVATION: np.zeros((size, len(names)))}

    def advance(self, worlds: Array, actions: Array) -> None:
        low, high = self._model.actuator_ctrlrange.T
        self.batch.ctrl[worlds] = (high + low) / 2 + actions * (high - low) / 2
        self.batch.step(worlds, SUBSTEPS)

    def resting_action(self, world: int) -> Array:
        low, high = self._model.actuator_ctrlrange.T
        return np.asarray((2 * self.batch.ctrl[world] - high - low) / (high - low))

    def read(self, worlds: Array) -> None:
        self.readings[SINGLE_OBSERVATION][worlds] = np.hstack([*self._parts().values()])[worlds]

    def judge(self, worlds: Array) -> Judgement:
        shaped, success = self._score()
        rewards = np.where(success, 10.0, -0.1) if self._sparse else shaped
        return Judgement(rewards[worlds], success[worlds])

    def annotate(self, model: mujoco.MjModel, world: int) -> None:  # noqa: B027
        """Goals are part of these scenes already."""

    def rebuild(self, state: Arrays, observation: Arrays) -> Arrays | None:
        names = {"qpos": "qpos", "qvel": "qvel", **self.upstream_names}
        if not state.keys() >= set(names.values()):
            return None
        return {ours: state[theirs] for ours, theirs in names.items()}

    @abstractmethod
    def _model_fields(self) -> Arrays:
        """The parts of the model that `start` draws for each world."""

    @abstractmethod
    def _parts(self) -> Arrays:
        """Every world's observation, as named columns in order."""

    @abstractmethod
    def _score(self) -> tuple[Array, Array]:
        """Every world's shaped reward and success."""

    def _site(self, name: str) -> Array:
        return self.batch.site(name).xpos

    def _per_world(self, field: str, element: int) -> Array:
        return self.batch.expand(field)[:, element]


class Door(Adroit):
    scene = "door"
    upstream_names: ClassVar = {"door_position": "door_body_pos"}
    view = View(look_at=(0, 0, 0.25), distance=1.3, azimuth=60, elevation=-30)

    def start(self, world: int, random: np.random.Generator) -> None:
        self.variables["door_position"][world] = random.uniform(
            (-0.3, 0.25, 0.252), (-0.2, 0.35, 0.35)
        )

    def _model_fields(self) -> Arrays:
        return {"door_position": self._per_world("body_pos", self._model.body("frame").id)}

    def _parts(self) -> Arrays:
        hinge = self.batch.joint("door_hinge").qpos
        palm, handle = self._site("S_grasp"), self._site("S_handle")
        return {
            "joint": self.batch.qpos[:, 1:-2],
            "latch": self.batch.joint("latch").qpos,
            "hinge": hinge,
            "palm": palm,
            "handle": handle,
            "palm_from_handle": palm - handle,
            "door_open": np.where(hinge > 1, 1.0, -1.0),
        }

    def _score(self) -> tuple[Array, Array]:
        hinge = self.batch.joint("door_hinge").qpos[:, 0]
        cost = (
            0.1 * _distance(self._site("S_grasp"), self._site("S_handle"))
            + 0.1 * (hinge - 1.57) ** 2
            + 1e-5 * (self.batch.qvel**2).sum(axis=1)
        )
        bonus = 2 * (hinge > 0.2) + 8 * (hinge > 1) + 10 * (hinge > 1.35)
        return bonus - cost, hinge >= 1.35


class Hammer(Adroit):
    scene = "hammer"
    upstream_names: ClassVar = {"board_position": "board_pos"}
    view = View(look_at=(0, -0.1, 0.15), distance=1.1, azimuth=45, elevation=-35)

    def start(self, world: int, random: np.random.Generator) -> None:
        self.variables["board_position"][world] = self._model.body("nail_board").pos
        self.variables["board_position"][world, 2] = random.uniform(0.1, 0.25)

    def _model_fields(self) -> Arrays:
        return {"board_position": self._per_world("body_pos", self._model.body("nail_board").id)}

    def _parts(self) -> Arrays:
        hammer = self.batch.body("Object")
        rotation = Rotation.from_quat(hammer.xquat.copy(), scalar_first=True)
        return {
            "joint": self.batch.qpos[:, :-6],
            "hammer_velocity": self.batch.qvel[:, -6:].clip(-1, 1),
            "palm": self._site("S_grasp"),
            "hammer": hammer.xpos,
            "hammer_angle": rotation.as_euler("XYZ", suppress_warnings=True),
            "nail": self._site("S_target"),
            "nail_impact": self.batch.sensor("S_nail").data.clip(-1, 1),
        }

    def _score(self) -> tuple[Array, Array]:
        hammer, head = self.batch.body("Object").xpos, self._site("tool")
        nail = self._site("S_target")
        proud = _distance(nail, self._site("nail_goal"))
        cost = (
            0.1 * _distance(self._site("S_grasp"), hammer)
            + _distance(head, nail)
            + 10 * proud
            + 0.01 * np.linalg.norm(self.batch.qvel, axis=1)
        )
        lifted = (hammer[:, 2] > 0.04) & (head[:, 2] > 0.04)
        return 2 * lifted + 25 * (proud < 0.02) + 75 * (proud < 0.01) - cost, proud < 0.01


class Pen(Adroit):
    scene = "pen"
    upstream_names: ClassVar = {"goal_orientation": "desired_orien"}
    view = View(look_at=(0.05, -0.2, 0.2), distance=0.7, azimuth=-45, elevation=-40)

    def start(self, world: int, random: np.random.Generator) -> None:
        goal = Rotation.from_euler("XY", random.uniform(-1, 1, 2))
        self.variables["goal_orientation"][world] = goal.as_quat(scalar_first=True)

    def _model_fields(self) -> Arrays:
        return {"goal_orientation": self._per_world("body_quat", self._model.body("target").id)}

    def _parts(self) -> Arrays:
        pen, axis, goal = self.batch.body("Object").xpos, self._axis("object"), self._axis("target")
        return {
            "joint": self.batch.qpos[:, :-6],
            "pen": pen,
            "pen_velocity": self.batch.qvel[:, -6:],
            "pen_axis": axis,
            "goal_axis": goal,
            "pen_from_goal": pen - self._site("eps_ball"),
            "axis_from_goal": axis - goal,
        }

    def _score(self) -> tuple[Array, Array]:
        pen = self.batch.body("Object").xpos
        away = _distance(pen, self._site("eps_ball"))
        alike = (self._axis("object") * self._axis("target")).sum(axis=1)
        near, dropped = away < 0.075, pen[:, 2] < 0.075
        success = near & (alike > 0.95)
        return alike - away + 10 * (near & (alike > 0.9)) + 50 * success - 5 * dropped, success

    def _axis(self, pen: str) -> Array:
        top, bottom = f"{pen}_top", f"{pen}_bottom"
        length = np.linalg.norm(self._model.site(top).pos - self._model.site(bottom).pos)
        return (self._site(top) - self._site(bottom)) / length


class Relocate(Adroit):
    scene = "relocate"
    upstream_names: ClassVar = {"ball_position": "obj_pos", "goal": "target_pos"}
    view = View(look_at=(0, -0.05, 0.15), distance=1.2, azimuth=60, elevation=-30)

    def start(self, world: int, random: np.random.Generator) -> None:
        self.variables["ball_position"][world] = self._model.body("Object").pos
        self.variables["ball_position"][world, :2] = random.uniform((-0.15, -0.15), (0.15, 0.3))
        self.variables["goal"][world] = random.uniform((-0.2, -0.2, 0.15), (0.2, 0.2, 0.35))

    def _model_fields(self) -> Arrays:
        return {
            "ball_position": self._per_world("body_pos", self._model.body("Object").id),
            "goal": self._per_world("site_pos", self._model.site("target").id),
        }

    def _parts(self) -> Arrays:
        ball, palm, goal = self._places()
        return {
            "joint": self.batch.qpos[:, :-6],
            "palm_from_ball": palm - ball,
            "palm_from_goal": palm - goal,
            "ball_from_goal": ball - goal,
        }

    def _score(self) -> tuple[Array, Array]:
        ball, palm, goal = self._places()
        away = _distance(ball, goal)
        carrying = (ball[:, 2] > 0.04) * (1 - 0.5 * _distance(palm, goal) - 0.5 * away)
        bonus = 10 * (away < 0.1) + 20 * (away < 0.05)
        return carrying + bonus - 0.1 * _distance(palm, ball), away < 0.1

    def _places(self) -> tuple[Array, Array, Array]:
        return self.batch.body("Object").xpos, self._site("S_grasp"), self._site("target")


def _distance(first: Array, second: Array) -> Array:
    return np.linalg.norm(first - second, axis=1)


def _load_scene(name: str) -> mujoco.MjModel:
    scene = mujoco.MjSpec.from_file(str(asset(f"adroit_hand/adroit_{name}.xml")))
    for sensor in list(scene.sensors):
        if sensor.name != "S_nail":  # No task reads the other 65.
            scene.delete(sensor)
    for actuator in scene.actuators:
        if not actuator.name.startswith("A_AR"):
            gain = WRIST_GAIN if actuator.name.startswith("A_WR") else FINGER_GAIN
            actuator.gainprm[:3], actuator.biasprm[:3] = (gain, 0, 0), (0, -gain, 0)
    # Beside the thumb and under the palm, looking along the fingers.
    scene.body("palm").add_camera(
        name="wrist", pos=(0, -0.07, -0.04), xyaxes=(-1, 0, 0, 0, 1, 0.1), fovy=90
    )
    return scene.compile()


def _spec(model: mujoco.MjModel, names: tuple[str, ...]) -> Spec:
    joints = tuple(model.joint(joint).name for joint in model.actuator_trnid[:, 0])
    arm = sum(joint.startswith("AR") for joint in joints)
    groups = (
        ActionGroup("arm", 0, arm, "absolute", "joints"),
        ActionGroup("hand", arm, model.nu, "absolute", "joints"),
    )
    observation = Feature(
        "vector",
        (len(names),),
        "float64",
        names=names,
        angles=tuple(i for i, name in enumerate(names) if "_angle" in name),
        quaternions=(),
        source="simulator",
    )
    ones = (1.0,) * model.nu
    return Spec(
        observations={SINGLE_OBSERVATION: observation},
        action=Feature("vector", (model.nu,), "float32", (-1.0,) * model.nu, ones, names=joints),
        groups=tuple(group for group in groups if group.stop > group.start),
        rate=1 / (SUBSTEPS * model.opt.timestep),
    )
