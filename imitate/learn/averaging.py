"""A moving average of the weights, which has less of the last few batches' noise in it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor


class Average:
    """Weights from a fraction f of the run ago count exp(−f / horizon) as much as the latest."""

    def __init__(self, parameters: list[Tensor], horizon: float) -> None:
        self._live = [parameter.detach() for parameter in parameters]
        self._means = [parameter.clone() for parameter in self._live]
        self._horizon = horizon
        self._reached = torch.zeros((), dtype=torch.float64)

    def state(self) -> list[Tensor]:
        return [*self._means, self._reached]

    def include(self, done: float) -> None:
        """Let the present weights stand for the part of the run since the last call."""
        part = done - self._reached.item()
        # Divided by the weight of the run so far, so the random first weights count for nothing.
        share = math.expm1(-part / self._horizon) / math.expm1(-done / self._horizon)
        torch._foreach_lerp_(self._means, self._live, share)
        self._reached.fill_(done)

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
