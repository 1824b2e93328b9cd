"""All that the method knows of a robot: a wrist camera, its own pose and force, and its actions."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from imitate.coarse_to_fine.poses import length, pose_from
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.spec import ActionGroup, Array, Arrays, Spec

CAMERA, POSE, OPENING, FORCE = SENSES = "wrist", "ee_pose", "gripper", "force"
SHORTEST = 3
LEAST_LAG, MOST_LAG = (-0.5, 0), (0.9, 1)
MOST_DELAY, SPAN = 8, 6
FELT = 2.0
"""Newtons, below which the hand counts as moving freely."""


@dataclass(frozen=True)
class Reading:
    """What the arm senses at one instant. A sensor that it lacks reads zero."""

    pose: Array
    opening: Array
    """From 0, closed, to 1, open."""
    force: Array
    """Newtons on the hand, along the world's axes."""
    image: Any


@dataclass(frozen=True)
class Path:
    """Where a hand went, one row a step."""

    poses: Array
    grips: Array
    """The gripper's part of the action that led to each pose."""
    openings: Array
    forces: Array
    """Magnitudes."""

    def __len__(self) -> int:
        return len(self.poses)

    def __getitem__(self, steps: slice | Array | list[int]) -> "Path":
        return Path(*(column[steps] for column in vars(self).values()))

    def carried(self, by: Array) -> "Path":
        """The same motion, beside an object that was moved by that pose."""
        return replace(self, poses=by @ self.poses)


class Arm:
    """Translates between a Spec's numbers and poses. Refuses a Spec that will not do."""

    def __init__(
        self, spec: Spec, lag: tuple[float, float] = (0, 0), delay: int = 0, *, remote: bool = False
    ) -> None:
        self.remote = remote
        """Its readings come over a link, each a little early or late."""
        self.delay = delay
        """Whole steps that pass before an action shows at all, as over a network."""
        self.lag = lag
        """After a step, the motion still to come is the first of these times what it was before,
        plus the second times the step's twist."""
        self._moving = _cartesian_group(spec)
        self._gripping = np.delete(np.arange(spec.action.size), self._moving)
        self._scalar_first = _quaternion_order(spec) == "wxyz"
        self._scale = _scale(spec, self._moving)
        self._grip_bounds = np.array(spec.action.bounds())[:, self._gripping]
        self._largest = np.abs(spec.action.bounds()).min(axis=0)[self._moving]
        sensed = {name: spec.observations[name] for name in SENSES if name in spec.observations}
        self.spec = replace(spec, observations=sensed)
        """With only the observations that are read."""

    @classmethod
    def seen_in(cls, spec: Spec, episode: Episode) -> "Arm":
        """The arm, with the lag and delay that best explain how it followed the actions."""
        arm = cls(spec)
        if len(episode) < SHORTEST or not np.isfinite(episode.actions).all():
            raise InputError(
                f"the demonstration has fewer than {SHORTEST} steps, or actions that are not "
                "finite. `imitate data info` says where; record it again."
            )
        path = arm.path(episode)
        asked = arm.twist(episode.actions[: len(path) - 1])[:, :3]
        went = np.diff(path.poses[:, :3, 3], axis=0)
        free = (path.forces[:-2] < FELT) & (path.forces[1:-1] < FELT) & (path.forces[2:] < FELT)
        if episode.states is not None:
            return cls(spec, _fit_lag(asked, went, free))
        delay, part = divmod(_fit_latency(asked, went, free), 1)
        return cls(spec, (0.0, part), int(delay), remote=True)

    def read(self, observations: Arrays) -> Reading:
        """Of one instant, or of many along a first axis."""
        _require_sound(observations)
        pose = np.asarray(observations[POSE], float)
        rotation = Rotation.from_quat(pose[..., 3:], scalar_first=self._scalar_first).as_matrix()
        nothing = np.zeros_like(pose[..., :3])
        return Reading(
            pose_from(pose[..., :3], rotation),
            np.reshape(observations.get(OPENING, nothing), (*pose.shape[:-1], -1))[..., 0],
            observations.get(FORCE, nothing),
            observations.get(CAMERA),
        )

    def path(self, episode: Episode) -> Path:
        names = self.spec.observations.keys() - {CAMERA}
        sensed = self.read({name: episode.observations[name][:] for name in names})
        before = np.maximum(np.arange(len(sensed.pose)) - 1, 0)
        grips = episode.actions[before][:, self._gripping]
        return Path(sensed.pose, grips, sensed.opening, length(sensed.force))

    def twist(self, actions: Array) -> Array:
        return actions[..., self._moving] * self._scale

    def action(self, twist: Array, grip: Array) -> Array:
        """A move or a turn that is too large for one step is shortened, and keeps its direction."""
        parts = (twist / self._scale).reshape(2, 3)
        excess = (np.abs(parts) / self._largest.reshape(2, 3)).max(axis=1, keepdims=True, initial=1)
        action = np.empty(self.spec.action.size, self.spec.action.dtype)
        action[self._moving] = (parts / excess).ravel()
        action[self._gripping] = np.clip(grip, *self._grip_bounds)
        return action


def _fit_lag(asked: Array, went: Array, free: Array) -> tuple[float, float]:
    """Step by step, which takes readings that are exactly on time, as a simulator's are."""
    behind = asked - went
    causes = np.stack([behind[:-1], np.diff(asked, axis=0)], axis=-1)[free].reshape(-1, 2)
    fitted = np.linalg.lstsq(causes, behind[1:][free].ravel(), rcond=0.01)[0]
    return tuple(fitted.clip(LEAST_LAG, MOST_LAG).tolist())


def _fit_latency(asked: Array, went: Array, free: Array) -> float:
    """The steps by which the hand trails its actions. Over spans of steps, jitter cancels."""
    ordered, reached = (np.pad(moves.cumsum(axis=0), ((1, 0), (0, 0))) for moves in (asked, went))
    steps, is_free = np.arange(len(reached)), np.concatenate([free[:1], free])
    starts = [step for step in steps[:-SPAN] if is_free[step : step + SPAN].all()]

    def error(latency: float) -> float:
        late = np.transpose([np.interp(steps - latency, steps, axis) for axis in ordered.T])
        misses = reached - late
        return float(length(misses[SPAN:] - misses[:-SPAN])[starts].sum())

    return min(np.arange(0, MOST_DELAY + 1, 0.05).round(2).tolist(), key=error)


def require_camera(spec: Spec) -> None:
    if CAMERA not in spec.observations or spec.observations[CAMERA].shape[2:] != (3,):
        cameras = [name for name, feature in spec.observations.items() if feature.kind == "image"]
        raise InputError(
            f"there is no colour camera named '{CAMERA}' (cameras: {', '.join(cameras) or 'none'})"
            f". Record with --cameras {CAMERA}, or add it with `imitate data render`."
        )


def _require_sound(observations: Arrays) -> None:
    """A force that is not a number exceeds no limit, so the arm would push on."""
    faults = {
        f"'{name}' is not finite": not np.isfinite(observations.get(name, 0)).all()
        for name in (POSE, OPENING, FORCE)
    } | {f"'{POSE}' has a zero quaternion": not observations[POSE][..., 3:].any(axis=-1).all()}
    if fault := next(filter(faults.get, faults), None):
        raise InputError(
            f"the observation {fault}, so the arm is not moved. Check that sensor, and record "
            "again whatever was recorded with it."
        )


def _cartesian_group(spec: Spec) -> Array:
    """The action's six components that move the hand."""
    arms = [group for group in spec.groups or () if group.space in ("cartesian", "joints")]
    if len(arms) > 1:
        raise InputError(
            f"the action drives {len(arms)} arms ({', '.join(arm.name for arm in arms)}), but a "
            "bottleneck is the pose of one. Record with one arm, or use `imitate train`."
        )
    _quaternion_order(spec)
    if not arms or not _is_world_twist(arms[0]):
        raise InputError(
            "the action is not known to move and turn the hand by steps along the world's axes. "
            'Record with Cartesian control: in an arm task, control = "cartesian"; in a profile, '
            'controller = "pose", mode = "delta" and frame = "world".'
        )
    return np.arange(arms[0].start, arms[0].stop)


def _is_world_twist(group: ActionGroup) -> bool:
    meaning = group.space, group.mode, group.frame, group.stop - group.start
    return meaning == ("cartesian", "delta", "world", 6)


def _quaternion_order(spec: Spec) -> str:
    pose = spec.observations.get(POSE)
    if pose is None or pose.shape != (7,) or not pose.quaternions:
        raise InputError(
            f"there is no end-effector pose: an observation '{POSE}' with a position and a "
            f"quaternion (observations: {', '.join(spec.observations)}). Record with an arm that "
            "reports it, as the arm-* tasks do, or use `imitate train`."
        )
    return pose.quaternions[0].order


def _scale(spec: Spec, components: Array) -> Array:
    """Metres and radians for a unit of each component, from units such as "0.02 m"."""
    units = [spec.action.units[i] if spec.action.units else "" for i in components]
    wanted = zip(units, ["m"] * 3 + ["rad"] * 3, strict=True)
    found = [re.fullmatch(rf"(?:(\d*\.?\d*[1-9]\d*) )?{base}", unit) for unit, base in wanted]
    if not all(found):
        raise InputError(
            f"the units of the arm's action are {units}, so how far it moves is unknown. Record "
            'with an arm that states them, as in "0.02 m" and "0.1 rad".'
        )
    return np.array([float(match[1] or 1) for match in found if match])
