"""The layers between what a network senses and its head."""

from torch import Tensor, nn
from torch.nn.functional import hardswish, layer_norm

from imitate.policy.architecture import Architecture


class Residual(nn.Module):
    """x ← x + W · hardswish(norm(x)) + b, `depth` times over, and a last norm."""

    orthogonal = True

    def __init__(self, width: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(depth))
        self._shape = (width,)

    def forward(self, stream: Tensor) -> Tensor:
        for layer in self.layers:
            stream = stream + layer(hardswish(layer_norm(stream, self._shape)))
        return layer_norm(stream, self._shape)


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
