"""Skill: all that is learned for one stage, and what it makes of an image."""

from dataclasses import dataclass

import numpy as np
import torch

from imitate.coarse_to_fine.arm import Path
from imitate.coarse_to_fine.camera import Grid
from imitate.coarse_to_fine.networks import Eyes, Finder, LastInch, contrasts
from imitate.coarse_to_fine.poses import length, placement_of, planar, twist_between
from imitate.coarse_to_fine.sight import Sight
from imitate.coarse_to_fine.survey import LAST_INCH
from imitate.core.spec import Array

LEAST_LOGIT = -1.0
MOST_ANSWERS = 40
REFINEMENTS = 2


@dataclass(frozen=True)
class View:
    image: Array
    """With its visibility."""
    hand: Array
    eye: Array
    """The camera's pose."""
    table: Array
    """Its colour in today's light."""


@dataclass(frozen=True)
class Sighting:
    placement: Array
    error: Array
    """To be expected of x, y and yaw."""


@dataclass(frozen=True)
class Skill:
    sight: Sight
    visible: Array
    eyes: Eyes
    path: Path
    """From the bottleneck on, in the object's frame."""

    def bottleneck(self, placement: Array) -> Array:
        return planar(placement) @ self.path.poses[0]

    def is_last_inch(self, view: View, placement: Array) -> bool:
        """Whether the view is like those that the last inch was learned from."""
        way = twist_between(self.bottleneck(placement), view.hand)
        aside, rise, turn = length(way[:2]), way[2], length(way[3:])
        near = -0.005 < rise < LAST_INCH and aside < 0.02 + rise / 2 and turn < 0.6
        return bool(near) and self.shows(view, placement)

    def shows(self, view: View, placement: Array) -> bool:
        return bool(self.sight.sees(self.visible, view.eye, placement))

    @torch.inference_mode()
    def find(self, view: View) -> Sighting | None:
        """The likeliest placement of the object anywhere in the view, if any is likely."""
        sight, above = self.sight, float(self.sight.above(view.eye))
        spacing = Finder.grid(sight, 1).cell * Finder.STRIDE
        span = above * max(self.visible.shape) / sight.camera.focal
        grid = Finder.grid(sight, int(np.clip(span / spacing + 2, 1, MOST_ANSWERS)))
        # The map is square with the hand, so that few of its cells are wasted.
        middle = np.append(
            sight.below(view.eye, np.array(sight.camera.centre)), placement_of(view.eye)[2]
        )
        answers = self.eyes.finder(self._map(view, grid, middle))[0].numpy()
        logit, x, y, cos, sin = answers[best := answers[:, 0].argmax()].tolist()
        if logit < LEAST_LOGIT:
            return None
        place = Finder.places(grid)[best] + sight.radius * np.array([x, y])
        found = np.append(place, np.arctan2(sin, cos) / max(sight.symmetry, 1))
        doubt = above * np.sqrt(1 + np.exp(-logit)) * np.array([0.01, 0.01, 0.3])
        return Sighting(placement_of(planar(middle) @ planar(found)), doubt)

    @torch.inference_mode()
    def refine(self, view: View, placement: Array) -> Sighting:
        """A precise placement from a near view, given a rough one."""
        sight, units = self.sight, LastInch.units(self.sight)
        for _ in range(REFINEMENTS):
            viewpoint = torch.from_numpy(LastInch.viewpoints(sight, view.eye, placement))
            drawn = self._map(view, LastInch.grid(sight), placement)
            offset, doubt = (v[0].numpy() for v in self.eyes.last_inch(drawn, viewpoint[None]))
            placement = placement_of(planar(placement) @ planar(offset * units))
        return Sighting(placement, np.exp(doubt) * units)

    def _map(self, view: View, grid: Grid, placement: Array) -> torch.Tensor:
        drawn = grid.redraw(view.image, grid.homographies(self.sight.camera, view.eye, placement))
        return contrasts(torch.from_numpy(drawn)[None].float(), torch.from_numpy(view.table))
