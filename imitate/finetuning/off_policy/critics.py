"""Several critics, computed as one batch of matrix products."""

import torch
from torch import Tensor, nn
from torch.nn.functional import relu


class _Layer(nn.Module):
    def __init__(self, count: int, inputs: int, outputs: int, *, orthogonal: bool = False) -> None:
        super().__init__()
        self.orthogonal = orthogonal
        self.weight = nn.Parameter((2 * torch.rand(count, inputs, outputs) - 1) / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(count, 1, outputs))


class Critics(nn.Module):
    """Layer normalisation keeps values from running away off the data (Ball et al., 2023)."""

    def __init__(
        self, inputs: int, outputs: int, *, width: int, depth: int, count: int, initial: float
    ) -> None:
        """Every value is `initial` at first."""
        super().__init__()
        inner = (_Layer(count, width, width, orthogonal=True) for _ in range(depth - 1))
        self.hidden = nn.ModuleList([_Layer(count, inputs, width), *inner])
        self.exit = _Layer(count, width, outputs)
        nn.init.zeros_(self.exit.weight)
        nn.init.constant_(self.exit.bias, initial)
        self._layers = [(layer.bias, layer.weight) for layer in (*self.hidden, self.exit)]

    def forward(self, inputs: Tensor) -> Tensor:
        """(batch, inputs) to (count, batch, outputs)."""
        stream = inputs.expand(len(self.exit.weight), -1, -1)
        for bias, weight in self._layers[:-1]:
            stream = torch.baddbmm(bias, stream, weight)
            stream = relu(torch.layer_norm(stream, stream.shape[-1:]), inplace=True)
        return torch.baddbmm(self.exit.bias, stream, self.exit.weight)
