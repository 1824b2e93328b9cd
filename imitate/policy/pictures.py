"""Pictures at the size that a network reads, in training and in use alike."""

import math

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from imitate.core.errors import InputError
from imitate.core.spec import Feature

SHORTEST_SIDE = 8


def shrunk_shape(name: str, camera: Feature, longest: int) -> tuple[int, int, int]:
    """Height, width and channels after `shrunk`."""
    height, width, *channels = camera.shape
    factor = math.ceil(max(height, width) / longest)
    if min(height, width) // factor < SHORTEST_SIDE or len(channels) > 1:
        raise InputError(
            f"the camera '{name}' gives {list(camera.shape)}, but needs a height, a width and "
            f"channels, with {SHORTEST_SIDE} pixels a side or more once shrunk. Raise "
            "--image-size, or leave it out with --obs."
        )
    return height // factor, width // factor, math.prod(channels)


def shrunk(pictures: Tensor, longest: int) -> Tensor:
    """(batch, height, width[, channels]), in squares averaged until no side is over `longest`.

    Bytes stay bytes. All else becomes float32, with 0 where a depth camera measured nothing.
    """
    pictures = pictures if pictures.ndim == 4 else pictures[..., None]
    is_bytes = pictures.dtype == torch.uint8
    if not is_bytes:
        pictures = pictures.float().nan_to_num(0, 0, 0)
    if (factor := math.ceil(max(pictures.shape[1:3]) / longest)) == 1:
        return pictures
    means = avg_pool2d(pictures.permute(0, 3, 1, 2).float(), factor).permute(0, 2, 3, 1)
    # A little over a half, so that no runtime's last bit decides which way a tie rounds.
    return (means + 0.501).to(torch.uint8) if is_bytes else means
