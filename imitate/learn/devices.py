"""Where to train, and what differs from one kind of device to another."""

import re
import statistics
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import Tensor, nn

from imitate.core.errors import InputError, UnavailableError, first_line
from imitate.core.process import cores
from imitate.learn.launch import place

ACTIVATIONS_A_THREAD = 2**15
"""With less of each layer's output than this to itself, a thread only adds waiting."""
MPS_ROOM = 2**31


def choose_device(name: str | None) -> torch.device:
    """The named device, or else the first of CUDA, MPS and the CPU that exists.

    Under `torchrun`, each process of a machine has a GPU of its own.
    """
    own = place()
    # The count includes GPUs whose driver is too old for this torch.
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    present = [f"cuda:{number}" for number in range(gpus)]
    present += ["mps"] * (own.processes == 1 and torch.backends.mps.is_available()) + ["cpu"]
    wanted = (name or "auto").lower().replace("auto", present[0].partition(":")[0])
    if own.processes > 1 and wanted.startswith("cuda:"):
        raise InputError(f"the processes cannot share {wanted}. Give --device cuda.")
    wanted = re.sub("^cuda$", f"cuda:{own.local_rank}", wanted)
    if wanted not in present:
        if wanted == f"cuda:{own.local_rank}" and own.local_rank and present[0] == "cuda:0":
            raise InputError("there are more processes than GPUs here. Lower --nproc-per-node.")
        raise InputError(
            f"there is no device '{name}' here. Choose from: {', '.join(present)}; or leave out "
            "--device."
        )
    try:
        torch.ones(1, device=wanted)  # A GPU may be taken, or older than any of torch's kernels.
    except RuntimeError as error:
        raise UnavailableError(
            f"torch {torch.__version__} cannot use {wanted} ({first_line(error)}). Give --device "
            "cpu, or free that GPU, or install a torch that supports it."
        ) from error
    return torch.device(wanted)


@contextmanager
def within_memory(device: torch.device) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise UnavailableError(
            f"{device} ran out of memory. Lower --batch-size or --image-size, or give --device cpu."
        ) from error


def room_for_data(device: torch.device) -> float:
    """Bytes. Half of what is free is left for the network's activations."""
    return torch.cuda.mem_get_info(device)[0] / 2 if device.type == "cuda" else MPS_ROOM


def sent(tensor: Tensor, device: torch.device) -> Tensor:
    """To the device. Only from pinned memory can a copy to CUDA join the queue without waiting."""
    if device.type == "cuda" and tensor.is_cpu:
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def has_fast_bfloat16(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0)


def bfloat16(device: torch.device, enabled: bool) -> AbstractContextManager[object]:
    # A CUDA graph must cast the weights anew each time, and so cannot use the cache.
    return (
        torch.autocast(device.type, torch.bfloat16, cache_enabled=False)
        if enabled
        else nullcontext()
    )


def as_current(device: torch.device) -> AbstractContextManager[object]:
    """CUDA's streams and graphs are made on a thread's current GPU, which at first is number 0."""
    return torch.cuda.device(device) if device.type == "cuda" else nullcontext()


def own_noise(device: torch.device) -> AbstractContextManager[object]:
    """After the block, torch's default generators are as they were before it."""
    return torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type)


def seed_noise(device: torch.device, seed: int) -> None:
    """As `torch.manual_seed`, but for one device, and quick enough to call before every update."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


def threads_for(module: nn.Module, batch_size: int) -> int:
    """Convolutions and attention keep every core busy; a few small matrices do not."""
    most = min(cores(), torch.get_num_threads())
    heavy = (nn.Conv1d, nn.Conv2d, nn.Conv3d, nn.MultiheadAttention)
    layers = (part for part in module.modules() if isinstance(part, heavy))
    if any(p.requires_grad for layer in layers for p in layer.parameters()):
        return most
    widths = [len(p) for p in module.parameters() if p.ndim == 2 and p.requires_grad]
    width = statistics.median_high(widths or [0])
    return max(1, min(most, batch_size * width // ACTIVATIONS_A_THREAD))
