"""One MuJoCo model from the table, an arm and a task's objects."""

from itertools import product

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from imitate.envs.arm.calibrated import add_camera
from imitate.envs.arm.model_files import blaming, named, read_model
from imitate.envs.arm.settings import FOLDER, Arm, ArmParameters, ranges

ARM, HAND, SCENE, TOOL = "arm/", "hand/", "scene/", "tool/"
"""The prefixes that keep the files' names apart in the model."""
END_EFFECTOR = "imitate_end_effector"
WRIST = "imitate_wrist"
"""The site of the force and torque sensors."""
SUN, DISTRACTOR = "sun", "distractor"
BANDWIDTH = 40.0
"""The natural frequency of every joint's servo, in radians a second."""
STIFF_CONTACT = {"solref": (0.01, 1.0), "solimp": (0.99, 0.999, 0.001, 0.5, 2.0)}
"""For geoms that keep MuJoCo's defaults, which would let a peg sink through its clearance."""
ROUND = (
    mujoco.mjtGeom.mjGEOM_SPHERE,
    mujoco.mjtGeom.mjGEOM_ELLIPSOID,
    mujoco.mjtGeom.mjGEOM_CAPSULE,
)
ROUND_STACKS = 8
"""Only for scenes that show such shapes, since it makes every cylinder slower to draw."""


def load_arm(arm: Arm) -> mujoco.MjSpec:
    """The arm on a bare table, with our sites, sensors and servos in place of its own."""
    spec, world = read_model(arm.model, "arm model"), read_model(FOLDER / "table.xml", "table")
    with blaming(arm.model):
        _add_end_effector(spec, arm)
        for element in [*spec.actuators, *spec.sensors, *spec.keys]:
            spec.delete(element)
        joints = [named(spec.joints, name, "joint") for name in joint_names(arm)]
        joints[len(arm.joints) - 1].parent.add_site(name=WRIST, group=4)
        for sensor in (mujoco.mjtSensor.mjSENS_FORCE, mujoco.mjtSensor.mjSENS_TORQUE):
            spec.add_sensor(type=sensor, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=WRIST)
        for body in spec.bodies[1:]:
            body.gravcomp = 1
        for geom in spec.geoms:
            # Neighbouring links' hulls often overlap, so the arm does not collide with itself.
            geom.contype, geom.conaffinity = int(bool(geom.contype or geom.conaffinity)), 0
        _require_chain(spec.site(END_EFFECTOR).parent, arm.joints)
        _add_servos(spec, arm, joints)
        world.attach(spec, prefix=ARM, frame=world.worldbody.add_frame(pos=arm.base))
    return world


def load_scene(parameters: ArmParameters) -> mujoco.MjModel:
    """The arm's actuators and sensors come first. Only cameras' names have no prefix."""
    world, scene = load_arm(parameters.arm), read_model(parameters.scene, "scene")
    with blaming(parameters.scene):
        for name, placement in parameters.objects.items():
            body = named(scene.bodies[1:], name, "body")
            if ranges(placement):
                _make_movable(body, scene)
        if parameters.tool:
            # A file can be attached once only, so the tool comes from a second reading.
            spare = read_model(parameters.scene, "scene")
            tool = named(spare.worldbody.bodies, parameters.tool.body, "body")
            world.site(ARM + END_EFFECTOR).attach_body(tool, TOOL, "").gravcomp = 1
            scene.delete(scene.body(parameters.tool.body))
        world.attach(scene, prefix=SCENE, frame=world.worldbody.add_frame())
        for prefix in (ARM, SCENE):
            for camera in [each for each in world.cameras if each.name.startswith(prefix)]:
                if replaced := world.camera(camera.name.removeprefix(prefix)):
                    world.delete(replaced)
                camera.name = camera.name.removeprefix(prefix)
        for name, calibrated in parameters.cameras.items():
            add_camera(world, world.site(ARM + END_EFFECTOR), name, calibrated)
        for index in range(parameters.distractors.count):
            _add_distractor(world, f"{DISTRACTOR}{index}")
        usual = mujoco.MjSpec().default.geom
        for geom, (setting, stiff) in product(world.geoms, STIFF_CONTACT.items()):
            if np.array_equal(getattr(geom, setting), getattr(usual, setting)):
                setattr(geom, setting, stiff)
        if any(each.type in ROUND and each.group < 3 for each in [*world.geoms, *world.sites]):
            world.visual.quality.numstacks = ROUND_STACKS
        model = world.compile()
        if not np.isfinite(model.body_pos).all():
            raise ValueError("a body's pos is not finite")
        return model


def joint_names(arm: Arm) -> list[str]:
    """What the model calls the arm's joints, then the gripper's, after the prefix `ARM`."""
    prefix = HAND if arm.gripper.model else ""
    return [*arm.joints, *(prefix + name for name in arm.gripper.joints)]


def object_name(parameters: ArmParameters, name: str) -> str:
    """What the model calls one of the task's objects."""
    return (TOOL if parameters.tool and parameters.tool.body == name else SCENE) + name


def _add_end_effector(spec: mujoco.MjSpec, arm: Arm) -> None:
    element = named([*spec.sites, *spec.bodies[1:]], arm.site, "site or body")
    body, position, attitude = element, np.zeros(3), Rotation.identity()
    if isinstance(element, mujoco.MjsSite):
        site = spec.compile().site(arm.site)
        body, position = element.parent, site.pos
        attitude = Rotation.from_quat(site.quat, scalar_first=True)
    if arm.gripper.model:
        gripper = read_model(arm.gripper.model, "gripper model")
        mount = body.add_frame(pos=position, quat=attitude.as_quat(scalar_first=True))
        spec.attach(gripper, prefix=HAND, frame=mount)
    position = position + attitude.apply(arm.offset)
    attitude *= Rotation.from_euler("XYZ", arm.turn, degrees=True)
    body.add_site(
        name=END_EFFECTOR, pos=position, quat=attitude.as_quat(scalar_first=True), group=4
    )
    if spec.camera("wrist") is None:
        looking_at_fingers = attitude * Rotation.from_euler("ZX", (90, 165), degrees=True)
        body.add_camera(
            name="wrist",
            pos=position + attitude.apply((0.07, 0, -0.07)),
            quat=looking_at_fingers.as_quat(scalar_first=True),
            fovy=80,
        )


def _add_distractor(world: mujoco.MjSpec, name: str) -> None:
    """A stand-in. It is off the origin and turned, or MuJoCo would ignore any later pose."""
    geom = world.worldbody.add_geom(name=name, pos=(0, 0, -1), quat=(0, 1, 0, 0))
    geom.type, geom.size = mujoco.mjtGeom.mjGEOM_ELLIPSOID, (0.01, 0.01, 0.01)
    geom.contype = geom.conaffinity = 0


def _require_chain(body: mujoco.MjsBody | None, names: tuple[str, ...]) -> None:
    chain: list[str] = []
    while body is not None:
        chain[:0] = [joint.name for joint in body.joints]
        body = body.parent
    if tuple(chain) != names:
        raise ValueError(
            f"joints must list all those from the base to the site, in order: {', '.join(chain)}"
        )


def _add_servos(spec: mujoco.MjSpec, arm: Arm, joints: list[mujoco.MjsJoint]) -> None:
    """Critically damped position servos, tuned to each joint's inertia at home."""
    model = spec.compile()
    data = mujoco.MjData(model)
    for name, position in zip(arm.joints, arm.home, strict=True):
        joint = model.joint(name)
        if joint.limited[0] and not joint.range[0] <= position <= joint.range[1]:
            raise ValueError(f"'{name}' has its home at {position}, outside {joint.range}")
        data.joint(name).qpos = position
    mujoco.mj_forward(model, data)
    mass_matrix = np.zeros((model.nv, model.nv))
    mujoco.mj_fullM(model, data, mass_matrix)
    inertias = mass_matrix.diagonal()[[model.joint(joint.name).dofadr[0] for joint in joints]]

    # Light joints would get limp servos, so they are given the inertia of a geared motor: enough
    # for a finger to reach its full force within a quarter of its travel.
    travel = np.abs(np.subtract(arm.gripper.open, arm.gripper.closed))
    least = np.full(len(joints), inertias.max() / 10)
    least[len(arm.joints) :] = arm.gripper.force / (travel / 4) / BANDWIDTH**2
    for joint, own, inertia in zip(joints, inertias, np.maximum(inertias, least), strict=True):
        if joint.type not in (mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE):
            raise ValueError(f"'{joint.name}' is neither a hinge nor a slide")
        joint.armature += inertia - own
        if joint in joints[len(arm.joints) :]:
            joint.actfrcrange = (-arm.gripper.force, arm.gripper.force)
        servo = spec.add_actuator(target=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=inertia * BANDWIDTH**2, kv=2 * inertia * BANDWIDTH)
        servo.ctrllimited = servo.forcelimited = mujoco.mjtLimited.mjLIMITED_FALSE


def _make_movable(body: mujoco.MjsBody, scene: mujoco.MjSpec) -> None:
    """A fixture becomes a mocap body, whose pose is part of each world's state."""
    free = [joint.type for joint in body.joints] == [mujoco.mjtJoint.mjJNT_FREE]
    if body.parent != scene.worldbody or (body.joints and not free):
        raise ValueError(
            f"'{body.name}' is placed at random, so it must be a child of the world with a free "
            "joint or none"
        )
    body.mocap = not free
