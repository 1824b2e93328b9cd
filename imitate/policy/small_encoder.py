"""The default encoder: three convolutions, read out as the places where they find things."""

import torch
from torch import Tensor, nn

PATCH = 4
CHANNELS = (24, 48)
KEYPOINTS = 32
SPREAD = 3.0
"""Makes the keypoints' coordinates vary about as much as the standardised vectors beside them."""


class SmallEncoder(nn.Module):
    """A spatial softmax (Finn et al., 2016) on a grid an eighth as fine as the picture.

    Each keypoint also reports one number for how its place looks. A thing that is a few pixels wide
    has no parts for keypoints to tell apart, and only that shows which way it is turned.
    """

    places: Tensor

    def __init__(self, shape: tuple[int, int, int]) -> None:
        super().__init__()
        height, width, channels = shape
        fine, coarse = CHANNELS
        self.size = 3 * KEYPOINTS
        self.patches = _Stage(nn.Conv2d(channels, fine, PATCH, PATCH, bias=False))
        self.hidden = _Hidden(
            _Stage(nn.Conv2d(fine, coarse, 3, 2, 1, bias=False)),
            _Stage(nn.Conv2d(coarse, coarse, 3, 1, 1, bias=False)),
        )
        self.maps = nn.Conv2d(coarse, 2 * KEYPOINTS, 1, bias=False)
        axes = [torch.linspace(-1, 1, (side // PATCH + 1) // 2) for side in (height, width)]
        self.register_buffer("places", SPREAD * torch.cartesian_prod(*axes), persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        maps = self.maps(self.hidden(self.patches(pictures)))
        with torch.autocast(maps.device.type, enabled=False):  # bfloat16 would blur the places.
            heat, looks = maps.flatten(2).float().contiguous().chunk(2, dim=1)
            attention = heat.softmax(2)
            return torch.cat([(attention @ self.places).flatten(1), (attention * looks).sum(2)], 1)


class _Stage(nn.Sequential):
    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__(convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU(True))


class _Hidden(nn.Sequential):
    orthogonal = True
