"""What comes before and after any network that was pretrained on colour photographs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from imitate.core.errors import InputError


class ImageNetColours(nn.Module):
    """Standardises red, green and blue. Grey becomes all three, and a fourth channel is kept."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        if channels not in (1, 3, 4):
            raise InputError(
                f"a pretrained encoder takes pictures of 1, 3 or 4 channels, not {channels}. "
                "Use --encoder small."
            )
        self.channels = max(channels, 3)
        moments = torch.tensor([[0.485, 0.456, 0.406, 0.5], [0.229, 0.224, 0.225, 0.25]])
        for name, values in zip(("mean", "deviation"), moments, strict=True):
            self.register_buffer(name, values[: self.channels, None, None], persistent=False)

    def forward(self, pictures: Tensor) -> Tensor:
        return (pictures - self.mean) / self.deviation

    def widen(self, kernels: Tensor) -> Tensor:
        """A first layer's kernels for three colours, made to ignore a fourth until they learn."""
        return functional.pad(kernels, (0, 0, 0, 0, 0, self.channels - 3))


class Grid(nn.Module):
    """Averages a feature map over a few regions, which keeps where things are. Learns nothing."""

    def __init__(self, channels: int, sides: tuple[int, int], most: int) -> None:
        """At most `most` regions each way. They overlap where they do not divide a side."""
        super().__init__()
        rows, columns = (min(side, most) for side in sides)
        self.size = channels * rows * columns
        stride = sides[0] // rows, sides[1] // columns
        window = sides[0] - (rows - 1) * stride[0], sides[1] - (columns - 1) * stride[1]
        # Unlike adaptive pooling, this is one operator of ONNX.
        self.pool = nn.AvgPool2d(window, stride)

    def forward(self, maps: Tensor) -> Tensor:
        return functional.layer_norm(self.pool(maps).flatten(1), (self.size,))
