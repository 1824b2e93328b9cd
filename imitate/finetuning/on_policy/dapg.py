"""The demonstration term of demo-augmented policy gradient (Rajeswaran et al., 2017)."""

from torch import Tensor


def demonstration_weight(advantages: Tensor, first: float, fading: float, rounds: int) -> Tensor:
    """w = λ₀ λ₁^k max A: at first, as if the demonstrator did as well as any action tried."""
    return first * fading**rounds * advantages.max()


def demonstration_term(log_probs: Tensor, weight: Tensor) -> Tensor:
    """w log π(a | s), averaged over the demonstrator's states and actions."""
    return weight * log_probs.mean()
