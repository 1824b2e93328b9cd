"""Scripted demonstrators for the arm tasks, which act from the current observations alone.

Each is a field of motion over all states rather than a sequence of phases, so a dropped cube or a
missed grasp simply leads back to picking.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np

from imitate.core.actor import Reflex
from imitate.core.angles import wrapped
from imitate.core.env import Env
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays
from imitate.envs.arm.control import TWIST_PER_ACTION
from imitate.envs.arm.kinematics import Kinematics
from imitate.envs.arm.poses import axes, heading, length
from imitate.envs.arm.settings import METRES_PER_ACTION, RADIANS_PER_ACTION

UP = np.array([0.0, 0.0, 1.0])
AHEAD = np.array([1.0, 0.0, 0.0])
FLAT = np.array([1.0, 1.0, 0.0])
GAIN = 0.35
"""The share of the remaining way that one step covers."""
OPEN, CLOSED = 1.0, -1.0
CUBE = 0.04
PUSHED_FROM = 0.053
"""From the puck's centre to the fingers', when they touch it."""


def _reach(seen: Arrays) -> Array:
    return _move(seen, seen["target_from_gripper"][:, :3], np.zeros(1), OPEN)


def _lift(seen: Arrays) -> Array:
    rise = UP * (0.2 - seen["cube_pose"][:, 2:3])
    lifting = _move(seen, rise, heading(seen["ee_pose"]), CLOSED)
    return _holding(seen, "cube", _face(seen, "cube"), lifting)


def _put(onto: str, height: float, tolerance: float, seen: Arrays) -> Array:
    """Set the cube down, with its centre `height` above that of `onto`, and withdraw."""
    to_goal = seen[f"{onto}_pose"][:, :3] + UP * height - seen["cube_pose"][:, :3]
    carrying = _descend(seen, to_goal - UP * 0.002, _face(seen, onto), CLOSED)
    placed = (length(to_goal * FLAT) < tolerance) & (np.abs(to_goal[:, 2:]) < 0.004)
    rise = UP * (seen["cube_from_gripper"][:, 2:3] + 0.12) * (seen["gripper"] > 0.7)
    leaving = _move(seen, rise, heading(seen["ee_pose"]), OPEN)
    yaw = _sparing(to_goal, _face(seen, "cube"), crowded=tolerance + 0.09)
    return np.where(placed, leaving, _holding(seen, "cube", yaw, carrying))


def _insert(seen: Arrays) -> Array:
    to_bottom = seen["socket_pose"][:, :3] - seen["peg_pose"][:, :3]
    yaw = heading(seen["socket_pose"])
    error = length(to_bottom * FLAT) + 0.02 * length(_turn(seen, yaw))
    # The socket is 3 cm deep. The peg hovers over its rim until it would fit, and once inside it is
    # guided by the walls.
    inside = (to_bottom[:, 2:] > -0.028) & (length(to_bottom * FLAT) < 0.004)
    height = np.where(inside, 0, np.interp(error, (0.0005, 0.001, 0.03), (0, 0.036, 0.06)))
    return _move(seen, _funnelled(to_bottom, height), yaw, CLOSED)


def _drawer(seen: Arrays) -> Array:
    cabinet = seen["cabinet_pose"]
    pulled_out = cabinet[:, :3] + axes(cabinet)[:, :, 0] * -0.095
    pulling = _move(seen, pulled_out - seen["handle_pose"][:, :3], heading(cabinet), CLOSED)
    return _holding(seen, "handle", heading(cabinet), pulling)


def _push(seen: Arrays) -> Array:
    """Come down behind the puck, and drive it with both fingers. It cannot be pulled back."""
    to_puck = seen["puck_from_gripper"][:, :3]
    to_goal = (seen["goal_pose"] - seen["puck_pose"])[:, :3] * FLAT
    # Near the goal the bearing swings about, so the aim is at a point beyond it.
    aim = to_goal + AHEAD * 0.02
    yaw = np.arctan2(aim[:, 1:2], np.abs(aim[:, :1])).clip(-0.7, 0.7)
    forward = np.concatenate([np.cos(yaw), np.sin(yaw), 0 * yaw], axis=1)
    to_touch = to_puck + UP * 0.005 - forward * PUSHED_FROM
    gap, left = (np.vecdot(way, forward)[:, None] for way in (to_touch, to_goal))
    aside = to_touch - forward * gap
    is_behind = (gap > -0.025) & (length(aside * FLAT) < 0.035) & (aside[:, 2:] > -0.012)
    push = np.clip(left, 0, np.interp(length(aside * FLAT), (0.01, 0.03), (0.04, 0.01)))
    pushing = _move(seen, to_touch + forward * push, yaw, 0.0)
    approaching = _descend(seen, to_touch - forward * 0.015, yaw, 0.0)
    return np.where(is_behind, pushing, approaching) * np.interp(left, (0.003, 0.02), (0, 1))


def _holding(seen: Arrays, name: str, yaw: Array, then: Array) -> Array:
    """The action `then` where a 4 cm object is in the grip, and one that picks it up elsewhere."""
    to_object, opening = seen[f"{name}_from_gripper"][:, :3], seen["gripper"]
    gripped = (length(to_object) < 0.022) & (opening > 0.3) & (opening < 0.56)
    between_fingers = (length(to_object) < 0.01) & (opening > 0.3)
    too_narrow = (opening < 0.75) & ~between_fingers
    wait_above = UP * 0.05 * (too_narrow & (to_object[:, 2:] < -0.025))
    picking = _descend(seen, to_object + wait_above, yaw, np.where(between_fingers, CLOSED, OPEN))
    return np.where(gripped, then, picking)


def _descend(seen: Arrays, to_goal: Array, yaw: Array, gripper: Array | float) -> Array:
    """Come down on a goal from above, no faster than the gripper lines up with it."""
    error = length(to_goal * FLAT) + 0.04 * length(_turn(seen, yaw))
    height = np.interp(error, (0.006, 0.025, 0.1), (0, 0.05, 0.08))
    return _move(seen, _funnelled(to_goal, height), yaw, gripper)


def _funnelled(to_goal: Array, height: Array) -> Array:
    """The way to a point `height` above the goal, which climbs first if it starts below that."""
    climb = to_goal[:, 2:] + height
    return to_goal * FLAT * np.interp(climb, (0.01, 0.04), (1, 0)) + UP * climb


def _face(seen: Arrays, name: str) -> Array:
    """The heading, within 50° of straight ahead, that squares the gripper with a box."""
    edges = axes(seen[f"{name}_pose"])
    level = edges[np.arange(len(edges)), :, np.abs(edges[:, 2]).argmin(axis=1)]
    yaw, own = np.arctan2(level[:, 1:2], level[:, :1]), heading(seen["ee_pose"])
    # Of two faces that are both near 45° it keeps the nearer, lest it dither between them.
    nearest = own + wrapped(yaw - own, np.pi / 2)
    return np.where(np.abs(nearest) < np.radians(50), nearest, wrapped(yaw, np.pi / 2))


def _sparing(to_obstacle: Array, yaw: Array, crowded: float) -> Array:
    """`yaw`, or a quarter turn from it where a finger would come down on the obstacle."""
    bearing = np.arctan2(to_obstacle[:, 1:2], to_obstacle[:, :1])
    in_the_way = (length(to_obstacle * FLAT) < crowded) & (np.cos(2 * (bearing - yaw)) < 0)
    return np.where(in_the_way, wrapped(yaw + np.pi / 2 + 0.1, np.pi) - 0.1, yaw)


def _turn(seen: Arrays, yaw: Array) -> Array:
    """Nearly the rotation vector that points the gripper down, with that heading."""
    x, y, _ = axes(seen["ee_pose"])[:, :, 2:].swapaxes(0, 1)
    return np.concatenate([-y, x, yaw - heading(seen["ee_pose"])], axis=1)


def _move(seen: Arrays, way: Array, yaw: Array, gripper: Array | float) -> Array:
    parts = (GAIN * way / METRES_PER_ACTION, GAIN * _turn(seen, yaw) / RADIANS_PER_ACTION)
    limited = [part / np.maximum(length(part), 1) for part in parts]
    return np.concatenate([*limited, np.full((len(way), 1), gripper)], axis=1)


def _in_joints(function: Callable[[Arrays], Array], kinematics: Kinematics, seen: Arrays) -> Array:
    """The same motion, as joint targets."""
    positions, (arm, gripper) = seen["joint_positions"], np.split(function(seen), [6], axis=1)
    step = kinematics.step(positions, kinematics.jacobian(positions), arm * TWIST_PER_ACTION)
    return np.hstack([positions + step, gripper])


def _expert(function: Callable[[Arrays], Array], objects: tuple[str, ...], env: Env) -> Reflex:
    if missing := [name for name in objects if f"{name}_pose" not in env.spec.observations]:
        raise InputError(
            f"this expert needs an arm task with the object '{missing[0]}'. In the task file, "
            "name an expert that fits."
        )
    if env.spec.groups and env.spec.groups[0].space == "joints":
        kinematics = Kinematics(cast(Any, env).rules.parameters.arm, env.size)
        function = partial(_in_joints, function, kinematics)
    return Reflex("expert", function)


reach = partial(_expert, _reach, ("target",))
lift = partial(_expert, _lift, ("cube",))
stack = partial(_expert, partial(_put, "base", CUBE, 0.012), ("cube", "base"))
place = partial(_expert, partial(_put, "tray", CUBE / 2, 0.06), ("cube", "tray"))
insert = partial(_expert, _insert, ("peg", "socket"))
push = partial(_expert, _push, ("puck", "goal"))
drawer = partial(_expert, _drawer, ("handle", "cabinet"))
