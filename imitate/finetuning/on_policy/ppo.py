"""The objective of proximal policy optimisation (Schulman et al., 2017)."""

import torch
from torch import Tensor


def clipped_objective(ratios: Tensor, advantages: Tensor, centres: Tensor, clip: float) -> Tensor:
    """The mean of min(r A, clip(r, c − ε, c + ε) A), where r = π(a | s) / π_explorer(a | s).

    In the paper c is 1. Here the policy has learned for a round since it explored, so c is r as
    it stood before this round's updates (Queeney et al., 2021).
    """
    limited = ratios.clamp(centres - clip, centres + clip)
    return torch.minimum(ratios * advantages, limited * advantages).mean()
