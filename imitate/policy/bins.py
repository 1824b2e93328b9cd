"""Acting as classification: each continuous component is cut into bins, and one is chosen.

    π(a|s) = Π_i softmax(z_i(s))[bin(a_i)]

Components are chosen apart from each other, so two ways to act can be mixed across them.
"""

import torch
from torch import Tensor, nn

from imitate.policy.architecture import Architecture
from imitate.policy.likelihood import IMPOSSIBLE, draw

BINS = 41
REACH = 3.0
"""Bins are even in asinh(code) up to this: finest near the mean, and out to 10 deviations."""
STEP = 2 * REACH / (BINS - 1)


class BinsHead(nn.Module):
    """A value is shared between the two bins about it, so it is not rounded to either."""

    absent: Tensor
    numbers: Tensor
    is_continuous: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        continuous = len(architecture.continuous_columns)
        counts = [BINS] * continuous + [len(values) for values in architecture.classes if values]
        self._shape = (architecture.chunk, len(counts), max(counts))
        self.noise_size = architecture.chunk * len(counts)
        self.objective = f"cross-entropy: {BINS} bins for each continuous component"
        self.output = nn.Linear(architecture.width, self.noise_size * max(counts))
        numbers = torch.arange(max(counts), dtype=torch.float32)
        for name, constant in {
            "numbers": numbers,
            "absent": (numbers >= torch.tensor(counts)[:, None]) * IMPOSSIBLE,
            "is_continuous": torch.arange(len(counts)) < continuous,
        }.items():
            self.register_buffer(name, constant, persistent=False)

    def loss(self, features: Tensor, codes: Tensor) -> Tensor:
        binned = (codes.asinh().clamp(-REACH, REACH) + REACH) / STEP
        shares = self._near(torch.where(self.is_continuous, binned, codes), reach=1)
        return -(shares * self._logits(features).log_softmax(-1)).sum((2, 3)).mean()

    def mode(self, features: Tensor) -> Tensor:
        logits = self._logits(features)
        return self._codes(logits, logits.argmax(-1))

    def sample(self, features: Tensor, noise: Tensor) -> Tensor:
        logits = self._logits(features)
        return self._codes(logits, draw(logits.movedim(-1, 0), noise.view(logits.shape[:-1])))

    def _logits(self, features: Tensor) -> Tensor:
        return self.output(features).unflatten(1, self._shape) + self.absent

    def _near(self, places: Tensor, reach: int) -> Tensor:
        return (reach - (self.numbers - places[..., None]).abs()).clamp(min=0)

    def _codes(self, logits: Tensor, chosen: Tensor) -> Tensor:
        """The mean over the chosen bin and its neighbours, which undoes the sharing."""
        shares = (logits + (self._near(chosen, reach=2) == 0) * IMPOSSIBLE).softmax(-1)
        quantities = (shares @ self.numbers * STEP - REACH).sinh()
        return torch.where(self.is_continuous, quantities, chosen)
