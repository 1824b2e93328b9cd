"""AdamW, as the fused kernel that `torch.optim.AdamW(fused=True)` ends in.

The optimiser classes import torch's compiler, which takes longer than a tenth of a whole run, and
sort their tensors anew at every step.
"""

from collections import defaultdict
from collections.abc import Container, Sequence

import torch
from torch import Tensor, nn


class AdamW:
    """Decays matrices and convolution kernels, and leaves biases and scales alone."""

    def __init__(
        self, module: nn.Module, weight_decay: float, skipping: Container[Tensor] = frozenset()
    ) -> None:
        named = {
            name: p
            for name, p in module.named_parameters()
            if p.requires_grad and p.numel() and p not in skipping
        }
        self.parameters: list[Tensor] = list(named.values())
        self._means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._step = self.parameters[0].new_zeros(())
        scales = {
            parameter: scale
            for part in module.modules()
            if (scale := getattr(part, "rate_scale", None)) is not None
            for parameter in part.parameters()
        }
        self._groups: dict[tuple[float, float], list[int]] = defaultdict(list)
        for place, (name, parameter) in enumerate(named.items()):
            decays = parameter.ndim == 2 or (parameter.ndim > 2 and name.endswith("weight"))
            self._groups[scales.get(parameter, 1), weight_decay * decays].append(place)

    def state(self) -> list[Tensor]:
        return [*self._means, *self._squares, self._step]

    @torch.no_grad()
    def descend(self, gradients: Sequence[Tensor], rate: Tensor) -> None:
        """`gradients` are those of `parameters`. `rate` is on their device."""
        self._step.add_(1)
        for (scale, decay), places in self._groups.items():
            torch._fused_adamw_(
                [self.parameters[place] for place in places],
                [_laid_out(gradients[place], self.parameters[place]) for place in places],
                [self._means[place] for place in places],
                [self._squares[place] for place in places],
                [],
                [self._step] * len(places),
                lr=rate if scale == 1 else rate * scale,
                beta1=0.9,
                beta2=0.99,
                weight_decay=decay,
                eps=1e-8,
                amsgrad=False,
                maximize=False,
            )


def clipped(gradients: Sequence[Tensor], longest: float) -> Sequence[Tensor]:
    """Scaled down, if as one vector they are longer than `longest`."""
    length = nn.utils.get_total_norm(gradients)
    return torch._foreach_mul(list(gradients), (longest / length).clamp(max=1))


def _laid_out(gradient: Tensor, parameter: Tensor) -> Tensor:
    """The fused kernel walks both in the order of memory, and on the CPU does not check it."""
    if gradient.stride() == parameter.stride():
        return gradient
    return torch.empty_like(parameter).copy_(gradient)
