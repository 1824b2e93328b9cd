"""What gathered views tell before any learning: what is hand, and where and what the object is."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.optimize import minimize

from imitate.coarse_to_fine.calibration import calibrate
from imitate.coarse_to_fine.camera import Grid
from imitate.coarse_to_fine.poses import length
from imitate.coarse_to_fine.sight import Sight
from imitate.core.errors import InputError
from imitate.core.spec import Array

LAST_INCH = 0.1
"""Views from up to so many metres above the bottleneck are the precise ones."""
RADII = (0.05, 0.075, 0.11)
"""The object is what lies within the first of these, in metres, that holds enough edges."""
DEPTHS = np.geomspace(0.03, 0.5, 70)
CELLS = 48
SAMPLED = 60
LEAST_EDGES = 0.05
HAND_CONTRAST = 25
ORDERS = (0, 6, 5, 4, 3, 2)
ASYMMETRY = 0.025
"""The most that a symmetric object differs from itself once turned, as a share of its contrast."""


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
    high = _spread(np.flatnonzero(poses[:, 2, 3] > np.quantile(poses[:, 2, 3], 0.7)))
    visible = _visible(images[high])
    camera = calibrate(images, poses, visible)
    eyes = camera.poses(poses, np.concatenate([poses[:1], poses[:-1]]))
    images = with_visibility(images, visible)
    table = table_colour(images[high])
    placement = np.array([*contact[:2, 3], 0])
    low = _spread(np.flatnonzero(poses[:, 2, 3] < np.quantile(poses[:, 2, 3], 0.8)))

    def redrawn(grid: Grid, views: Array) -> Array:
        homographies = grid.homographies(camera, eyes[views], placement)
        return np.array(list(map(grid.redraw, images[views], homographies)))

    def plan(grid: Grid, views: Array = low) -> Array:
        """The mean of the views from above, less the table."""
        maps = redrawn(grid, views)
        seen = (maps[..., 3:] == 255).astype(np.float32)
        summed = (seen * maps[..., :3]).sum(axis=0) - seen.sum(axis=0) * table
        return summed / np.maximum(seen.sum(axis=0), SAMPLED / 10) / 255

    for radius in RADII:
        grids = [Grid(eyes[0, 2, 3] - depth, 2 * radius / CELLS, CELLS) for depth in DEPTHS]
        sharpness = [_edges(plan(grid)) for grid in grids]
        if max(sharpness) > LEAST_EDGES:
            break
    else:
        raise InputError(
            f"the camera saw no object within {100 * RADII[-1]:.0f} cm of where the hand stopped. "
            "If that was no stage of its own, name the others with --bottlenecks."
        )
    # An object's foot can be as sharp as its top, but only the top is seen from all sides.
    peaks = (np.diff(sharpness, append=0) < 0) & (np.array(sharpness) > 0.9 * max(sharpness))
    grid = grids[int(peaks.argmax())]
    away = eyes[:, :3, 3] - (*placement[:2], grid.height)
    overhead = np.argsort(length(away[:, :2]) / away[:, 2])[:SAMPLED]
    # From overhead no sides show. Wider, an object that was grasped off its centre is whole.
    wide = plan(replace(grid, cells=3 * CELLS // 2), overhead)
    symmetry, centre = _symmetry(wide, ORDERS if symmetry is None else (symmetry,))
    contrast = length(sharp := plan(grid))[..., None] ** 2
    colour = table + 255 * (contrast * sharp).sum(axis=(0, 1)) / contrast.sum()
    sight = Sight(camera, float(grid.height), radius, symmetry)
    placement[:2] += centre * grid.cell
    if len(laden):
        visible = _visible(laden)
        images[:, ~visible, 3] = 0
    near = poses[:, 2, 3] < poses[0, 2, 3] + LAST_INCH
    return Survey(sight, visible, images, eyes, near, placement, table, colour)


def with_visibility(images: Array, visible: Array) -> Array:
    alpha = np.broadcast_to(255 * visible.astype(np.uint8), images.shape[:-1])
    return np.concatenate([images, alpha[..., None]], axis=-1)


def table_colour(images: Array) -> Array:
    """From far views, with their visibility: most of what they show is table."""
    sparse = images[..., ::4, ::4, :]
    return np.maximum(np.median(sparse[sparse[..., 3] > 0][:, :3], axis=0), 16).astype(np.float32)


def _spread(steps: Array) -> Array:
    return steps[np.linspace(0, len(steps) - 1, SAMPLED).astype(int)]


def _visible(far_views: Array) -> Array:
    """The hand is what stays unlike the table, wherever the arm goes."""
    table = np.median(far_views[:, ::4, ::4], axis=(0, 1, 2))
    unlike = np.abs(far_views - table.astype(np.float32)).max(axis=3) > HAND_CONTRAST
    hand = (unlike.mean(axis=0) > 0.8).astype(np.uint8)
    side = 2 * max(1, round(hand.shape[1] / 48)) + 1
    return cv2.dilate(hand, np.ones((side, side), np.uint8)) == 0


def _edges(plan: Array) -> float:
    """How sharply a picture pins a position, in the direction in which it does so worst."""
    slopes = np.reshape(np.gradient(plan, axis=(0, 1)), (2, -1))
    return float(np.linalg.eigvalsh(slopes @ slopes.T)[0])


def _symmetry(plan: Array, orders: tuple[int, ...]) -> tuple[int, Array]:
    """The first order that fits, or the only one given, and its centre in cells from the middle."""
    plan, middle = cv2.GaussianBlur(plan.astype(np.float32), (0, 0), 0.7), (len(plan) - 1) / 2
    disc = length(np.moveaxis(np.indices(plan.shape[:2]), 0, -1) - middle) < CELLS / 2

    def asymmetry(centre: Array, order: int) -> float:
        turn = cv2.getRotationMatrix2D(tuple(middle + centre), 360 / order if order else 41, 1)
        turned = cv2.warpAffine(plan, turn, plan.shape[:2])
        return float(((turned - plan)[disc] ** 2).sum() / (plan[disc] ** 2).sum())

    for order in orders:
        start = {"initial_simplex": [(-2, -2), (2, -2), (0, 2)], "xatol": 0.02}
        best = minimize(asymmetry, (0, 0), (order,), "Nelder-Mead", options=start)
        if order != 1 and (best.fun < ASYMMETRY or len(orders) == 1):
            return order, best.x
    return 1, np.zeros(2)
