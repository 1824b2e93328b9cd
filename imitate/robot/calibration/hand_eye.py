"""Where a camera is mounted: on the hand with the board still, or still with the board in hand.

Both are one problem. With `carrier` the pose of what holds the camera in the frame of what holds
the board, every view has `carrier * camera * seen = board`. The unknowns are `camera` and `board`,
each in the frame of what holds it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import RigidTransform, Rotation

from imitate.core.errors import InputError
from imitate.core.spec import Array
from imitate.envs.arm.camera_settings import Mount
from imitate.robot.calibration.lens import Lens
from imitate.robot.calibration.views import View

PASSES = 3
LEAST_SWING = 5.0
"""Degrees by which every direction in the hand must vary, as a root mean square."""


@dataclass(frozen=True)
class HandEye:
    mount: Mount
    camera: RigidTransform
    """In the frame of the hand or of the world."""
    scale: float
    """The size of the board, as a multiple of what it was said to be."""
    pixels: Array
    """For each view, how far the corners are seen from where the hand's pose puts them."""
    metres: Array
    """For each view, that gap at the board. Both are root mean squares."""
    degrees: Array
    """For each view, the angle between the board as seen and as the hand's pose puts it."""


def require_turns(views: Sequence[View]) -> None:
    """The camera's place along an axis shows only in turns about other axes."""
    turns = np.array([view.hand.rotation.as_matrix() for view in views])
    # A direction that never changes keeps its full length in the mean.
    steadiness = np.linalg.svd(turns.mean(axis=0), compute_uv=False)
    least, _, most = np.degrees(np.arccos(steadiness.clip(max=1)))
    if least < LEAST_SWING:
        fault = "hardly turns" if most < LEAST_SWING else "turns about one axis only"
        raise InputError(
            f"the hand {fault} between the views, so the camera's position cannot be found. Record "
            "again, and tilt the hand by 20° or more both forwards and sideways, as well as "
            "twisting it."
        )


def fit_hand_eye(views: Sequence[View], lens: Lens, *, rescale: bool = False) -> HandEye:
    """With the mount that explains the views better. `rescale` frees the board's size too."""
    hands = RigidTransform.concatenate([view.hand for view in views])
    carriers: dict[Mount, RigidTransform] = {"hand": hands, "world": hands.inv()}
    starts = {mount: _closed_form(own, lens.boards) for mount, own in carriers.items()}
    mount = min(starts, key=lambda mount: _scatter(carriers[mount] * starts[mount] * lens.boards))
    carrier, start = carriers[mount], starts[mount]
    board = (carrier * start * lens.boards).mean()

    def posed(change: Array) -> tuple[RigidTransform, RigidTransform, float]:
        """The camera, the board and its scale."""
        camera = start * RigidTransform.from_exp_coords(change[:6])
        moved = board * RigidTransform.from_exp_coords(change[6:12])
        return camera, moved, float(np.exp(change[12:].sum()))

    def misses(change: Array, units: Array | float = 1) -> Array:
        """(views × 6): the turn and the shift from the hand's pose to where the picture puts it."""
        camera, moved, scale = posed(change)
        implied = moved * (camera * _scaled(lens.boards, scale)).inv()
        gaps = carrier.inv() * implied if mount == "hand" else carrier * implied.inv()
        return (gaps.as_exp_coords() / units).ravel()

    # Turns and shifts are weighed by their own scatter, which each pass knows better.
    change = np.zeros(12 + rescale)
    for _ in range(PASSES):
        scatter = np.median(np.abs(misses(change)).reshape(-1, 2, 3), axis=(0, 2))
        units = 3 * scatter.clip(min=1e-6).repeat(3)
        change = least_squares(misses, change, loss="soft_l1", ftol=1e-3, args=(units,)).x
    camera, board, scale = posed(change)
    expected, seen = (carrier * camera).inv() * board, _scaled(lens.boards, scale)
    gaps = [_gaps(view, lens, scale, expected[i], seen[i]) for i, view in enumerate(views)]
    return HandEye(mount, camera, scale, *np.transpose(gaps))


def rms(values: Array) -> float:
    """Of numbers, or of the lengths of rows."""
    return float(np.sqrt(np.square(values).sum() / len(values)))


def _gaps(
    view: View, lens: Lens, scale: float, expected: RigidTransform, seen: RigidTransform
) -> tuple[float, float, float]:
    """Pixels, metres and degrees between two poses of the board."""
    points = scale * view.sighting.points.astype(float)
    corners, turn = expected.apply(points), expected.rotation.inv() * seen.rotation
    pixels = lens.project(corners) - view.sighting.pixels
    return rms(pixels), rms(corners - seen.apply(points)), np.degrees(turn.magnitude())


def _scaled(poses: RigidTransform, scale: float) -> RigidTransform:
    return RigidTransform.from_components(scale * poses.translation, poses.rotation)


def _closed_form(carrier: RigidTransform, seen: RigidTransform) -> RigidTransform:
    """Solves A X = X B over all pairs of views, by the method of Park and Martin (1994)."""
    turn, place = cv2.calibrateHandEye(
        list(carrier.rotation.as_matrix()),
        list(carrier.translation),
        list(seen.rotation.as_matrix()),
        list(seen.translation),
        method=cv2.CALIB_HAND_EYE_PARK,
    )
    if not (np.isfinite(place).all() and np.linalg.det(turn) > 0):  # As for the wrong mount.
        return RigidTransform.identity()
    return RigidTransform.from_components(place.ravel(), Rotation.from_matrix(turn))


def _scatter(boards: RigidTransform) -> float:
    return float(np.median((boards.rotation.mean().inv() * boards.rotation).magnitude()))
