"""Scripted demonstrators for the Fetch tasks, which act from the current observation alone."""

from collections.abc import Callable
from functools import partial

import numpy as np

from imitate.core.actor import Reflex
from imitate.core.env import Env
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays

UP = np.array([0.0, 0.0, 1.0])
FLAT = np.array([1.0, 1.0, 0.0])
GAIN = 12.0
"""Action for each metre of error. It closes nearly half of the error in a step."""
OPEN, CLOSED = 1.0, -1.0

# The fingers are square and MuJoCo's friction is weakest along the diagonals, so how to strike the
# puck depends on the goal's bearing. Fitted to where it stopped on tuning seeds; angles in degrees.
BEARINGS = (0, 10, 20, 30, 40, 50, 60, 90)
AIM_OFF = (0, 1, 7, 1.5, -3, 6, 4.5, -1)
STROKE = (0.1015, 0.1, 0.1035, 0.098, 0.086, 0.0845, 0.092, 0.0985)


def _reach(observations: Arrays) -> Array:
    return _move(observations["desired_goal"] - observations["achieved_goal"])


def _pick_place(observations: Arrays) -> Array:
    state = observations["observation"]
    to_block, width = state[:, 6:9], state[:, 9:11].sum(axis=1, keepdims=True)
    to_goal = observations["desired_goal"] - observations["achieved_goal"]
    between_fingers = _length(to_block) < 0.02
    held = between_fingers & (width < 0.052)
    # Come down a funnel, so that the fingers pass either side of the block.
    approach = to_block + UP * np.minimum(2 * _length(to_block * FLAT), 0.06)
    return _move(np.where(held, to_goal, approach), np.where(between_fingers, CLOSED, OPEN))


def _push(observations: Arrays) -> Array:
    to_block = observations["observation"][:, 6:9]
    to_goal = (observations["desired_goal"] - observations["achieved_goal"]) * FLAT
    distance, heading = _length(to_goal), _unit(to_goal)
    ahead, aside = _along_and_across(to_block, heading)
    behind = (ahead > 0.02) & (_length(aside) < 0.02) & (to_block[:, 2:] > -0.02)
    shove = heading * (np.maximum(ahead - 0.045, 0) + np.minimum(0.6 * distance, 0.035))
    motion = np.where(
        behind, shove + 1.5 * aside + to_block * UP, _get_behind(to_block, heading, 0.065)
    )
    return _move(np.where(distance < 0.02, 0.0, motion))


def _slide(observations: Arrays) -> Array:
    state = observations["observation"]
    to_puck, puck_speed = state[:, 6:9], _length((state[:, 14:17] + state[:, 20:23]) * FLAT)
    to_goal = (observations["desired_goal"] - observations["achieved_goal"]) * FLAT
    distance, bearing = _length(to_goal), np.degrees(np.arctan2(to_goal[:, 1:2], to_goal[:, :1]))
    aim = np.radians(bearing + np.sign(bearing) * np.interp(abs(bearing), BEARINGS, AIM_OFF))
    heading = np.hstack([np.cos(aim), np.sin(aim), np.zeros_like(aim)])
    # Friction stops the puck after v² / 2μg.
    stroke = np.interp(abs(bearing), BEARINGS, STROKE) * np.sqrt(distance)
    ahead, aside = _along_and_across(to_puck, heading)
    behind = (ahead > 0.02) & (_length(aside) < 0.012) & (to_puck[:, 2:] > -0.015)
    strike = heading * stroke + aside + to_puck * UP
    motion = np.where(behind, strike, _get_behind(to_puck, heading, 0.06))
    on_its_way = (puck_speed > np.where(behind, stroke / 2, 0.008)) | (ahead > 0.3)
    return _move(np.where(on_its_way | (distance < 0.03), 0.0, motion))


def _get_behind(to_object: Array, heading: Array, gap: float) -> Array:
    """The way to a spot `gap` behind the object, over the top of it."""
    to_spot = to_object - gap * heading
    height = np.clip(3 * (_length(to_spot * FLAT) - 0.012), 0, 0.075)
    # While low and near the object, rise before moving across.
    blocked = (to_object[:, 2:] > -0.045) & (_length(to_object * FLAT) < 0.085) & (height > 0.05)
    return np.where(blocked, 0.0, to_spot * FLAT) + UP * (to_spot[:, 2:] + height)


def _move(motion: Array, gripper: Array | float = 0.0) -> Array:
    """The action that heads straight along `motion`, at full speed if it is long."""
    command = GAIN * motion
    command /= np.maximum(np.abs(command).max(axis=1, keepdims=True), 1)
    return np.hstack([command, np.broadcast_to(gripper, (len(motion), 1))]).astype(np.float32)


def _along_and_across(vectors: Array, heading: Array) -> tuple[Array, Array]:
    along = (vectors * heading).sum(axis=1, keepdims=True)
    return along, vectors * FLAT - along * heading


def _length(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=1, keepdims=True)


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(_length(vectors), 1e-9)


def _expert(env: Env, function: Callable[[Arrays], Array], *, handles_object: bool) -> Reflex:
    """A task file can pair any expert with any rules, so check that these are the right ones."""
    state = env.spec.observations.get("observation")
    needed = "object_from_gripper_x" if handles_object else "gripper_x"
    if state is None or needed not in (state.names or ()):
        raise InputError(
            f"this expert reads '{needed}', which the task does not observe. In the task file, "
            "name an expert that fits its rules and scene, or none."
        )
    return Reflex("expert", function)


reach = partial(_expert, function=_reach, handles_object=False)
pick_place = partial(_expert, function=_pick_place, handles_object=True)
push = partial(_expert, function=_push, handles_object=True)
slide = partial(_expert, function=_slide, handles_object=True)
