"""Head: the last part of a network, which turns features into a chunk of actions."""

from collections.abc import Callable
from typing import Protocol

from torch import Tensor

from imitate.core.plugins import Plugins
from imitate.policy.architecture import Architecture


class Head(Protocol):
    """An `nn.Module`. Features are (batch, width); codes are (batch, chunk, action size).

    Codes are as `ActionCodec` makes them. A head with a density also has `log_prob`, with the
    arguments of `loss`, which returns (batch, chunk).
    """

    objective: str
    """What `loss` is, in words."""
    noise_size: int

    def loss(self, features: Tensor, codes: Tensor) -> Tensor:
        """The number to minimise, averaged over the batch and the chunk."""

    def mode(self, features: Tensor) -> Tensor:
        """The codes to act on when no randomness is wanted."""

    def sample(self, features: Tensor, noise: Tensor) -> Tensor:
        """Random codes, decided by `noise`: (batch, noise_size), uniform between 0 and 1."""


HEADS: Plugins[Callable[[Architecture], Head]] = Plugins(
    "head",
    {
        "softmax": "imitate.policy.likelihood:softmax",
        "gaussian": "imitate.policy.likelihood:gaussian",
        "laplace": "imitate.policy.likelihood:laplace",
        "mixture": "imitate.policy.likelihood:mixture",
        "flow": "imitate.policy.flow:FlowHead",
        "bins": "imitate.policy.bins:BinsHead",
    },
)
