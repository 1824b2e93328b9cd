"""What gathered views tell before any learning: what is hand, and where and what the object is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from imitate.coarse_to_fine.calibration import calibrate
from imitate.coarse_to_fine.camera import Grid
from imitate.coarse_to_fine.poses import length
from imitate.coarse_to_fine.sight import Sight
from imitate.coarse_to_fine.symmetry import find_symmetry
from imitate.coarse_to_fine.visibility import table_colour, visible_pixels, with_visibility
from imitate.core.errors import InputError
from imitate.core.spec import Array

LAST_INCH = 0.1
"""Views from up to so many metres above the bottleneck are the precise ones."""
RADII = (0.05, 0.075, 0.11)
"""The object is what lies within the first of these, in metres, that holds ample edges."""
DEPTHS = np.geomspace(0.03, 0.5, 70)
"""Below the camera at the bottleneck, at which the object is looked for."""
CELLS, SAMPLED = 48, 60
"""The side of a plan, and how many views it is made from."""
LEAST_EDGES, AMPLE_EDGES = 0.05, 2.0


@dataclass(frozen=True)
class Survey:
    sight: Sight
    visible: Array
    """The pixels that neither the hand nor what it holds covers."""
    images: Array
    """With `visible` as a fourth channel."""
    eyes: Array
    """The camera's pose for each image."""
    near: Array
    """Which images are of the last inch."""
    placement: Array
    """Of the object: its centre of symmetry if it has one, with a yaw of zero."""
    table: Array
    colour: Array
    """The object's mean, in the same RGB."""


def survey(
    images: Array, poses: Array, laden: Array, contact: Array, symmetry: int | None = None
) -> Survey:
    """From consecutive views of the object that the hand meets at the pose `contact`.

    If they were taken with an empty hand that will be full, `laden` are far views with it full.
    """
    heights, placement = poses[:, 2, 3], np.array([*contact[:2, 3], 0])
    far = _sample(heights > np.quantile(heights, 0.7))
    visible = visible_pixels(images[far])
    camera = calibrate(images, poses, visible)
    eyes = camera.poses(poses, np.concatenate([poses[:1], poses[:-1]]))
    images = with_visibility(images, visible)
    table = table_colour(images[far])

    def plan(views: Array, grid: Grid) -> Array:
        """The mean of those views as maps, less the table."""
        homographies = grid.homographies(camera, eyes[views], placement)
        maps = np.array(list(map(grid.redraw, images[views], homographies)))
        seen = (maps[..., 3:] == 255).astype(np.float32)
        summed = (seen * maps[..., :3]).sum(axis=0) - seen.sum(axis=0) * table
        return summed / np.maximum(seen.sum(axis=0), SAMPLED / 10) / 255

    from_all_sides = partial(plan, _sample(heights < np.quantile(heights, 0.8)))
    radius, grid = _focus(from_all_sides, eyes[0, 2, 3])
    colour = table + 255 * _mean_colour(from_all_sides(grid))

    # From overhead no sides show. Wider, an object that was grasped off its centre is whole.
    away = eyes[:, :3, 3] - (*placement[:2], grid.height)
    overhead = np.argsort(length(away[:, :2]) / away[:, 2])[: len(eyes) // 30]
    top = plan(overhead, replace(grid, cells=3 * CELLS // 2))
    symmetry, centre = find_symmetry(top, CELLS / 2, symmetry)
    placement[:2] += centre * grid.cell

    if len(laden):
        visible = visible_pixels(laden)
        images[:, ~visible, 3] = 0
    sight, near = (
        Sight(camera, float(grid.height), radius, symmetry),
        heights < heights[0] + LAST_INCH,
    )
    return Survey(sight, visible, images, eyes, near, placement, table, colour)


def _sample(chosen: Array) -> Array:
    steps = np.flatnonzero(chosen)
    return steps[np.linspace(0, len(steps) - 1, SAMPLED).astype(int)]


def _focus(plan: Callable[[Grid], Array], lowest_eye: float) -> tuple[float, Grid]:
    """The object's radius, and the grid at its height, where all views put an edge alike."""
    tried = []
    for radius in RADII:
        grids = [Grid(lowest_eye - depth, 2 * radius / CELLS, CELLS) for depth in DEPTHS]
        sharpness = np.array([_edges(plan(grid)) for grid in grids])
        # An object's foot can be as sharp as its top, but only the top is seen from all sides.
        peaks = (np.diff(sharpness, append=0) < 0) & (sharpness > 0.9 * sharpness.max())
        tried.append((sharpness.max(), radius, grids[peaks.argmax()]))
        if sharpness.max() > AMPLE_EDGES:
            break
    edges, radius, grid = max(tried, key=lambda each: each[0])
    if edges < LEAST_EDGES:
        raise InputError(
            f"the camera saw no object within {100 * RADII[-1]:.0f} cm of where the hand stopped. "
            "If that was no stage of its own, name the others with --bottlenecks."
        )
    return radius, grid


def _edges(plan: Array) -> float:
    """How sharply a picture pins a position, in the direction in which it does so worst."""
    slopes = np.reshape(np.gradient(plan, axis=(0, 1)), (2, -1))
    return float(np.linalg.eigvalsh(slopes @ slopes.T)[0])


def _mean_colour(plan: Array) -> Array:
    contrast = length(plan)[..., None] ** 2
    return (contrast * plan).sum(axis=(0, 1)) / contrast.sum()
