"""What a `Trainer` is given: something to minimise, and steps to minimise it on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from torch import Tensor, nn

Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Objective:
    """On CUDA the functions run a few times, and then their kernels are replayed without them.

    So they may not read a tensor's value (`.item()`, `if tensor`, a boolean mask or a list as an
    index), make a tensor from Python's numbers, or depend on Python state that changes.
    """

    module: nn.Module
    """Already on its device. Parameters that do not require a gradient are left alone. Those within
    a submodule that has the attribute `rate_scale` learn at that multiple of the rate."""
    loss: Callable[[Batch], Tensor]
    """The mean over a batch. It may draw noise from the device's default generator."""
    constrain: Callable[[Tensor, Tensor], None] | None = None
    """Changes parameters in place after each update, given its rate and the fraction done."""


class Steps(Protocol):
    """A source of batches, such as `Batches`."""

    steps: int
    streamed: bool
    """Whether `at` takes rows on the CPU and sends a batch to CUDA, so is worth calling ahead."""

    def at(self, rows: Tensor) -> Batch:
        """The batch of these steps, on the module's device."""
