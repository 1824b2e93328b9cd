"""AdamW through torch's functional form.

The optimiser classes import torch's compiler, which takes longer than a tenth of a whole run.
"""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw


class AdamW:
    """Decays matrices and convolution kernels, and leaves biases and scales alone."""

    def __init__(self, module: nn.Module, weight_decay: float) -> None:
        named = {name: p for name, p in module.named_parameters() if p.requires_grad}
        self.parameters: list[Tensor] = list(named.values())
        self._means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._steps = [parameter.new_zeros(()) for parameter in self.parameters]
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
        return [*self._means, *self._squares, *self._steps]

    @torch.no_grad()
    def descend(self, gradients: Sequence[Tensor], rate: Tensor) -> None:
        """`gradients` are those of `parameters`. `rate` is on their device."""
        laid_out = list(map(_laid_out, gradients, self.parameters))
        for (scale, decay), places in self._groups.items():
            parameters, own_gradients, means, squares, steps = (
                [tensors[place] for place in places]
                for tensors in (self.parameters, laid_out, self._means, self._squares, self._steps)
            )
            adamw(
                parameters,
                own_gradients,
                means,
                squares,
                [],
                steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.99,
                lr=rate if scale == 1 else rate * scale,
                weight_decay=decay,
                eps=1e-8,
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
