"""The few frames of a recording that are worth calibrating from: still, sharp and far apart."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import RigidTransform, Rotation

from imitate.core.errors import InputError, unknown
from imitate.core.progress import counted, progress_bar
from imitate.core.spec import Array, Feature
from imitate.data.dataset import Dataset
from imitate.robot.calibration.board import Board, Sighting

FEWEST_VIEWS, MOST_VIEWS, MOST_TRIED = 8, 40, 400
LEVER = 0.3
"""Metres that a radian counts for, when poses are compared: about the distance to the board."""
STILL, DISTINCT = 0.003, 0.02
OUT_OF_STEP = 0.2
"""Seconds by which a picture may be older or newer than its pose."""
USUAL_RATE = 20
MOST_BLUR = 1.6
"""Times that of the median view."""
SHORTEST_USUAL_SIDE = 240


@dataclass(frozen=True)
class View:
    episode: str
    step: int
    hand: RigidTransform
    sighting: Sighting


@dataclass(frozen=True)
class _Pause:
    episode: str
    step: int
    pose: Array
    """A position, then a unit quaternion with w first."""


def choose_views(dataset: Dataset, camera: str, pose: str, board: Board) -> list[View]:
    """Each is as far as can be from those before it."""
    _require_observations(dataset, camera, pose)
    pauses = [pause for episode in dataset.ids() for pause in _pauses(dataset, episode, pose)]
    poses = np.reshape([pause.pose for pause in pauses], (-1, 7))
    room = np.full(len(pauses), np.inf)
    views: list[View] = []
    tried = 0
    with progress_bar("finding the board", MOST_VIEWS, "views") as bar:
        while room.max(initial=0) > DISTINCT and len(views) < MOST_VIEWS and tried < MOST_TRIED:
            pause = pauses[farthest := int(room.argmax())]
            room[farthest], tried = 0, tried + 1
            frames = dataset.read(pause.episode).observations[camera]
            if sighting := board.find(frames[pause.step : pause.step + 1][0]):
                turn = Rotation.from_quat(pause.pose[3:], scalar_first=True)
                hand = RigidTransform.from_components(pause.pose[:3], turn)
                views.append(View(pause.episode, pause.step, hand, sighting))
                room = np.minimum(room, _apart(poses, pause.pose))
                bar.update()
    usual_blur = np.median([view.sighting.blur for view in views] or [0])
    sharp = [view for view in views if view.sighting.blur <= MOST_BLUR * usual_blur]
    if len(sharp) < FEWEST_VIEWS:
        raise InputError(_shortage(dataset, camera, tried, len(views), len(sharp)))
    return sharp


def _require_observations(dataset: Dataset, camera: str, pose: str) -> None:
    features = dataset.spec.observations
    cameras = [name for name, f in features.items() if f.kind == "image" and f.dtype == "uint8"]
    if camera not in cameras:
        hint = "It must give colour or grey bytes."
        raise InputError(f"{dataset.path}: {unknown('camera', camera, cameras, hint)}")
    poses = [name for name, feature in features.items() if feature.shape == (7,)]
    if pose not in poses:
        hint = "Give --pose the observation that holds the hand's position and quaternion."
        raise InputError(f"{dataset.path}: {unknown('pose', pose, poses, hint)}")


def _pauses(dataset: Dataset, episode: str, name: str) -> Iterator[_Pause]:
    """The middle of each stretch in which a picture that is out of step would look the same."""
    read = dataset.read(episode)
    poses = _unit_poses(read.observations[name][: len(read)], dataset.spec.observations[name])
    steps = np.arange(len(poses))
    reach = math.ceil(OUT_OF_STEP * (dataset.spec.rate or USUAL_RATE))
    is_still = np.ones(len(poses), bool)
    for shift in range(-reach, reach + 1):
        is_still &= _apart(poses, poses[(steps + shift).clip(0, len(poses) - 1)]) < STILL
    stretches: list[list[int]] = []
    for step in steps[is_still].tolist():
        if not stretches or _apart(poses[step], poses[stretches[-1][0]]) > DISTINCT / 2:
            stretches.append([])
        stretches[-1].append(step)
    for stretch in stretches:
        middle = stretch[len(stretch) // 2]
        yield _Pause(episode, middle, poses[middle])


def _unit_poses(rows: Array, feature: Feature) -> Array:
    """A row that is no pose becomes NaN, and so is never still."""
    is_w_last = feature.quaternions and feature.quaternions[0].order == "xyzw"
    poses = rows.astype(float)[:, [0, 1, 2, 6, 3, 4, 5] if is_w_last else slice(None)]
    lengths = np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
    poses[:, 3:] /= np.where(np.abs(lengths - 1) < 0.1, lengths, np.nan)
    return np.where(np.isfinite(poses), poses, np.nan)


def _apart(poses: Array, others: Array) -> Array:
    angles = 2 * np.arccos(np.abs(np.vecdot(poses[..., 3:], others[..., 3:])).clip(max=1))
    return np.linalg.norm(poses[..., :3] - others[..., :3], axis=-1) + LEVER * angles


def _shortage(dataset: Dataset, camera: str, tried: int, found: int, sharp: int) -> str:
    needed = f"and {FEWEST_VIEWS} are needed"
    height, width = dataset.spec.observations[camera].shape[:2]
    if found < tried and min(height, width) < SHORTEST_USUAL_SIDE:
        return (
            f"the pictures of '{camera}' in {dataset.path} are {width}×{height}, too small to find "
            "the board in. Record again with --image-size set to the camera's own."
        )
    if tried < FEWEST_VIEWS:
        return (
            f"the hand stands still at {counted(tried, 'different pose')} in {dataset.path}, "
            f"{needed}. Record 15 or more, and hold still for a second at each."
        )
    if found < FEWEST_VIEWS:
        return (
            f"'{camera}' shows the board at {found} of {counted(tried, 'still pose')} in "
            f"{dataset.path}, {needed}. Use the one from `imitate calibration-board`, well lit, "
            "not mirrored, and near enough to span a third of the picture."
        )
    return (
        f"only {sharp} of the {found} views in {dataset.path} are sharp, {needed}. Fix the focus, "
        "add light, and hold still for a second at each pose."
    )
