"""Where to train."""

import re

import torch

from imitate.core.errors import InputError


def choose_device(name: str | None) -> torch.device:
    """The named device, or else the first of CUDA, MPS and the CPU that exists."""
    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    wanted = re.sub("^cuda$", "cuda:0", (name or "auto").lower()).replace("auto", present[0])
    if wanted not in present:
        raise InputError(
            f"there is no device '{name}' here. Choose from: {', '.join(present)}; or leave out "
            "--device."
        )
    return torch.device(wanted)
