"""The two networks. Both read images that are redrawn as maps, where an object keeps its size."""

import numpy as np
import torch
from torch import Tensor, nn

from imitate.coarse_to_fine.camera import Grid
from imitate.coarse_to_fine.poses import planar
from imitate.coarse_to_fine.sight import Sight
from imitate.core.spec import Array


def contrasts(maps: Tensor, table: Tensor) -> Tensor:
    """From (batch, rows, columns, RGB and visibility) to a network's input.

    Colours are relative to the table's, which takes out the light's strength and colour.
    """
    seen = maps[..., 3:] / 255
    return torch.cat([(maps[..., :3] / table - 1) * seen, seen - 1], dim=3).permute(0, 3, 1, 2)


class Finder(nn.Module):
    """Says of every place on a map whether the object is near, where, and how it is turned.

    It sees little more than the object's radius, so it cannot learn what happened to lie beside it.
    """

    FIELD, STRIDE = 20, 4
    """In cells: what one answer depends on, and how far apart answers are."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(4, 16, 4, stride=2), nn.ReLU()),
            *(nn.Conv2d(16, 32, 3, stride=2), nn.ReLU()),
            *(nn.Conv2d(32, 48, 4), nn.ReLU()),
            *(nn.Conv2d(48, 48, 1), nn.ReLU()),
            nn.Conv2d(48, 5, 1),
        )

    def forward(self, maps: Tensor) -> Tensor:
        """(batch, places, 5): a logit, x and y in radii, and the cosine and sine of the yaw times
        the symmetry."""
        return self.layers(maps).flatten(2).mT

    @classmethod
    def grid(cls, sight: Sight, answers: int) -> Grid:
        """The map that gets so many answers along a side."""
        return Grid(sight.height, sight.radius / 8, cls.FIELD + cls.STRIDE * (answers - 1))

    @classmethod
    def places(cls, grid: Grid) -> Array:
        """x and y of each answer, from the map's middle."""
        reach = (grid.cells - cls.FIELD) / 2
        along = np.arange(-reach, reach + 1, cls.STRIDE) * grid.cell
        return np.stack(np.meshgrid(along, along), axis=-1).reshape(-1, 2)


class LastInch(nn.Module):
    """Says how far the object is from the middle of a map that is centred on an estimate of it."""

    def __init__(self) -> None:
        super().__init__()
        self.look = nn.Sequential(
            *(nn.Conv2d(4, 16, 4, stride=2), nn.ReLU()),
            *(nn.Conv2d(16, 24, 3, stride=2), nn.ReLU()),
            *(nn.Conv2d(24, 32, 3, stride=2), nn.ReLU()),
            nn.Flatten(),
        )
        self.judge = nn.Sequential(
            *(nn.Linear(32 * 4 * 4 + 3, 128), nn.ReLU()),
            *(nn.Linear(128, 64), nn.ReLU()),
            nn.Linear(64, 6),
        )

    def forward(self, maps: Tensor, viewpoints: Tensor) -> tuple[Tensor, Tensor]:
        """x, y and yaw in `units`, and the logarithms of their expected errors."""
        offsets, doubts = self.judge(torch.cat([self.look(maps), viewpoints], dim=1)).chunk(2, 1)
        return offsets, doubts.clamp(-5, 2)

    @staticmethod
    def grid(sight: Sight) -> Grid:
        return Grid(sight.height, sight.radius / 20, 40)

    @staticmethod
    def units(sight: Sight) -> Array:
        return np.array([sight.radius / 10, sight.radius / 10, 0.1])

    @staticmethod
    def viewpoints(sight: Sight, eyes: Array, placements: Array) -> Array:
        """Where the camera is over each map, which decides how much of the object's sides shows."""
        x, y, z, _ = np.matvec(np.linalg.inv(planar(placements)), eyes[..., 3]).T
        above = z - sight.height
        return np.stack([2 * x / above, 2 * y / above, np.log(above / 0.15)], -1, dtype=np.float32)


class Eyes(nn.Module):
    """The networks of one stage."""

    def __init__(self) -> None:
        super().__init__()
        self.finder, self.last_inch = Finder(), LastInch()
        # Muon learns the hidden layers three times as fast, and does not stall on a cube's yaw.
        finding, judging = list(self.finder.layers), list(self.last_inch.judge)
        for layer in (*finding[:-1], self.last_inch.look, *judging[:-1]):
            layer.orthogonal = True  # type: ignore[assignment]
