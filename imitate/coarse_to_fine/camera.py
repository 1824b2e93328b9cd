"""The wrist camera as a pinhole, and its images redrawn as maps of the table."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from imitate.coarse_to_fine.poses import moved, planar, pose_from, twist_between
from imitate.core.spec import Array


@dataclass(frozen=True)
class Camera:
    """It looks along its z axis, with x to the image's right and y down."""

    focal: float
    """In pixels."""
    centre: tuple[float, float]
    offset: tuple[float, float, float]
    """In the hand's frame, as is `turn`, a rotation vector."""
    turn: tuple[float, float, float]
    lead: float
    """By how many steps an image is newer than the pose that comes with it."""

    def poses(self, hand: Array, before: Array) -> Array:
        """Where it was for an image, given the hand's pose with it and a step earlier."""
        mount = pose_from(np.array(self.offset), Rotation.from_rotvec(self.turn).as_matrix())
        return moved(hand, self.lead * twist_between(before, hand)) @ mount

    def rays(self, pixels: Array) -> Array:
        """In its own frame, and in pixels."""
        return np.concatenate(
            [pixels - self.centre, np.full((*pixels.shape[:-1], 1), self.focal)], -1
        )

    def intrinsics(self) -> Array:
        x, y = self.centre
        return np.array([[self.focal, 0, x], [0, self.focal, y], [0, 0, 1]])


@dataclass(frozen=True)
class Grid:
    """A level square of cells. Columns run along its x axis, and rows along its y."""

    height: float
    cell: float
    """Metres."""
    cells: int
    """Along a side."""

    def homographies(self, camera: Camera, eyes: Array, placements: Array) -> Array:
        """From cells to pixels, for a camera at `eyes` and the grid's middle at `placements`."""
        corner = -self.cell * (self.cells - 1) / 2
        cells = [[self.cell, 0, corner], [0, self.cell, corner], [0, 0, self.height], [0, 0, 1]]
        seen = np.linalg.inv(eyes) @ planar(placements) @ np.array(cells)
        return camera.intrinsics() @ seen[..., :3, :]

    def redraw(self, image: Array, homography: Array) -> Array:
        """Cells outside the image are zero."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(image, homography, (self.cells, self.cells), flags=flags)
