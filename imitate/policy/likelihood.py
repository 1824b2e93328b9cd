"""Heads that are trained on −log π(a|s).

All four are one model of each step in a chunk; i runs over continuous components, j over classes:

    π(a|s) = Σ_k w_k(s) · Π_i f((a_i − μ_ki(s)) / σ_i) / σ_i · Π_j softmax(z_kj(s))[a_j]

The scale σ is learned but does not depend on s. When it does, the likelihood is best served by
polishing the easy steps and giving up on the changes of phase, where tasks are won and lost.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from imitate.core.errors import InputError
from imitate.policy.architecture import Architecture

LEAST_SCALE = 0.1
"""In standard deviations of the action. A scripted demonstrator would drive σ to zero."""
IMPOSSIBLE = -1e4


@dataclass(frozen=True)
class Family:
    """A density f with its centre at 0 and a scale of 1."""

    name: str
    penalty: Callable[[Tensor], Tensor]
    """−log f, less its value at 0."""
    log_peak: float
    quantile: Callable[[Tensor], Tensor]


GAUSSIAN = Family("Gaussian", lambda z: z * z / 2, -math.log(2 * math.pi) / 2, torch.special.ndtri)
LAPLACE = Family(
    "Laplace", torch.abs, -math.log(2), lambda u: (0.5 - u).sign() * (-(2 * u - 1).abs()).log1p()
)


class LikelihoodHead(nn.Module):
    """Tensors in here have the batch last: sums over short axes then run several times faster."""

    absent: Tensor

    def __init__(self, architecture: Architecture, family: Family, components: int) -> None:
        super().__init__()
        counts = [len(values) for values in architecture.classes if values]
        continuous, most = len(architecture.continuous_columns), max(counts, default=1)
        self._family, self._continuous = family, continuous
        self._shape = (components, architecture.chunk)
        self._sizes = [1, continuous, len(counts) * most]
        self.output = nn.Linear(architecture.width, sum(self._sizes) * math.prod(self._shape))
        # Wide at first, so that every component learns from the state before they specialise.
        self.raw_scale = nn.Parameter(torch.zeros(continuous, 1, architecture.chunk, 1))
        absent = torch.arange(most) >= torch.tensor(counts).view(-1, 1)
        self.register_buffer("absent", absent[..., None, None, None] * IMPOSSIBLE, persistent=False)
        self.noise_size = (1 + len(architecture.classes)) * architecture.chunk

        parts = [f"{family.name} over {continuous} continuous"] if continuous else []
        parts += [f"softmax over {len(counts)} discrete"] if counts else []
        mixture = f"a mixture of {components}, each " if components > 1 else ""
        self.objective = f"−log π(a|s): {mixture}{' × '.join(parts)}"

    def loss(self, features: Tensor, codes: Tensor) -> Tensor:
        return -self.log_prob(features, codes).mean()

    def log_prob(self, features: Tensor, codes: Tensor) -> Tensor:
        """The log density of each step's code: (batch, chunk)."""
        weights, centres, logits = self._parameters_for(features)
        targets = codes.permute(2, 1, 0).contiguous()[:, None]
        quantities, classes = targets[: self._continuous], targets[self._continuous :]
        scale = self._scale()
        misses = self._family.penalty((centres - quantities) * scale.reciprocal()).sum(0)
        joint = weights.log_softmax(0) - misses
        if len(classes):
            numbers = torch.arange(logits.shape[1], device=codes.device).view(-1, 1, 1, 1)
            joint = joint + (logits.log_softmax(1) * (classes[:, None] == numbers)).sum((0, 1))
        return (_log_sum_exp(joint) + (self._family.log_peak - scale.log()).sum((0, 1))).T

    def mode(self, features: Tensor) -> Tensor:
        """The centre of the heaviest component, never a mean of several."""
        weights, centres, logits = self._parameters_for(features)
        return _codes(centres, logits.argmax(1), weights.argmax(0))

    def sample(self, features: Tensor, noise: Tensor) -> Tensor:
        weights, centres, logits = self._parameters_for(features)
        uniform = noise.T.reshape(-1, 1, self._shape[1], len(features)).clamp(1e-6, 1 - 1e-6)
        for_component, for_quantities, for_classes = uniform.split([1, len(centres), len(logits)])
        quantities = centres + self._scale() * self._family.quantile(for_quantities)
        classes = draw(logits.transpose(0, 1), for_classes)
        return _codes(quantities, classes, draw(weights, for_component[0, 0]))

    def _parameters_for(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of w, then μ_i, then z_j by class. Each ends in (component, chunk, batch)."""
        flat = torch.addmm(self.output.bias[:, None], self.output.weight, features.T)
        batch = features.shape[0]  # len() would fix it in an exported model.
        weights, centres, logits = flat.view(-1, *self._shape, batch).split(self._sizes)
        shape = (*self.absent.shape[:2], *self._shape, batch)
        # An empty tensor cannot be reshaped in an exported model.
        logits = logits.view(shape) if self._sizes[-1] else logits[:, None]
        return weights.squeeze(0), centres, logits + self.absent

    def _scale(self) -> Tensor:
        return LEAST_SCALE + softplus(self.raw_scale)


def _log_sum_exp(terms: Tensor) -> Tensor:
    """Over the first axis. Terms too small to count are raised, as underflow is very slow."""
    largest = terms.detach().amax(0)
    return largest + (terms - largest).clamp(min=-30).exp().sum(0).log()


def draw(logits: Tensor, uniform: Tensor) -> Tensor:
    """Invert the cumulative distribution along the first axis."""
    return (logits.softmax(0).cumsum(0)[:-1] < uniform).sum(0)


def _codes(quantities: Tensor, classes: Tensor, component: Tensor) -> Tensor:
    candidates = torch.cat([quantities, classes])
    chosen = candidates.gather(1, component.expand(len(candidates), 1, -1, -1))
    return chosen[:, 0].permute(2, 1, 0)


def softmax(architecture: Architecture) -> LikelihoodHead:
    if columns := architecture.continuous_columns:
        raise InputError(
            f"the softmax head is for discrete actions, but action component {columns[0]} is "
            "continuous. Use --head mixture, laplace or gaussian."
        )
    return LikelihoodHead(architecture, LAPLACE, components=1)


def gaussian(architecture: Architecture) -> LikelihoodHead:
    return LikelihoodHead(architecture, GAUSSIAN, components=1)


def laplace(architecture: Architecture) -> LikelihoodHead:
    return LikelihoodHead(architecture, LAPLACE, components=1)


def mixture(architecture: Architecture) -> LikelihoodHead:
    return LikelihoodHead(architecture, LAPLACE, architecture.components)
