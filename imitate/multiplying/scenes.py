"""A simulated task as a hand among things: what multiplying reads, and how it acts."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol

import mujoco
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from imitate.coarse_to_fine.poses import pose_from
from imitate.core.env import Env
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays
from imitate.envs.arm.poses import axes, heading
from imitate.envs.arm.rules import ArmRules
from imitate.envs.arm.scene import object_name
from imitate.envs.arm.settings import METRES_PER_ACTION, RADIANS_PER_ACTION
from imitate.envs.tasks import fetch

CORNERS = np.array(list(product((-1, 1), repeat=3)))
FETCH_WIDTH = 0.1
"""Between its open fingers, in metres."""


@dataclass(frozen=True)
class Thing:
    whole: str
    """What it is a part of, as a handle is of its cabinet; or else itself."""
    is_solid: bool = True
    """False for a marker, which the hand may come at from any side."""
    symmetry: int = 1
    """How often it looks the same in a full turn about the vertical."""


@dataclass(frozen=True)
class Sight:
    """One row a world, or a step. Poses are 4×4 matrices."""

    hand: Array
    opening: Array
    """From 0, closed, to 1, open."""
    things: Arrays
    """Each one's position and heading, without any tilt."""

    def __getitem__(self, rows: Any) -> "Sight":
        things = {name: poses[rows] for name, poses in self.things.items()}
        return Sight(self.hand[rows], self.opening[rows], things)


class Scene(Protocol):
    things: dict[str, Thing]
    reads: tuple[str, ...]
    """The observations that `see` needs."""
    stride: Array
    """The longest step of the hand: metres and radians."""

    def see(self, observations: Arrays) -> Sight: ...

    def action(self, twist: Array, opening: float) -> Array: ...


def scene_of(env: Env, task: str) -> Scene:
    rules = getattr(env, "rules", None)
    if isinstance(rules, fetch.Fetch):
        return _Fetch(env)
    if not isinstance(rules, ArmRules):
        raise InputError(
            f"{task} does not say where its hand and objects are, as the arm and Fetch tasks do. "
            "Choose one of those with --task, or use `imitate record --by POLICY`."
        )
    if rules.parameters.control != "cartesian":
        raise InputError(
            f'{task} is driven by its joints. Give --task a file with control = "cartesian".'
        )
    return _Arm(rules)


class _Arm:
    stride = np.array([METRES_PER_ACTION, RADIANS_PER_ACTION])

    def __init__(self, rules: ArmRules) -> None:
        model, parameters = rules.batch.model, rules.parameters
        self.things = {
            name: _thing(model, model.body(object_name(parameters, name)).id)
            for name in parameters.objects
        }
        self.reads = ("ee_pose", "gripper", *(f"{name}_pose" for name in self.things))

    def see(self, observations: Arrays) -> Sight:
        def level(poses: Array) -> Array:
            turn = Rotation.from_rotvec(heading(poses) * (0, 0, 1))
            return pose_from(poses[:, :3], turn.as_matrix())

        hand = pose_from(observations["ee_pose"][:, :3], axes(observations["ee_pose"]))
        things = {name: level(observations[f"{name}_pose"]) for name in self.things}
        return Sight(hand, observations["gripper"][:, 0], things)

    def action(self, twist: Array, opening: float) -> Array:
        return np.append(twist / self.stride.repeat(3), 2 * opening - 1)


class _Fetch:
    """Its hand does not turn, so headings are ignored."""

    stride = np.array([fetch.METRES_PER_ACTION * 2 / 3, 1.0])  # It lags its target.
    reads: tuple[str, ...] = ("observation", "achieved_goal", "desired_goal")

    def __init__(self, env: Env) -> None:
        names = env.spec.observations["observation"].names or ()
        self._fingers = [names.index("right_finger"), names.index("left_finger")]
        self.things = {"desired_goal": Thing("desired_goal", is_solid=False)}
        if "object_x" in names:
            self.things["achieved_goal"] = Thing("achieved_goal")

    def see(self, observations: Arrays) -> Sight:
        state = observations["observation"]
        things = {name: pose_from(observations[name], np.eye(3)) for name in self.things}
        opening = state[:, self._fingers].sum(axis=1) / FETCH_WIDTH
        return Sight(pose_from(state[:, :3], np.eye(3)), opening, things)

    def action(self, twist: Array, opening: float) -> Array:
        return np.append(twist[:3] / self.stride[0], 2 * opening - 1)


def _thing(model: mujoco.MjModel, body: int) -> Thing:
    geoms = np.flatnonzero(model.geom_bodyid == body)
    root = model.body_rootid[body]
    is_solid = (model.geom_contype | model.geom_conaffinity)[
        model.body_rootid[model.geom_bodyid] == root
    ].any()
    has_parts = (model.body_parentid == body).any()
    symmetry = 1 if has_parts or not len(geoms) else _symmetry(model, body, geoms)
    return Thing(model.body(root).name, bool(is_solid), symmetry)


def _symmetry(model: mujoco.MjModel, body: int, geoms: Array) -> int:
    """4, 2 or 1, judged by the corners and colours of the body's geoms."""
    if (model.geom_type[geoms] == int(mujoco.mjtGeom.mjGEOM_MESH)).any():
        return 1  # A mesh's box says too little about its shape.
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    rotations = data.geom_xmat[geoms].reshape(-1, 1, 3, 3)
    corners = np.matvec(rotations, CORNERS * model.geom_aabb[geoms, None, 3:])
    points = (corners + (data.geom_xpos[geoms] - data.xpos[body])[:, None]).reshape(-1, 3)
    colours = model.geom_rgba[geoms].repeat(len(CORNERS), axis=0)
    tree = KDTree(np.hstack([points, colours]))
    for order in (4, 2):
        turned = Rotation.from_rotvec((0, 0, 2 * np.pi / order)).apply(points)
        if tree.query(np.hstack([turned, colours]))[0].max() < 1e-4:
            return order
    return 1
