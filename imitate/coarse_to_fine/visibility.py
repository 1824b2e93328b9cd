"""Telling the hand and the table in a wrist image. Both are found in views from far above."""

import cv2
import numpy as np

from imitate.core.spec import Array

CONTRAST = 25
"""In a byte of any colour."""
MARGIN = 1 / 48
"""Around the hand, as a share of the image's width. A load is never held quite the same."""
DARKEST_TABLE = 16


def visible_pixels(far_views: Array) -> Array:
    """All but the hand and its load, which stay unlike the table wherever the arm goes."""
    table = np.median(far_views[:, ::4, ::4], axis=(0, 1, 2))
    unlike = np.abs(far_views - table.astype(np.float32)).max(axis=3) > CONTRAST
    hand = (unlike.mean(axis=0) > 0.8).astype(np.uint8)
    side = 2 * max(1, round(MARGIN * hand.shape[1])) + 1
    return cv2.dilate(hand, np.ones((side, side), np.uint8)) == 0


def with_visibility(images: Array, visible: Array) -> Array:
    """A fourth channel, which stays with the colours when an image is redrawn."""
    alpha = np.broadcast_to(255 * visible.astype(np.uint8), images.shape[:-1])
    return np.concatenate([images, alpha[..., None]], axis=-1)


def table_colour(far_views: Array) -> Array:
    """Most of what they show is table. They come with their visibility."""
    sparse = far_views[..., ::4, ::4, :]
    colour = np.median(sparse[sparse[..., 3] > 0][:, :3], axis=0)
    return np.maximum(colour, DARKEST_TABLE).astype(np.float32)
