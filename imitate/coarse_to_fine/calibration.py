"""Finding the camera's lens, mounting and delay from gathered views alone.

Corners are followed from image to image. The right camera is the one whose rays through each
corner meet in a point. No chart is needed, since the arm knows how it moved.
"""

from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from imitate.coarse_to_fine.camera import Camera
from imitate.coarse_to_fine.poses import length
from imitate.core.errors import InputError
from imitate.core.spec import Array

SPAN, EVERY = 24, 6
"""A corner is followed through so many images, from every sixth. Short tracks confuse the lens
with the distance."""
WORKING_WIDTH = 192
LEAST_TRACKS, MOST_TRACKS, TRIAL_TRACKS = 30, 600, 80
NOISE = 0.004
"""Of a corner's place, as a share of the image's width."""


def calibrate(images: Array, poses: Array, visible: Array) -> Camera:
    """From consecutive views, and the hand's pose for each.

    The hand does not tilt, so the camera's height on it cannot be known, and does not matter: it
    is taken as zero, and heights of things that it sees are all off by the same amount.
    """
    tracks = list(_tracks(images, visible))
    if len(tracks) < LEAST_TRACKS:
        raise InputError(
            "the wrist camera saw next to nothing while the arm moved. Check that it is uncovered "
            "and looks down past the fingers, at an object that stands out from the table."
        )
    firsts, pixels = map(np.array, zip(*tracks, strict=True))
    steps = firsts[:, None] + np.arange(SPAN)
    height, width = images.shape[1:3]
    to_hand = Rotation.from_matrix(poses[0, :3, :3]).inv()

    def camera(values: Array) -> Camera:
        offset = to_hand.apply([*values[1:3], 0])
        centre = (width - 1) / 2, (height - 1) / 2
        focal, turn = width * np.exp(values[0]), tuple(values[3:6].tolist())
        return Camera(float(focal), centre, tuple(offset.tolist()), turn, float(values[6]))

    def fit(guess: Array, count: int, evaluations: int) -> tuple[float, Array]:
        some = np.linspace(0, len(steps) - 1, min(count, len(steps))).astype(int)
        used, places = np.unique(steps[some], return_inverse=True)

        def misses(values: Array) -> Array:
            trial = camera(values)
            eyes = trial.poses(poses[used], poses[used - 1])[places]
            return _misses(trial, eyes, pixels[some]).ravel()

        found = least_squares(
            misses, guess, loss="cauchy", f_scale=NOISE * width, max_nfev=evaluations, ftol=1e-4
        )
        return found.cost, found.x

    # It looks roughly down, but any side of its image may be ahead.
    down = Rotation.from_euler("xz", [(180, yaw) for yaw in (0, 90, 180, 270)], degrees=True)
    guesses = [np.array([0, 0, 0, *turn, 0]) for turn in (to_hand * down).as_rotvec()]
    _, best = min((fit(guess, TRIAL_TRACKS, 30) for guess in guesses), key=lambda f: f[0])
    return camera(fit(best, MOST_TRACKS, 30)[1])


def _misses(camera: Camera, eyes: Array, pixels: Array) -> Array:
    """In pixels, by how much each ray misses the point that is nearest to all of its track's."""
    ahead = camera.rays(pixels)
    rays = np.matvec(eyes[..., :3, :3], ahead / length(ahead)[..., None])
    origins, across = eyes[..., :3, 3], np.eye(3) - rays[..., None] * rays[..., None, :]
    pull = np.matvec(across, origins).sum(axis=1)[..., None]
    points = np.linalg.solve(across.sum(axis=1) + 1e-9 * np.eye(3), pull).mT
    towards = points - origins
    return (towards / length(towards)[..., None] - rays) * length(ahead)[..., None]


def _tracks(images: Array, visible: Array) -> Iterator[tuple[int, Array]]:
    """For each corner, its first image and its (SPAN, 2) pixels."""
    zoom = WORKING_WIDTH / images.shape[2]

    def resized(image: Array) -> Array:
        return cv2.GaussianBlur(cv2.resize(image, None, fx=zoom, fy=zoom), (0, 0), 1)

    away_from_hand = (resized(255 * visible.astype(np.uint8)) == 255).astype(np.uint8)
    usable = cv2.erode(away_from_hand, np.ones((7, 7), np.uint8), borderValue=0)
    for first in range(1, len(images) - SPAN, EVERY):
        frames = [resized(image) for image in images[first : first + SPAN]]
        grey = cv2.cvtColor(frames[0], cv2.COLOR_RGB2GRAY)
        corners = cv2.goodFeaturesToTrack(grey, 8, 0.1, 6, mask=usable, blockSize=5)
        if corners is None:
            continue
        track, kept = [corners], np.ones(len(corners), bool)
        for earlier, later in pairwise(frames):
            found, status, _ = cv2.calcOpticalFlowPyrLK(
                earlier, later, track[-1], None, winSize=(11, 11), maxLevel=2
            )  # type: ignore[call-overload]
            x, y = found[:, 0].round().astype(int).clip(0, np.array(usable.shape[::-1]) - 1).T
            kept &= (status[:, 0] & usable[y, x]).astype(bool)
            track.append(found)
        pixels = np.concatenate(track, axis=1, dtype=float)
        kept &= length(pixels[:, -1] - pixels[:, 0]) > 4
        yield from ((first, (own + 0.5) / zoom - 0.5) for own in pixels[kept])
