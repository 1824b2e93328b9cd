"""A moving average of the weights, which has less of the last few batches' noise in it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn


def running_statistics(module: nn.Module) -> list[Tensor]:
    """Of batch normalisation. The latest ones describe the latest weights, not their average."""
    names = ("running_mean", "running_var")
    return [buffer for name, buffer in module.named_buffers() if name.endswith(names)]


class Average:
    """A power-function average (Karras et al., 2024): update t counts as t^(1 / horizon − 1).

    It looks back over about `horizon` of the run so far, so it suits a run that stops at any point.
    """

    def __init__(self, parameters: list[Tensor], horizon: float) -> None:
        self._live = [parameter.detach() for parameter in parameters]
        self._means = [parameter.clone() for parameter in self._live]
        self._horizon = horizon
        self._reached = torch.zeros((), dtype=torch.int64)

    def state(self) -> list[Tensor]:
        return [*self._means, self._reached]

    def include(self, updates: int) -> None:
        """Let the present weights stand for all the updates since the last call."""
        earlier = (int(self._reached) / updates) ** (1 / self._horizon)
        torch._foreach_lerp_(self._means, self._live, 1 - earlier)
        self._reached.fill_(updates)

    def apply(self) -> None:
        torch._foreach_copy_(self._live, self._means)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """The parameters hold the average within the block."""
        latest = [parameter.clone() for parameter in self._live]
        self.apply()
        try:
            yield
        finally:
            torch._foreach_copy_(self._live, latest)
