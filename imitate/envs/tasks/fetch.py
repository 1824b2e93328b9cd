"""The Fetch arm's tasks (Plappert et al., 2018), as gymnasium-robotics' v4 defines them."""

from dataclasses import dataclass
from typing import Literal

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from imitate.core.errors import InputError, require_between
from imitate.core.spec import ActionGroup, Array, Arrays, Feature, Spec
from imitate.envs.batched import Judgement, new_batch
from imitate.envs.dynamics import Dynamics
from imitate.envs.rendering import View
from imitate.envs.tasks.fetch_scene import load_scene

SUBSTEPS = 20
METRES_PER_ACTION = 0.05
POINTING_DOWN = np.array([1.0, 0.0, 1.0, 0.0])
OBJECT_CLEARANCE = 0.1
"""Objects start at least this many metres from the gripper."""
FINGER_JOINTS = ("robot0:r_gripper_finger_joint", "robot0:l_gripper_finger_joint")


@dataclass(frozen=True)
class FetchParameters(Dynamics):
    """The `[parameters]` of a task file. Lengths are in metres, in the world frame."""

    scene: Literal["reach", "push", "slide", "pick_and_place"]
    base_x: float
    """How far forward the robot stands."""
    gripper_lift: float
    """How far above table height the gripper starts."""
    object_rest: tuple[float, float, float] | None = None
    """Where the object settles before it is first placed. Every scene but reach needs it."""
    object_range: float = 0.15
    """Objects start up to this far from the gripper in x and in y."""
    goal_range: float = 0.15
    """Goals lie up to this far from the gripper, plus `goal_offset`, on each axis."""
    goal_offset: float = 0.0
    """Moves goals forward."""
    goal_lift: float = 0.0
    """Half of an object's goals are up to this far above the table."""
    tolerance: float = 0.05
    """The distance from the goal that counts as success."""
    reward: Literal["sparse", "dense"] = "sparse"
    """−1 until success, or minus the distance."""
    exact: bool = False
    """Step upstream's scene bit for bit, rather than our faster equivalent."""

    def __post_init__(self) -> None:
        super().__post_init__()
        # In a smaller square, few draws or none would be clear of the gripper.
        require_between("object_range", self.object_range, 0.08, 1)
        for name in ("goal_range", "goal_lift", "tolerance"):
            require_between(name, getattr(self, name), 0, 1)
        for name in ("base_x", "gripper_lift", "goal_offset"):
            require_between(name, getattr(self, name), -1, 1)
        for coordinate in self.object_rest or ():
            require_between("a coordinate of object_rest", coordinate, -5, 5)
        if (self.object_rest is None) != (self.scene == "reach"):
            raise InputError("every scene but reach needs object_rest, and reach takes none.")


class Fetch:
    """Rules in which the action moves a mocap body that the hand is welded to."""

    Parameters = FetchParameters
    view = View(look_at=(1.35, 0.75, 0.5), distance=1.5, azimuth=140, elevation=-20)

    def __init__(self, parameters: FetchParameters, size: int) -> None:
        self._parameters = self.dynamics = parameters
        self._model = model = load_scene(parameters.scene, parameters.exact)
        self._has_object = parameters.object_rest is not None
        self._fingers_move = model.nu > 0
        self._finger_qpos = [model.joint(name).qposadr[0] for name in FINGER_JOINTS]
        self._finger_dofs = [model.joint(name).dofadr[0] for name in FINGER_JOINTS]
        self._period = SUBSTEPS * model.opt.timestep
        self._home = _settle(model, parameters)

        self.batch = new_batch(model, size)
        for field in ("xpos", "xquat", "site_xpos", "site_xmat", "cdof", "subtree_com"):
            self.batch.bind(field)
        self.spec = _spec(self._has_object, rate=1 / self._period)
        self.variables = {"goal": np.zeros((size, 3))}
        self.readings = {
            **{name: np.zeros((size, *f.shape)) for name, f in self.spec.observations.items()},
            "hand_pose": np.zeros((size, 7)),
        }

    def start(self, world: int, random: np.random.Generator) -> None:
        given = self._parameters
        gripper = self._home.site("robot0:grip").xpos
        self.batch.qpos[world], self.batch.qvel[world] = self._home.qpos, self._home.qvel
        if self._has_object:
            offset = np.zeros(2)
            while np.linalg.norm(offset) < OBJECT_CLEARANCE:
                offset = random.uniform(-given.object_range, given.object_range, 2)
            self.batch.joint("object0:joint").qpos[world, :2] = gripper[:2] + offset
        goal = gripper + random.uniform(-given.goal_range, given.goal_range, 3)
        goal[0] += given.goal_offset
        if self._has_object:
            goal[2] = self._home.site("object0").xpos[2]
            if given.goal_lift and random.uniform() < 0.5:
                goal[2] += random.uniform(0, given.goal_lift)
        self.variables["goal"][world] = goal

    def advance(self, worlds: Array, actions: Array) -> None:
        batch, hand = self.batch, self.readings["hand_pose"][worlds]
        fingers = np.ix_(worlds, self._finger_qpos)
        batch.mocap_pos[worlds, 0] = hand[:, :3] + actions[:, :3] * METRES_PER_ACTION
        batch.mocap_quat[worlds, 0] = hand[:, 3:] + POINTING_DOWN
        if self._fingers_move:
            # The actuators are listed left first; the joints, right first.
            batch.ctrl[worlds] = batch.qpos[fingers][:, ::-1] + actions[:, 3:]
        batch.step(worlds, SUBSTEPS)
        if not self._fingers_move:
            batch.qpos[fingers] = 0
            batch.forward(worlds, stage=mujoco.mjtStage.mjSTAGE_POS)

    def read(self, worlds: Array) -> None:
        batch = self.batch
        gripper, gripper_motion, _ = self._site(worlds, "robot0:grip")
        fingers = batch.qpos[np.ix_(worlds, self._finger_qpos)]
        finger_motion = batch.qvel[np.ix_(worlds, self._finger_dofs)] * self._period
        if self._has_object:
            achieved, motion, turn = self._site(worlds, "object0")
            rotation = Rotation.from_matrix(
                batch.site("object0").xmat[worlds].reshape(-1, 3, 3), assume_valid=True
            )
            angles = rotation.as_euler("XYZ", suppress_warnings=True)
            between = [achieved, achieved - gripper, fingers, angles, motion - gripper_motion, turn]
        else:
            achieved, between = gripper, [fingers]
        parts = [gripper, *between, gripper_motion, finger_motion]
        hand = batch.body("robot0:gripper_link")
        self.readings["observation"][worlds] = np.hstack(parts)
        self.readings["achieved_goal"][worlds] = achieved
        self.readings["desired_goal"][worlds] = self.variables["goal"][worlds]
        self.readings["hand_pose"][worlds] = np.hstack([hand.xpos[worlds], hand.xquat[worlds]])

    def judge(self, worlds: Array) -> Judgement:
        return self._judged(self.readings["achieved_goal"][worlds], self.variables["goal"][worlds])

    def goal_rewards(self, achieved: Array, desired: Array) -> Array:
        return self._judged(achieved, desired).rewards

    def annotate(self, model: mujoco.MjModel, world: int) -> None:
        marker = model.site("target0")
        marker.pos = self.variables["goal"][world] - model.body_pos[marker.bodyid[0]]

    def rebuild(self, state: Arrays, observation: Arrays) -> Arrays | None:
        """Every episode starts with the arm at home, so the object and the goal tell the rest."""
        if not {"observation", "desired_goal"} <= observation.keys():
            return None
        qpos, seen = self._home.qpos.copy(), observation["observation"]
        if self._has_object:
            first = self._model.joint("object0:joint").qposadr[0]
            turn = Rotation.from_euler("XYZ", seen[11:14]).as_quat(scalar_first=True)
            qpos[first : first + 7] = *seen[3:6], *turn
        return {"qpos": qpos, "goal": observation["desired_goal"]}

    def _judged(self, achieved: Array, desired: Array) -> Judgement:
        distance = np.linalg.norm(achieved - desired, axis=1)
        success = distance < self._parameters.tolerance
        sparse = self._parameters.reward == "sparse"
        return Judgement(success - 1.0 if sparse else -distance, success)

    def _site(self, worlds: Array, name: str) -> tuple[Array, Array, Array]:
        """A site's position, and how far it would move and turn in one step at its velocity.

        Upstream multiplies the Jacobian from before the last substep by the velocity after it.
        The bound `cdof` is that Jacobian, taken about the centre of mass of the site's tree.
        """
        model, batch = self._model, self.batch
        body = model.site(name).bodyid[0]
        jointed = model.body(model.body_weldid[body])
        dofs = [jointed.dofadr[0] + jointed.dofnum[0] - 1]
        while (parent := model.dof_parentid[dofs[-1]]) >= 0:
            dofs.append(parent)
        travel = batch.qvel[worlds] * np.isin(np.arange(model.nv), dofs) * self._period
        twist = np.vecmat(travel, batch.cdof[worlds])
        position = batch.site(name).xpos[worlds]
        lever = position - batch.subtree_com[worlds, model.body_rootid[body]]
        return position, twist[:, 3:] + np.cross(twist[:, :3], lever), twist[:, :3]


def _settle(model: mujoco.MjModel, parameters: FetchParameters) -> mujoco.MjData:
    """Swing the arm from its outstretched pose in the file to where episodes start."""
    data = mujoco.MjData(model)
    data.joint("robot0:slide0").qpos = parameters.base_x
    data.joint("robot0:slide1").qpos = 0.48
    if parameters.object_rest:
        data.joint("object0:joint").qpos[:3] = parameters.object_rest
    mujoco.mj_forward(model, data)
    swing = np.array([-0.498, 0.005, -0.431 + parameters.gripper_lift])
    data.mocap_pos[0] = data.site("robot0:grip").xpos + swing
    data.mocap_quat[0] = POINTING_DOWN
    mujoco.mj_step(model, data, nstep=10 * SUBSTEPS)
    return data


def _spec(has_object: bool, rate: float) -> Spec:
    def axes(name: str, unit: str) -> dict[str, str]:
        return {f"{name}_{axis}": unit for axis in "xyz"}

    fingers = {"right_finger": "m", "left_finger": "m"}
    between = fingers
    if has_object:
        between = {
            **axes("object", "m"),
            **axes("object_from_gripper", "m"),
            **fingers,
            **axes("object_angle", "rad"),
            **axes("object_relative_velocity", "m/step"),
            **axes("object_angular_velocity", "rad/step"),
        }
    units = axes("gripper", "m") | between | axes("gripper_velocity", "m/step")
    units |= {f"{finger}_velocity": "m/step" for finger in fingers}

    def vector(components: dict[str, str], source: Literal["sensed", "simulator"]) -> Feature:
        return Feature(
            "vector",
            (len(components),),
            "float64",
            names=tuple(components),
            units=tuple(components.values()),
            angles=tuple(i for i, unit in enumerate(components.values()) if unit == "rad"),
            quaternions=(),
            source=source,
        )

    source: Literal["sensed", "simulator"] = "simulator" if has_object else "sensed"
    return Spec(
        observations={
            "observation": vector(units, source),
            "achieved_goal": vector(dict.fromkeys("xyz", "m"), source),
            "desired_goal": vector(dict.fromkeys("xyz", "m"), "sensed"),
        },
        action=Feature(
            "vector",
            (4,),
            "float32",
            low=(-1.0,) * 4,
            high=(1.0,) * 4,
            names=("x", "y", "z", "gripper"),
            units=(*[f"{METRES_PER_ACTION} m"] * 3, "m"),
        ),
        groups=(
            ActionGroup("arm", 0, 3, "delta", "cartesian", frame="world"),
            ActionGroup("gripper", 3, 4, "delta", "gripper", opens="high"),
        ),
        rate=rate,
    )
