"""What a network makes of its cameras."""

import torch
from torch import Tensor, nn

from imitate.core.spec import Spec
from imitate.policy.architecture import Architecture
from imitate.policy.encoder import ENCODERS, Pretrained
from imitate.policy.pictures import shrunk_shape


class Cameras(nn.Module):
    """An encoder for each camera, and a linear map from all their features into the trunk."""

    white: Tensor
    """For each camera, the value that an encoder sees as 1."""

    def __init__(self, spec: Spec, architecture: Architecture) -> None:
        super().__init__()
        self.names = architecture.cameras
        self.encoders = nn.ModuleList()
        self._encoder_of: list[int] = []
        build, shared = ENCODERS.load(architecture.encoder), dict[tuple[int, ...], int]()
        sizes = []
        for name in self.names:
            shape = shrunk_shape(name, spec.observations[name], architecture.image_size)
            if (place := shared.get(shape)) is None:
                place, encoder = len(self.encoders), build(shape)
                assert isinstance(encoder, nn.Module)
                self.encoders.append(encoder.to(memory_format=torch.channels_last))
                if isinstance(encoder, Pretrained):
                    shared[shape] = place
            self._encoder_of.append(place)
            sizes.append(self.encoders[place].size)
        self.entry = nn.Linear(sum(sizes), architecture.width, bias=False)
        self.register_buffer("white", torch.full((len(self.names),), 255.0))

    def fit(self, pictures: list[Tensor]) -> None:
        for camera, frames in enumerate(pictures):
            if frames.dtype != torch.uint8:
                self.white[camera] = max(frames.max(), -frames.min()) or 1

    def scaled(self, pictures: list[Tensor]) -> list[Tensor]:
        """Each camera's `shrunk` pictures, as an encoder takes them."""
        return [
            frames.to(torch.float32, copy=True).mul_(1 / self.white[camera]).permute(0, 3, 1, 2)
            for camera, frames in enumerate(pictures)
        ]

    def encode(self, scaled: list[Tensor]) -> Tensor:
        pairs = zip(self._encoder_of, scaled, strict=True)
        return torch.cat([self.encoders[place](frames) for place, frames in pairs], dim=1)
