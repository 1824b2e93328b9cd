"""The simulator's state at the start of a stretch, worked out from noisy observations."""

import mujoco
import numpy as np
from scipy.optimize import least_squares

from imitate.core.env import Start
from imitate.core.spec import Array, Arrays
from imitate.envs.arm.control import STROKE_STEPS
from imitate.envs.arm.placement import pose_in, posed
from imitate.envs.arm.rules import ArmRules
from imitate.envs.arm.scene import SCENE
from imitate.envs.arm.settings import RATE, ranges
from imitate.envs.batched import BatchedEnv
from imitate.robot.identifying.stretches import Stretch

FIRST = np.arange(1)
OUT_OF_REACH = 100.0
"""Metres. What is placed at random and not tracked could be anywhere, so it is left out."""


def start_state(env: BatchedEnv, rules: ArmRules, stretch: Stretch, noise: Arrays) -> Arrays:
    """`noise` is each observation's deviation. It uses up the first world of `env`."""
    fresh = env.reset(FIRST, [Start(0)]).states
    assert fresh is not None
    _place_arm(rules, stretch)
    poses = {
        name: _while_still(stretch.observations[key], noise[key])
        for name in rules.parameters.objects
        if (key := f"{name}_pose") in stretch.observations
    }
    _place_objects(rules, poses)
    fields = {"qpos", "qvel", "ctrl", "mocap_pos", "mocap_quat"} & fresh.keys()
    state = {name: rules.batch.bind(name)[0].copy() for name in fields}
    state["joint_targets"] = rules.controller.targets[0].copy()
    if "pending_actions" in fresh:
        resting = np.broadcast_to(rules.resting_action(0), fresh["pending_actions"][0].shape)
        sent = np.concatenate([stretch.earlier_actions[::-1][: len(resting)], resting])
        state["pending_actions"] = sent[: len(resting)]
    return state


def _place_arm(rules: ArmRules, stretch: Stretch) -> None:
    seen, controller, gripper = stretch.observations, rules.controller, rules.parameters.arm.gripper
    joints, count = seen["joint_positions"], len(rules.parameters.arm.joints)
    positions, speeds = controller.motion(0)
    positions[:count] = joints[0]
    if stretch.previous_joints is not None:
        speeds[:count] = (joints[1] - stretch.previous_joints) * RATE / 2
    if "gripper" in seen and not rules.parameters.tool:
        stroke = np.subtract(gripper.open, gripper.closed)
        positions[count:] = gripper.closed + stroke * seen["gripper"][0].clip(0, 1)
    targets = positions.copy()
    # Fingers that hold something stand short of their targets, which the commands tell.
    for command in stretch.earlier_actions[-STROKE_STEPS:, -1]:
        targets[count:] += controller.finger_step(targets[count:], (command + 1) / 2)
    controller.place(0, positions, speeds, targets)


def _place_objects(rules: ArmRules, poses: Arrays) -> None:
    batch, model = rules.batch, rules.batch.model
    jointed: dict[int, Array] = {}
    for index, (name, placement) in enumerate(rules.parameters.objects.items()):
        if (body := mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, SCENE + name)) < 0:
            continue  # A tool goes with the gripper.
        if model.body_mocapid[body] < 0 and model.body_dofnum[body] != 6:
            jointed |= {body: poses[name]} if name in poses else {}
            continue
        position, quaternion = pose_in(batch, 0, body)
        if name in poses:
            position[:], turn = np.split(poses[name], [3])
            quaternion[:] = turn / np.linalg.norm(turn)
        elif ranges(placement):
            position[0] = OUT_OF_REACH + index
    _pose_joints(rules, jointed)


def _pose_joints(rules: ArmRules, poses: dict[int, Array]) -> None:
    """Set the scene's hinges and slides so that these bodies come nearest to their poses."""
    batch, model = rules.batch, rules.batch.model
    bodies, data = list(poses), mujoco.MjData(model)
    is_simple = model.jnt_type >= int(mujoco.mjtJoint.mjJNT_SLIDE)
    moves_them = np.isin(model.body_rootid[model.jnt_bodyid], model.body_rootid[bodies])
    if not len(addresses := model.jnt_qposadr[is_simple & moves_them]):
        return
    positions, turns = np.split(np.array(list(poses.values())), [3], axis=1)

    def misses(values: Array) -> Array:
        batch.qpos[0, addresses] = values
        ours = posed(batch, 0, data).xquat[bodies]
        ours *= np.copysign(1, np.vecdot(ours, turns))[:, None]
        return np.hstack([data.xpos[bodies] - positions, ours - turns]).ravel()

    batch.qpos[0, addresses] = least_squares(misses, batch.qpos[0, addresses]).x


def _while_still(rows: Array, deviation: Array) -> Array:
    """The mean of the first rows, up to one that noise does not explain."""
    means = rows.cumsum(axis=0) / np.arange(1, len(rows) + 1)[:, None]
    has_moved = (np.abs(rows[1:] - means[:-1]) > 4 * deviation.max()).any(axis=1)
    # Motion begins before it can be told from noise, so the last few are left out as well.
    return np.asarray(means[max(np.append(has_moved, True).argmax() - 2, 0)])
