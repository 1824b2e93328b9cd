"""A pinhole with radial distortion, from views of a plane (Zhang, 2000)."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import RigidTransform, Rotation

from imitate.core.errors import InputError
from imitate.core.spec import Array
from imitate.robot.calibration.board import Sighting

MOST_DOUBT = 0.02
"""The standard error of the focal lengths and the principal point, in focal lengths."""


@dataclass(frozen=True)
class Lens:
    """It looks along z, with x to the picture's right and y down."""

    matrix: Array
    coefficients: Array
    """OpenCV's five, of which only the first two, the radial ones, are used."""
    error: float
    """The root mean square distance from a corner to where the lens puts it, in pixels."""
    boards: RigidTransform
    """The board's pose in each view."""

    def project(self, points: Array) -> Array:
        return _project(points, self.matrix, self.coefficients)

    def distortion(self, points: Array) -> float:
        """The farthest that any of these is seen from where a plain pinhole has it, in pixels."""
        shifts = self.project(points) - _project(points, self.matrix, np.zeros(5))
        return float(np.linalg.norm(shifts, axis=1).max())


def fit_lens(sightings: Sequence[Sighting], resolution: tuple[int, int]) -> Lens:
    """`resolution` is the width and the height."""
    error, matrix, coefficients, turns, places, doubts, *_ = cv2.calibrateCameraExtended(
        [sighting.points for sighting in sightings],
        [sighting.pixels for sighting in sightings],
        resolution,
        np.eye(3),
        np.zeros(5),
        # Freer terms would wander with so few corners, and take the principal point with them.
        flags=cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K3,
    )
    doubt = doubts[:4].max() / matrix[0, 0]
    if not 0 <= doubt <= MOST_DOUBT:
        raise InputError(
            f"these views leave the lens uncertain by {doubt:.1%}, and {MOST_DOUBT:.0%} is the "
            "most allowed. Record more, with the board flat, nearer or larger, tilted by 30° each "
            "way, and in every corner of the picture."
        )
    boards = RigidTransform.from_components(
        np.reshape(places, (-1, 3)), Rotation.from_rotvec(np.reshape(turns, (-1, 3)))
    )
    return Lens(matrix, coefficients.ravel(), error, boards)


def coverage(sightings: Sequence[Sighting], resolution: tuple[int, int]) -> float:
    """The fraction of the picture that lies among the corners. Beyond it, the lens is a guess."""
    hull = cv2.convexHull(np.concatenate([sighting.pixels for sighting in sightings]))
    return cv2.contourArea(hull) / (resolution[0] * resolution[1])


def _project(points: Array, matrix: Array, coefficients: Array) -> Array:
    points = np.ascontiguousarray(points)
    pixels, _ = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, coefficients)
    return pixels.reshape(-1, 2)
