"""Several critics, computed as one batch of matrix products."""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu


class Critics(nn.Module):
    """Layer normalisation keeps values from running away off the data (Ball et al., 2023)."""

    def __init__(self, inputs: int, outputs: int, *, width: int, depth: int, count: int) -> None:
        super().__init__()
        sizes = [inputs, *[width] * depth, outputs]
        self.weight = nn.ParameterList(
            (2 * torch.rand(count, before, after) - 1) / before**0.5
            for before, after in zip(sizes, sizes[1:], strict=False)
        )
        self.bias = nn.ParameterList(torch.zeros(count, 1, size) for size in sizes[1:])
        with torch.no_grad():
            self.weight[-1].zero_()
        self._layers = list(zip(self.weight, self.bias, strict=True))

    def forward(self, inputs: Tensor) -> Tensor:
        """(batch, inputs) to (count, batch, outputs)."""
        *hidden, (weight, bias) = self._layers
        stream = inputs.expand(len(weight), -1, -1)
        for own_weight, own_bias in hidden:
            stream = torch.baddbmm(own_bias, stream, own_weight)
            stream = relu(torch.layer_norm(stream, stream.shape[-1:]))
        return torch.baddbmm(bias, stream, weight)
