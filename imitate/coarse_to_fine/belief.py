"""Fusing the sightings of one approach into one placement of the object."""

from enum import Enum

import numpy as np

from imitate.coarse_to_fine.poses import least_turn, length
from imitate.coarse_to_fine.skill import Sighting, Skill, View
from imitate.core.spec import Array
from imitate.policy.chunk_actor import torch_threads

SAME_PLACE = 0.5
"""Sightings within so many radii are of one thing."""
LOYALTY = np.radians(20)
FORGET_AFTER = 8
"""Images in a row that should show the object, and do not."""
MOST_SCATTER = 0.06, np.radians(5)
"""Of the last inch's sightings about their mean, in radii and radians."""


class Fusion(Enum):
    """Which images decide. All but the last are the paper's ablations."""

    FIRST = "first image only"
    LATEST = "latest image only"
    FUSED = "fused"
    LAST_INCH = "fused with the last inch"


class Belief:
    """`yaw` chooses among the placements that a symmetric object has: the nearest is taken."""

    def __init__(self, skill: Skill, fusion: Fusion, yaw: float) -> None:
        self._skill, self._fusion = skill, fusion
        self._yaw = self._preferred = yaw
        self._rough: list[Sighting] = []
        self._precise: list[Sighting] = []
        self._misses, self._latest = 0, np.zeros(3)
        self.placement: Array | None = None

    # A single small image is read sooner by one thread than by several.
    @torch_threads(1)
    def update(self, view: View) -> None:
        if self._fusion is Fusion.FIRST and self._rough:
            return
        skill, sighting = self._skill, self._skill.find(view)
        hidden = self.placement is not None and not skill.shows(view, self.placement)
        self._misses = 0 if sighting else self._misses + (not hidden)
        if self._misses >= FORGET_AFTER:
            self._rough, self._precise, self.placement = [], [], None
        if sighting is None:
            return
        self._rough.append(sighting)
        # What is made of a sliver that shows beside the hand is too poor to raise a doubt.
        self._latest = self._latest if hidden else sighting.placement
        rough = self._mean([sighting] if self._fusion is Fusion.LATEST else self._consensus())
        if self._fusion is Fusion.LAST_INCH and skill.is_last_inch(view, rough):
            if self._precise and self._is_at(rough, refined := self._mean(self._precise)):
                rough = refined
            if self._is_at(rough, sighting.placement):
                self._precise.append(skill.refine(view, rough))
        self.placement = self._mean(self._precise) if self._precise else rough
        # It keeps to one of the placements, lest it dither, until another is clearly better.
        turn = self.placement[2] - self._preferred
        least = least_turn(turn, skill.sight.symmetry)
        self._yaw = self._preferred + float(least if abs(turn) > abs(least) + LOYALTY else turn)

    def least_error(self) -> Array:
        """In x, y and yaw, that is to be expected of the best sighting of the last inch."""
        return np.min([sighting.error for sighting in self._precise], axis=0)

    def doubt(self) -> str | None:
        """At the bottleneck: why the replay should not start, if it should not."""
        if self._fusion is not Fusion.LAST_INCH:
            return None
        if self.placement is None or not self._precise or self._misses > 1:
            return "the object is not seen from the bottleneck"
        offsets, weights = self._offsets(self._precise)
        x, y, yaw = np.average((offsets - offsets.mean(axis=0)) ** 2, axis=0, weights=weights)
        scatter, turn = np.sqrt([x + y, yaw])
        apart = length(self._latest[:2] - self.placement[:2])
        radius = self._skill.sight.radius
        if scatter > MOST_SCATTER[0] * radius or turn > MOST_SCATTER[1] or apart > radius / 3:
            return (
                f"the estimates disagree by {1000 * max(scatter, apart):.0f} mm and "
                f"{np.degrees(turn):.0f}°: the object may have moved, or be another"
            )
        return None

    def _consensus(self) -> list[Sighting]:
        """Those of the thing that has been seen best, so that a false one does no harm."""
        offsets, weights = self._offsets(self._rough)
        together = self._is_at(offsets[:, None], offsets)
        chosen = together[(together @ weights[:, 0]).argmax()]
        return [self._rough[index] for index in np.flatnonzero(chosen)]

    def _is_at(self, first: Array, second: Array) -> Array:
        return length((first - second)[..., :2]) < SAME_PLACE * self._skill.sight.radius

    def _mean(self, sightings: list[Sighting]) -> Array:
        offsets, weights = self._offsets(sightings)
        x, y, _ = np.average(offsets, axis=0, weights=weights)
        symmetry = self._skill.sight.symmetry
        turn = np.angle(weights[:, 2] @ np.exp(1j * symmetry * offsets[:, 2])) / max(symmetry, 1)
        return np.array([x, y, self._yaw + turn])

    def _offsets(self, sightings: list[Sighting]) -> tuple[Array, Array]:
        """Their placements with yaws taken from the current one, and their inverse variances."""
        placements = np.array([sighting.placement for sighting in sightings])
        placements[:, 2] = least_turn(placements[:, 2] - self._yaw, self._skill.sight.symmetry)
        return placements, np.array([sighting.error for sighting in sightings]) ** -2.0
