"""Muon (Jordan et al., 2024): momentum, with every direction of a matrix's step made equally long.

For the hidden layers of a deep or convolutional network it needs a fraction of AdamW's updates.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

MOMENTUM = 0.95
RATE_SCALE = 8.0
"""Makes a step about as large as AdamW's at the same rate, so that one setting serves both."""
POLYNOMIALS = (
    (4.0848, -6.8946, 2.9270),
    (3.7418, -5.5913, 2.3037),
    (2.8769, -3.1427, 1.2046),
    (2.8366, -3.0525, 1.2012),
)
"""Applied in turn, a·s + b·s³ + c·s⁵ takes singular values from 0.01 up to near 1."""


def orthogonalised(matrices: Tensor) -> Tensor:
    """Near UVᵀ for each USVᵀ of (count, rows, columns), by Newton–Schulz iteration."""
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for a, b, c in POLYNOMIALS:
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


class Muon:
    """Three axes are a stack of matrices; four are a kernel, with a row for each output."""

    def __init__(self, parameters: Sequence[Tensor], weight_decay: float) -> None:
        self.parameters, self._weight_decay = list(parameters), weight_decay
        self._momenta = [torch.zeros_like(parameter) for parameter in self.parameters]

    def state(self) -> list[Tensor]:
        return self._momenta

    @torch.no_grad()
    def descend(self, gradients: Sequence[Tensor], rate: Tensor) -> None:
        kept, length = 1 - rate * self._weight_decay, RATE_SCALE * rate
        for weight, gradient, momentum in zip(
            self.parameters, gradients, self._momenta, strict=True
        ):
            ahead = gradient.lerp(momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM)
            step = orthogonalised(ahead if ahead.ndim == 3 else ahead.flatten(1)[None])
            weight.mul_(kept).addcmul_(step.view(weight.shape), length, value=-1)
