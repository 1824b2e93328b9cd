"""V(s), for rewards of any size (PopArt: van Hasselt et al., 2016)."""

import torch
from torch import Tensor, nn

from imitate.policy.architecture import Architecture
from imitate.policy.trunk import build_trunk

LEAST_SPREAD = 1e-4


class StateValue(nn.Module):
    """A network that learns standardised returns. It begins at 0 everywhere."""

    mean: Tensor
    spread: Tensor

    def __init__(self, inputs: int, architecture: Architecture) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, architecture.width), build_trunk(architecture))
        self.exit = nn.Linear(architecture.width, 1)
        nn.init.zeros_(self.exit.weight)
        nn.init.zeros_(self.exit.bias)
        self.register_buffer("mean", torch.zeros(()))
        self.register_buffer("spread", torch.ones(()))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.addcmul(self.mean, self.exit(self.body(inputs))[:, 0], self.spread)

    def loss(self, inputs: Tensor, returns: Tensor) -> Tensor:
        return ((self(inputs) - returns) / self.spread).square().mean()

    @torch.no_grad()
    def rescale(self, returns: Tensor, values: Tensor) -> None:
        """Standardise as suits these returns, and change no prediction.

        However alike the returns are, the `values` predicted for them must stay within reach.
        """
        mean = returns.mean()
        spread = returns.std(correction=0).hypot(mean - values.mean()).clamp(min=LEAST_SPREAD)
        self.exit.weight.mul_(self.spread / spread)
        self.exit.bias.mul_(self.spread).add_(self.mean - mean).div_(spread)
        self.mean.copy_(mean)
        self.spread.copy_(spread)
