"""Encoder: the part of a network that turns a camera's picture into features."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

from torch import Tensor

from imitate.core.plugins import Plugins


class Encoder(Protocol):
    """An `nn.Module`, built from a picture's (height, width, channels) with random weights."""

    size: int

    def __call__(self, pictures: Tensor) -> Tensor:
        """(batch, channels, height, width) between 0 and 1, to (batch, size) of about unit size."""


@runtime_checkable
class Pretrained(Protocol):
    """What an encoder adds if it starts from published weights. Cameras of one size share it."""

    def load_pretrained(self, source: str | None) -> None:
        """From a folder or a name on the Hugging Face hub; with None, the usual one.

        Only training calls this: a policy file holds every weight.
        """


ENCODERS: Plugins[Callable[[tuple[int, int, int]], Encoder]] = Plugins(
    "encoder",
    {
        "small": "imitate.policy.small_encoder:SmallEncoder",
        "resnet18": "imitate.policy.resnet:ResNet18",
        "dinov2": "imitate.policy.dinov2:DinoV2",
    },
)
