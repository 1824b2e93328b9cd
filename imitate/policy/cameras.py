"""What a network makes of its cameras."""

from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn

from imitate.core.spec import Spec
from imitate.policy.architecture import Architecture
from imitate.policy.encoder import ENCODERS, Pretrained
from imitate.policy.pictures import shrunk_shape


class Part(NamedTuple):
    """What belongs to one camera. The tensors are live."""

    encoder: nn.Module
    weights: Tensor
    """By which its features enter the trunk."""
    usual: Tensor


class Cameras(nn.Module):
    """An encoder for each camera, and a linear map from all their features into the trunk."""

    white: Tensor
    """For each camera, the value that an encoder sees as 1."""
    usual: Tensor
    """The mean of pretrained features, which would drown the part of them that varies."""

    def __init__(self, spec: Spec, architecture: Architecture) -> None:
        super().__init__()
        self.names = architecture.cameras
        self.encoders = nn.ModuleList()
        self._encoder_of: list[int] = []
        build, shared = ENCODERS.load(architecture.encoder), dict[tuple[int, ...], int]()
        size = 0
        for name in self.names:
            shape = shrunk_shape(name, spec.observations[name], architecture.image_size)
            if (place := shared.get(shape)) is None:
                place, encoder = len(self.encoders), cast(Any, build(shape))
                self.encoders.append(encoder.to(memory_format=torch.channels_last))
                if isinstance(encoder, Pretrained):
                    shared[shape] = place
            self._encoder_of.append(place)
            size += cast(int, self.encoders[place].size)
        self.entry = nn.Linear(size, architecture.width, bias=False)
        self.register_buffer("white", torch.full((len(self.names),), 255.0))
        self.register_buffer("usual", torch.zeros(size))

    def parts(self) -> dict[str, Part]:
        encoders = [self.encoders[place] for place in self._encoder_of]
        sizes = [encoder.size for encoder in encoders]
        parts = map(Part, encoders, self.entry.weight.split(sizes, 1), self.usual.split(sizes))
        return dict(zip(self.names, parts, strict=True))

    def fit(self, pictures: list[Tensor]) -> None:
        for camera, frames in enumerate(pictures):
            if frames.dtype != torch.uint8:
                self.white[camera] = max(frames.max(), -frames.min()) or 1

    @torch.no_grad()
    def centre(self, pictures: list[Tensor]) -> None:
        """Find `usual` from a sample of pictures, for each camera that has none yet."""
        for part, frames in zip(self.parts().values(), self.scaled(pictures), strict=True):
            if isinstance(part.encoder, Pretrained) and not part.usual.any():
                part.usual.copy_(part.encoder(frames).mean(dim=0))

    def scaled(self, pictures: list[Tensor]) -> list[Tensor]:
        """Each camera's `shrunk` pictures, as an encoder takes them."""
        return [
            frames.to(torch.float32, copy=True).mul_(1 / self.white[camera]).permute(0, 3, 1, 2)
            for camera, frames in enumerate(pictures)
        ]

    def encode(self, scaled: list[Tensor]) -> Tensor:
        pairs = zip(self._encoder_of, scaled, strict=True)
        features = [self.encoders[place](frames) for place, frames in pairs]
        return torch.cat(features, dim=1) - self.usual
