"""Several processes that train one network, each on its own part of every batch."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

from imitate.core.errors import InputError
from imitate.learn.launch import place

PATIENCE = timedelta(hours=1)
"""The others wait while the first process runs rollouts."""


@dataclass(frozen=True)
class Team:
    """Every process must make the same calls in the same order. Alone, they cost nothing."""

    rank: int = 0
    size: int = 1

    def mean(self, tensors: Sequence[Tensor]) -> Sequence[Tensor]:
        if self.size == 1:
            return tensors
        flat = torch.cat([tensor.reshape(-1) for tensor in tensors]).div_(self.size)
        distributed.all_reduce(flat)
        parts = flat.split([tensor.numel() for tensor in tensors])
        return [part.view(tensor.shape) for part, tensor in zip(parts, tensors, strict=True)]

    def greatest(self, *numbers: float) -> Sequence[float]:
        """Agreed between the CPUs, so that none waits for its GPU."""
        if self.size == 1:
            return numbers
        shared = torch.tensor(numbers, dtype=torch.float64)
        try:
            distributed.all_reduce(shared, distributed.ReduceOp.MAX)
        except RuntimeError as error:
            raise InputError(
                f"process {self.rank} has lost the others. See why in what they printed."
            ) from error
        return shared.tolist()

    def require_same(self, run: str) -> None:
        checksum = zlib.crc32(run.encode())
        if sum(self.greatest(checksum, -checksum)):
            raise InputError(
                "the processes have different data or settings. Give every machine the same "
                "datasets and command."
            )

    def follow_first(self, tensors: Iterable[Tensor]) -> None:
        """Give each tensor the value that it has in the first process."""
        for tensor in tensors if self.size > 1 else ():
            shared = tensor.contiguous()
            distributed.broadcast(shared, 0)
            tensor.copy_(shared)


ALONE = Team()


@contextmanager
def joined(device: torch.device) -> Iterator[Team]:
    """The processes that `torchrun` launched, if it did. They leave the block together."""
    own = place()
    if own.processes == 1:
        yield ALONE
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=PATIENCE)
    try:
        team = Team(own.rank, own.processes)
        yield team
        # torchrun ends them all once one fails, and the first may still be saving.
        team.greatest(0)
    finally:
        distributed.destroy_process_group()
