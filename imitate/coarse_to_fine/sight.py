"""How one stage's object is looked for: the geometry that joins pixels to places on the table."""

from dataclasses import dataclass

import numpy as np

from imitate.coarse_to_fine.camera import Camera
from imitate.core.errors import require_between
from imitate.core.spec import Array

MOST_SYMMETRY = 12
PROBES = 0.35 * np.array([(x, y, 0, 0) for x in (-1, 0, 1) for y in (-1, 0, 1)])


@dataclass(frozen=True)
class Sight:
    camera: Camera
    height: float
    """Of the level at which the object's edges are sharpest. Maps are drawn on it."""
    radius: float
    """What lies within it counts as the object."""
    symmetry: int
    """How often the object looks the same in a full turn; 0 if it is round."""

    def __post_init__(self) -> None:
        require_between("radius", self.radius, 0.001, 1)
        require_between("focal", self.camera.focal, 1, 100_000)
        require_between("symmetry", self.symmetry, 0, MOST_SYMMETRY)

    def above(self, eyes: Array) -> Array:
        return eyes[..., 2, 3] - self.height

    def below(self, eyes: Array, pixels: Array) -> Array:
        """The x and y at which each pixel's ray meets the level."""
        rays = np.matvec(eyes[..., :3, :3], self.camera.rays(pixels))
        return eyes[..., :2, 3] - rays[..., :2] / rays[..., 2:] * self.above(eyes)[..., None]

    def sees(self, visible: Array, eyes: Array, placement: Array) -> Array:
        """Whether a fair part of an object there is in the image, and not behind the hand."""
        points = (*placement[:2], self.height, 1) + self.radius * PROBES
        ahead = points @ np.linalg.inv(eyes)[..., :3, :].mT
        pixels = (self.camera.focal * ahead[..., :2] / ahead[..., 2:] + self.camera.centre).round()
        inside = pixels.clip(0, np.subtract(visible.shape[::-1], 1)).astype(int)
        shown = (inside == pixels).all(axis=-1) & visible[inside[..., 1], inside[..., 0]]
        return shown.mean(axis=-1) > 0.4
