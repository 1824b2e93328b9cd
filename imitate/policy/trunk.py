"""The layers between what a network senses and its head."""

import torch
from torch import Tensor, nn
from torch.nn.functional import hardswish

from imitate.policy.architecture import Architecture


class Residual(nn.Module):
    """x ← x + hardswish(norm(x)) · W, `depth` times over, and a last norm.

    One action's time goes on calls and not on sums, so a layer is three calls and no submodule.
    """

    orthogonal = True

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.weight = nn.Parameter((2 * torch.rand(depth, width, width) - 1) / width**0.5)
        self._shape = (width,)

    def forward(self, stream: Tensor) -> Tensor:
        for matrix in self.weight.unbind():
            stream = torch.addmm(stream, hardswish(torch.layer_norm(stream, self._shape)), matrix)
        return torch.layer_norm(stream, self._shape)


def build_trunk(architecture: Architecture) -> nn.Module:
    """From the first layer's output to the head's features, both (batch, width)."""
    width, depth = architecture.width, architecture.depth
    if architecture.trunk == "residual":
        return Residual(width, depth)
    # Hardswish learns as well as SiLU and much better than ReLU here, at ReLU's speed.
    trunk = nn.Sequential(nn.Hardswish())
    for _ in range(depth - 1):
        trunk.extend([nn.Linear(width, width), nn.Hardswish()])
    return trunk
