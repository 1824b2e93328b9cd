"""Passes of gradient descent over a table, in batches of one size, as a CUDA graph needs."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from imitate.finetuning.learner import DivergedError
from imitate.learn.adamw import AdamW, clipped
from imitate.learn.cuda_graph import Replayed
from imitate.learn.objective import Batch

LONGEST_GRADIENT = 1.0


def shuffled(rows: int, batches: int, size: int, random: np.random.Generator) -> Tensor:
    """(batches, size) row numbers. No row comes again until all have come."""
    passes = [random.permutation(rows) for _ in range(-(-batches * size // rows))]
    return torch.from_numpy(np.concatenate(passes)[: batches * size]).view(batches, size)


class Descent:
    """Lowers `loss`, which must not wait for the device, by changing `module`."""

    def __init__(self, name: str, module: nn.Module, loss: Callable[[Batch], Tensor]) -> None:
        self._name, self._loss, self._optimiser = name, loss, AdamW(module, weight_decay=0)
        first = self._optimiser.parameters[0]
        self._rate, self._total = first.new_zeros(()), first.new_zeros(())
        self._step = Replayed(self._update) if first.is_cuda else self._update

    def state(self) -> list[Tensor]:
        return self._optimiser.state()

    def run(self, batches: Batch, rate: float) -> None:
        """One update for each of the first dimension of `batches`."""
        self._rate.fill_(rate)
        self._total.zero_()
        sent = (values.to(self._rate.device) for values in batches.values())
        for columns in zip(*sent, strict=True):
            self._step(dict(zip(batches, columns, strict=True)))
        if not all(each.isfinite().all() for each in [self._total, *self._optimiser.parameters]):
            raise DivergedError(f"the {self._name}'s loss is no longer finite")

    def _update(self, batch: Batch) -> None:
        loss = self._loss(batch)
        gradients = torch.autograd.grad(loss, self._optimiser.parameters)
        self._optimiser.descend(clipped(gradients, LONGEST_GRADIENT), self._rate)
        self._total.add_(loss.detach())
