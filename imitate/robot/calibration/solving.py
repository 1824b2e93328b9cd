"""From views to a camera that can be trusted, or to the reason why there is none."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from imitate.core.errors import InputError
from imitate.envs.arm.camera_settings import Camera
from imitate.robot.calibration.board import Board
from imitate.robot.calibration.hand_eye import HandEye, fit_hand_eye, require_turns, rms
from imitate.robot.calibration.lens import Lens, fit_lens
from imitate.robot.calibration.views import FEWEST_VIEWS, View

STRAY_FACTOR, STRAY_PIXELS = 4, 1.0
"""A view is left out if it misses by more than both that many times the median, and this."""
MOST_METRES, MOST_DEGREES = 0.02, 3.0
MOST_RESCALING = 0.015


@dataclass(frozen=True)
class Solution:
    views: Sequence[View]
    """Those that were used."""
    resolution: tuple[int, int]
    lens: Lens
    hand_eye: HandEye

    def camera(self) -> Camera:
        """Rounded far below its errors, to be read in a task file."""
        pose, matrix = self.hand_eye.camera, self.lens.matrix
        quaternion = pose.rotation.as_quat(canonical=True, scalar_first=True)
        return Camera(
            mount=self.hand_eye.mount,
            position=tuple(pose.translation.round(5).tolist()),
            quaternion=tuple(quaternion.round(6).tolist()),
            resolution=self.resolution,
            focal=tuple(matrix.diagonal()[:2].round(2).tolist()),
            centre=tuple(matrix[:2, 2].round(2).tolist()),
        )

    def distortion(self) -> float:
        """The most, in pixels, wherever the board was seen."""
        pairs = zip(self.lens.boards, self.views, strict=True)
        return max(self.lens.distortion(pose.apply(view.sighting.points)) for pose, view in pairs)


def solve(views: Sequence[View], resolution: tuple[int, int], board: Board) -> Solution:
    solution = _fit(views, resolution)
    misses = solution.hand_eye.pixels
    kept = list(compress(views, misses <= max(STRAY_FACTOR * np.median(misses), STRAY_PIXELS)))
    if FEWEST_VIEWS <= len(kept) < len(views):
        solution = _fit(kept, resolution)
    _require_true_size(solution, board)
    metres, degrees = rms(solution.hand_eye.metres), rms(solution.hand_eye.degrees)
    if not (metres <= MOST_METRES and degrees <= MOST_DEGREES):
        raise InputError(
            f"the hand's poses and the pictures disagree by {1000 * metres:.0f} mm and "
            f"{degrees:.1f}°, wherever the camera is put. Either it or the board must be fixed to "
            "the hand, and the other stand still through every episode. Check that, and that the "
            "pose is in metres with its quaternion's w first."
        )
    return solution


def _fit(views: Sequence[View], resolution: tuple[int, int]) -> Solution:
    require_turns(views)
    lens = fit_lens([view.sighting for view in views], resolution)
    return Solution(views, resolution, lens, fit_hand_eye(views, lens))


def _require_true_size(solution: Solution, board: Board) -> None:
    """Printers shrink pages to fit, and the robot's own motion is a ruler."""
    freed = fit_hand_eye(solution.views, solution.lens, rescale=True)
    explains = rms(freed.metres) < 0.7 * rms(solution.hand_eye.metres)
    if abs(freed.scale - 1) > MOST_RESCALING and explains and rms(freed.degrees) <= MOST_DEGREES:
        raise InputError(
            f"by the hand's motion, the board's squares measure {freed.scale * board.square:.1f} "
            f"mm, not {board.square:g}. Measure the print, and give that with --square. If it is "
            "right, check that the pose is in metres."
        )
