"""`[parameters.cameras.NAME]`: a real camera's pose and lens, as OpenCV and ROS have them."""

import math
from dataclasses import dataclass
from typing import Literal

from imitate.core.errors import InputError, require_between

Mount = Literal["hand", "world"]


@dataclass(frozen=True)
class Camera:
    """It looks along its z axis, with x to the picture's right and y down."""

    mount: Mount
    """What it is fixed to. Its pose is in that frame, and the hand's is that of `ee_pose`."""
    position: tuple[float, float, float]
    quaternion: tuple[float, float, float, float]
    """With w first."""
    resolution: tuple[int, int]
    """The width and height of the picture that `focal` and `centre` describe."""
    focal: tuple[float, float]
    """Across and down, in pixels."""
    centre: tuple[float, float]
    """The principal point, with the middle of the top left pixel at (0, 0)."""

    def __post_init__(self) -> None:
        for value in self.position:
            require_between("position, in metres,", value, -10, 10)
        if not math.isclose(math.hypot(*self.quaternion), 1, abs_tol=0.01):
            raise InputError(f"quaternion is {list(self.quaternion)}, but must have length 1.")
        for side, focal, centre in zip(self.resolution, self.focal, self.centre, strict=True):
            require_between("resolution", side, 8, 20_000)
            require_between("focal, in pixels,", focal, side / 20, side * 100)
            require_between("centre, in pixels,", centre, -side, 2 * side)
