"""Flow matching (Lipman et al., 2023) over a whole chunk, in a few steps.

A chunk a and noise z are joined by the straight line x = t·a + (1 − t)·z. The network D(x, t, s)
learns to name a from a point on it, which gives the velocity v = (D − x) / (1 − t). Following v
from t = 0 to 1 turns noise into one of the demonstrated ways to act, never into their mean.

It is trained only at the times where sampling will ask it, so that those few steps are enough.
Given no point at all, it guesses a from the state s alone. Where no noise is wanted, that guess and
one step at the last time serve as well as the whole flow (Pan et al., 2025).
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import hardswish, one_hot

from imitate.policy.architecture import Architecture
from imitate.policy.trunk import Residual

TIMES = (0.0, 0.5, 0.75, 0.9)
DEPTH = 2
POWER = 0.7
"""Of an error's length. At 2 the best guess between two ways is their mean; below 1, one way."""


class FlowHead(nn.Module):
    """In a point x, a continuous component is one number, and a class is ±1 for each value."""

    times: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self._continuous = len(architecture.continuous_columns)
        self._counts = [len(values) for values in architecture.classes if values]
        self._shape = (architecture.chunk, self._continuous + sum(self._counts))
        self.noise_size = size = self._shape[0] * self._shape[1]
        self.objective = f"‖v − (a − z)‖: flow matching over the chunk, in {len(TIMES)} steps"
        self.entry = nn.Linear(size, architecture.width, bias=False)
        self.clock = nn.Parameter(0.3 * torch.randn(len(TIMES), architecture.width))
        self.hidden = Residual(architecture.width, DEPTH)
        self.output = nn.Linear(architecture.width, size)
        self.register_buffer("times", torch.tensor(TIMES))

    def loss(self, features: Tensor, codes: Tensor) -> Tensor:
        target = self._points(codes)
        stage = torch.randint(len(self.times), codes.shape[:1], device=codes.device)
        time, when = self.times[stage, None], one_hot(stage, len(self.times)).float() @ self.clock
        between = torch.randn_like(target).lerp(target, time)
        guess, later = self._destination(features), self._destination(features + when, between)
        missed, strayed = _size(guess - target), _size((later - target) / (1 - time))
        # The first step must head for the mean, or the noise could not choose the way.
        return (missed.pow(POWER) + strayed.pow(torch.where(stage == 0, 2, POWER))).mean() / 2

    def mode(self, features: Tensor) -> Tensor:
        near = TIMES[-1] * self._destination(features)
        return self._codes(self._destination(features + self.clock[-1], near))

    def sample(self, features: Tensor, noise: Tensor) -> Tensor:
        points = torch.special.ndtri(noise.clamp(1e-6, 1 - 1e-6))
        for when, now, then in zip(self.clock, TIMES, (*TIMES[1:], 1), strict=True):
            destination = self._destination(features + when, points)
            points = points.lerp(destination, (then - now) / (1 - now))
        return self._codes(points)

    def _destination(self, features: Tensor, points: Tensor | None = None) -> Tensor:
        if points is not None:
            features = torch.addmm(features, points, self.entry.weight.T)
        return self.output(hardswish(self.hidden(features)))

    def _points(self, codes: Tensor) -> Tensor:
        classes = codes[..., self._continuous :].long().unbind(-1)
        signs = [2 * one_hot(*pair) - 1 for pair in zip(classes, self._counts, strict=True)]
        return torch.cat([codes[..., : self._continuous], *signs], dim=-1).flatten(1)

    def _codes(self, points: Tensor) -> Tensor:
        steps = points.view(-1, *self._shape)
        if not self._counts:
            return steps
        quantities, *signs = steps.split([self._continuous, *self._counts], dim=-1)
        return torch.cat([quantities, *(s.argmax(-1, keepdim=True).float() for s in signs)], dim=-1)


def _size(errors: Tensor) -> Tensor:
    """The root mean square of each row, kept from 0, where a power below 1 has no slope."""
    return (errors.square().mean(dim=-1) + 1e-3).sqrt()
