"""Muon (Jordan et al., 2024): momentum, with every direction of a matrix's step made equally long.

For the hidden layers of a deep or convolutional network it needs a fraction of AdamW's updates.
"""

from collections import defaultdict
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
    """A convolution's kernel counts as a matrix with one row for each output."""

    def __init__(self, parameters: Sequence[Tensor], weight_decay: float) -> None:
        self.parameters, self._weight_decay = list(parameters), weight_decay
        alike = defaultdict(list)
        for place, parameter in enumerate(self.parameters):
            alike[parameter.shape].append(place)
        self._groups = [
            (places, self.parameters[places[0]].new_zeros(len(places), *shape))
            for shape, places in alike.items()
        ]

    def state(self) -> list[Tensor]:
        return [momentum for _, momentum in self._groups]

    @torch.no_grad()
    def descend(self, gradients: Sequence[Tensor], rate: Tensor) -> None:
        for places, momentum in self._groups:
            stacked = torch.stack([gradients[place] for place in places])
            ahead = stacked.lerp(momentum.lerp_(stacked, 1 - MOMENTUM), MOMENTUM)
            steps = orthogonalised(ahead.flatten(2)).view(momentum.shape) * (RATE_SCALE * rate)
            own = [self.parameters[place] for place in places]
            torch._foreach_mul_(own, 1 - rate * self._weight_decay)
            torch._foreach_sub_(own, steps.unbind())
