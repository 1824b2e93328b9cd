"""The ChArUco board: how it is printed, and where its corners are in a picture."""

import io
from dataclasses import dataclass

import cv2
import numpy as np

from imitate.core.errors import require_between
from imitate.core.spec import Array

COLUMNS, ROWS = 7, 5
MARKER = 0.75
"""The side of a marker, in squares."""
PIXELS_A_SQUARE = 400
MARGIN = PIXELS_A_SQUARE // 4
FEWEST_CORNERS = 10
"""More than any row has, so they never lie on one line."""


@dataclass(frozen=True)
class Sighting:
    points: Array
    """(corners, 3) on the board, in metres."""
    pixels: Array
    """(corners, 2), with the middle of the top left pixel at (0, 0)."""
    blur: float
    """The width of the squares' edges, in pixels."""


class Board:
    def __init__(self, square: float) -> None:
        """`square` is the side of one, in millimetres."""
        require_between("the side of a square, in millimetres,", square, 5, 500)
        self.square = square
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
        side = square / 1000
        self._pattern = cv2.aruco.CharucoBoard((COLUMNS, ROWS), side, MARKER * side, markers)
        self._detector = cv2.aruco.CharucoDetector(self._pattern)

    def picture(self) -> Array:
        """Grey bytes, with a white margin."""
        width, height = (squares * PIXELS_A_SQUARE + 2 * MARGIN for squares in (COLUMNS, ROWS))
        picture = self._pattern.generateImage((width, height), marginSize=MARGIN)
        caption = f"imitate calibrate: each square should measure {self.square:g} mm"
        cv2.putText(picture, caption, (MARGIN, height - 12), cv2.FONT_HERSHEY_SIMPLEX, 1, (0,), 2)
        return picture

    def paper(self) -> tuple[float, float]:
        """The width and height of `picture`, in millimetres."""
        margins = 2 * MARGIN / PIXELS_A_SQUARE
        return (COLUMNS + margins) * self.square, (ROWS + margins) * self.square

    def png(self) -> bytes:
        """It states its resolution, so that printing at 100% gives the true size."""
        from matplotlib.image import imsave

        file, dpi = io.BytesIO(), PIXELS_A_SQUARE / self.square * 25.4
        imsave(file, np.dstack([self.picture()] * 3), format="png", dpi=dpi)
        return file.getvalue()

    def find(self, picture: Array) -> Sighting | None:
        """In RGB or grey bytes. None unless enough of the board shows."""
        is_colour = picture.ndim == 3 and picture.shape[2] >= 3
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) if is_colour else picture.squeeze()
        corners, ids, _, _ = self._detector.detectBoard(grey)
        if ids is None or len(ids) < FEWEST_CORNERS:
            return None
        points = np.array(self._pattern.getChessboardCorners())[ids.ravel().astype(int)]
        pixels = corners.reshape(-1, 2)
        return Sighting(points, pixels, _blur(grey, pixels))


def _blur(grey: Array, corners: Array) -> float:
    """Contrast over the steepest slope, in the worst direction, since motion blurs only one."""
    left, top, width, height = cv2.boundingRect(corners)
    patch = grey[top : top + height + 1, left : left + width + 1].astype(float)
    down, across = np.gradient(patch)
    slopes = (across, down, (across + down) / np.sqrt(2), (across - down) / np.sqrt(2))
    steepest = min(np.percentile(np.abs(slope), 99) for slope in slopes)
    return float(np.ptp(np.percentile(patch, [5, 95])) / max(steepest, 1))
