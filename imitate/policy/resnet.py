"""ResNet-18 (He et al., 2015), for weights in the layout of timm and torchvision.

Batch normalisation is folded into the convolutions as the weights load. So its statistics stay
those of pretraining, and a picture's features depend on neither its batch nor the other processes.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights

from imitate.policy.backbone import Grid, ImageNetColours
from imitate.policy.published_weights import PublishedWeights

USUAL = "timm/resnet18.a1_in1k"
WIDTHS = (64, 128, 256, 512)
BATCH_NORM_EPSILON = 1e-5


class Block(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, padding=1)
        self.conv2 = nn.Conv2d(after, after, 3, padding=1)
        self.downsample = nn.Conv2d(before, after, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        return (self.downsample(maps) + self.conv2(self.conv1(maps).relu_())).relu_()


class ResNet18(nn.Module):
    rate_scale = 0.03

    def __init__(self, shape: tuple[int, int, int]) -> None:
        super().__init__()
        height, width, channels = shape
        self.colours = ImageNetColours(channels)
        self.stem = nn.Conv2d(self.colours.channels, WIDTHS[0], 7, stride=2, padding=3)
        self.pool = nn.MaxPool2d(3, stride=2, padding=1)
        self.stages = nn.Sequential()
        for before, after in zip((WIDTHS[0], *WIDTHS), WIDTHS, strict=False):
            self.stages.append(nn.Sequential(Block(before, after), Block(after, after)))
        # Where things are, and how they are turned, is much easier to read from the third stage.
        self.where = Grid(WIDTHS[2], (math.ceil(height / 16), math.ceil(width / 16)), most=3)
        self.what = Grid(WIDTHS[3], (math.ceil(height / 32), math.ceil(width / 32)), most=1)
        self.size = self.where.size + self.what.size

    def forward(self, pictures: Tensor) -> Tensor:
        third, last = self.feature_maps(pictures)
        return torch.cat([self.where(third), self.what(last)], dim=1)

    def feature_maps(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        """Of the last two stages, whose sides are 1/16 and 1/32 of the picture's, rounded up."""
        first, second, third, last = self.stages
        maps = third(second(first(self.pool(self.stem(self.colours(pictures))).relu())))
        return maps, last(maps)

    @torch.no_grad()
    def load_pretrained(self, source: str | None) -> None:
        weights = PublishedWeights(source, USUAL)
        kernels, bias = _folded(weights, "conv1", "bn1", (WIDTHS[0], 3, 7, 7))
        state = {"stem.weight": self.colours.widen(kernels), "stem.bias": bias}
        for name, part in self.stages.named_modules(prefix="stages"):
            if isinstance(part, nn.Conv2d):
                state[f"{name}.weight"], state[f"{name}.bias"] = _folded(
                    weights, *_published_names(name), part.weight.shape
                )
        weights.require_all_taken(unneeded=r"^fc\.|num_batches_tracked$")
        self.load_state_dict(state)


def _published_names(name: str) -> tuple[str, str]:
    """Of one of our convolutions, and of the normalisation that follows it."""
    _, stage, block, role = name.split(".")
    theirs = f"layer{int(stage) + 1}.{block}.{role}"
    if role == "downsample":
        return f"{theirs}.0", f"{theirs}.1"
    return theirs, theirs.replace("conv", "bn")


def _folded(
    weights: PublishedWeights, convolution: str, norm: str, shape: tuple[int, ...]
) -> tuple[Tensor, Tensor]:
    kernels = weights.take(f"{convolution}.weight", *shape)
    mean, variance, scale, shift = (
        weights.take(f"{norm}.{name}", len(kernels))
        for name in ("running_mean", "running_var", "weight", "bias")
    )
    return fuse_conv_bn_weights(kernels, None, mean, variance, BATCH_NORM_EPSILON, scale, shift)
