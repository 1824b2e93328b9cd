"""Training examples: gathered views, redrawn from anywhere, among clutter and in other light."""

import cv2
import numpy as np
import torch
from torch import Tensor

from imitate.coarse_to_fine.camera import Grid
from imitate.coarse_to_fine.networks import Finder, LastInch, contrasts
from imitate.coarse_to_fine.poses import length, placement_of, planar
from imitate.coarse_to_fine.survey import Survey
from imitate.core.errors import InputError
from imitate.core.spec import Array
from imitate.learn.objective import Batch

ANSWERS = 4
"""Along a side of the finder's examples."""
AT, CLEAR_OF = 0.4, 0.7
"""In radii: nearer than the first is at the object, and farther than the second is not."""
LEAST_VIEWS = 30
OTHER_COLOUR = 70
"""The least distance, in RGB bytes, between the object and an impostor."""
_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
OUTLINES = (
    np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1),
    np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)]),
)


class Examples:
    """Labels are exact, since a map can be drawn at any placement that is wanted."""

    def __init__(self, survey: Survey, seed: int) -> None:
        self._survey, self._sight = survey, survey.sight
        self._random = np.random.default_rng(seed)
        in_view = survey.sight.sees(survey.visible, survey.eyes, survey.placement)
        self._showing = np.flatnonzero(in_view)
        self._near = np.flatnonzero(in_view & survey.near)
        if len(self._near) < LEAST_VIEWS:
            raise InputError(
                f"only {len(self._near)} close views show the object. Mount the camera so that it "
                "sees what is below the fingers, or give a higher bottleneck with --bottlenecks."
            )

    def for_finder(self, count: int) -> Batch:
        """Maps, the answer for each place on them, and whether that answer counts.

        Half show the object, a quarter an impostor of another colour, and the rest anything.
        """
        random, sight, grid = self._random, self._sight, Finder.grid(self._sight, ANSWERS)
        views, quarter = random.choice(self._showing, count), count // 4
        reach = np.array([sight.radius, sight.radius, np.pi])
        placements = self._survey.placement + reach * random.uniform(-1, 1, (count, 3))
        views[-quarter:] = random.integers(len(self._survey.images), size=quarter)
        placements[-quarter:, :2] = self._anything(views[-quarter:])
        truth = placement_of(np.linalg.inv(planar(placements)) @ planar(self._survey.placement))
        maps = self._maps(grid, views, placements, truth, impostors=quarter)

        offsets = (truth[:, None, :2] - Finder.places(grid)) / sight.radius
        at, clear = length(offsets) < AT, length(offsets) > CLEAR_OF
        at[:quarter], clear[:quarter], at[-quarter:] = False, True, False
        phase = np.broadcast_to(sight.symmetry * truth[:, 2:], at.shape)
        answers = np.dstack([at, offsets, np.cos(phase), np.sin(phase)])
        return {"maps": maps, "answers": _tensor(answers), "counts": _tensor(at | clear)}

    def for_last_inch(self, count: int) -> Batch:
        """Maps, their viewpoints, and the object's offset on each. Most offsets are small."""
        random, sight = self._random, self._sight
        views = random.choice(self._near, count)
        offsets = random.normal(size=(count, 3)) * np.exp(random.uniform(-2, 0.7, (count, 1)))
        truth = offsets * LastInch.units(sight)
        twins = np.tile(self._survey.placement, (count, 1))
        turns = sight.symmetry or 360
        twins[:, 2] += 2 * np.pi * random.integers(turns, size=count) / turns
        placements = placement_of(planar(twins) @ np.linalg.inv(planar(truth)))
        maps = self._maps(LastInch.grid(sight), views, placements, truth)
        viewpoints = LastInch.viewpoints(sight, self._survey.eyes[views], placements)
        offsets[:, 2] *= sight.symmetry > 0
        return {"maps": maps, "viewpoints": _tensor(viewpoints), "offsets": _tensor(offsets)}

    def _anything(self, views: Array) -> Array:
        """For each view, the x and y of something that stands out in it."""
        survey = self._survey
        rows, columns = (
            self._random.integers(n, size=(len(views), 12)) for n in survey.visible.shape
        )
        colours = survey.images[views[:, None], rows, columns]
        best = (length(colours[..., :3] - survey.table) * colours[..., 3]).argmax(axis=1)
        pixels = np.stack([columns, rows], axis=-1)[np.arange(len(views)), best]
        return self._sight.below(survey.eyes[views], pixels)

    def _maps(
        self, grid: Grid, views: Array, placements: Array, truth: Array, impostors: int = 0
    ) -> Tensor:
        survey = self._survey
        homographies = grid.homographies(self._sight.camera, survey.eyes[views], placements)
        maps = np.array(
            [grid.redraw(survey.images[v], h) for v, h in zip(views, homographies, strict=True)]
        )
        maps[:impostors] = self._recoloured(maps[:impostors])
        self._clutter(maps, grid, truth)
        return self._relit(torch.from_numpy(maps).float())

    def _recoloured(self, maps: Array) -> Array:
        survey = self._survey
        changes = self._random.uniform(0, 255, (len(maps), 1, 1, 3)) - survey.colour
        changes *= np.maximum(1, OTHER_COLOUR / length(changes))[..., None]
        foreground = length(maps[..., :3] - survey.table) / length(survey.colour - survey.table)
        maps[..., :3] = (maps[..., :3] + foreground.clip(0, 1)[..., None] * changes).clip(0, 255)
        return maps

    def _clutter(self, maps: Array, grid: Grid, truth: Array) -> None:
        """Paint shapes on the maps, clear of the object. Some have its colour."""
        random, radius, count = self._random, self._sight.radius, len(maps)
        owners = random.integers(count, size=count)
        centres = random.uniform(-0.6, 0.6, (count, 2)) * grid.cells * grid.cell
        sizes = random.uniform(0.2, 0.8, (count, 2)) * radius
        turns = planar(random.uniform(0, np.pi, (count, 3)))[:, :2, :2]
        colours = random.uniform(0, 255, (count, 3))
        colours[::6] += 0.8 * (self._survey.colour - colours[::6])
        for shape in np.flatnonzero(
            length(centres - truth[owners, :2]) > 0.7 * radius + length(sizes) / 1.4
        ):
            outline = centres[shape] + (OUTLINES[shape % 2] * sizes[shape]) @ turns[shape]
            corners = (outline / grid.cell + (grid.cells - 1) / 2) * 16
            colour = (*colours[shape], 255)
            cv2.fillConvexPoly(
                maps[owners[shape]], corners.astype(np.int32), colour, cv2.LINE_AA, 4
            )

    def _relit(self, maps: Tensor) -> Tensor:
        def factors(spread: float, channels: int) -> Tensor:
            return _tensor(np.exp(self._random.normal(0, spread, (len(maps), 1, 1, channels))))

        # Another sun darkens a shaded side more or less than the top, as a power does.
        power, gain = factors(0.15, 1), factors(0.2, 1) * factors(0.1, 3)
        table = _tensor(self._survey.table)
        lit = table * gain * ((maps[..., :3] + 1) / table).log().mul(power).exp()
        maps[..., :3] = lit.clamp(max=255)
        return contrasts(maps, (table * gain).clamp(max=255) * factors(0.02, 3))


def _tensor(values: Array) -> Tensor:
    return torch.as_tensor(values, dtype=torch.float32)
