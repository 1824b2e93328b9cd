"""normaliser and encoders → trunk → head → action chunk."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from imitate.core.spec import Spec
from imitate.policy.action_codec import ActionCodec
from imitate.policy.architecture import Architecture
from imitate.policy.cameras import Cameras
from imitate.policy.head import HEADS
from imitate.policy.normaliser import Normaliser
from imitate.policy.pictures import shrunk
from imitate.policy.trunk import build_trunk


class Network(nn.Module):
    """Raw observations in, raw actions out: normalisation is inside, and cannot be skipped."""

    fading: Tensor
    """(blend, action size): the share of each action that still comes from the chunk before."""

    def __init__(self, spec: Spec, architecture: Architecture) -> None:
        super().__init__()
        self.spec, self.architecture = spec, architecture
        self.normaliser = Normaliser(spec, architecture)
        inputs = architecture.history * self.normaliser.size
        self.entry = nn.Linear(inputs, architecture.width) if inputs else None
        self.cameras = Cameras(spec, architecture) if architecture.cameras else None
        self.trunk = build_trunk(architecture)
        self.head = HEADS.load(architecture.head)(architecture)
        self.codec = ActionCodec(architecture)

        # A class, or a rotation as it is written, has no mean with another.
        fades = torch.tensor([not values for values in architecture.classes])
        fades[architecture.rotation_columns] = False
        shares = torch.linspace(1, 0, architecture.blend + 2)[1:-1, None]
        self.register_buffer("fading", shares * fades, persistent=False)

    def forward(self, observations: Mapping[str, Tensor], noise: Tensor | None = None) -> Tensor:
        """To actions (batch, chunk, action size).

        Vectors are (batch, history, size) in float32. Pictures are the latest, as they were taken.
        """
        return self.chunks(self.perceive(observations), observations, noise)

    def perceive(self, observations: Mapping[str, Tensor]) -> Tensor:
        """The first half of `forward`: the features that the head is given."""
        shape, sights = self.architecture, None
        if cameras := self.cameras:
            pictures = [shrunk(observations[name], shape.image_size) for name in shape.cameras]
            sights = cameras.encode(cameras.scaled(pictures))
        return self.features(self.normaliser(observations) if shape.inputs else None, sights)

    def chunks(
        self, features: Tensor, observations: Mapping[str, Tensor], noise: Tensor | None = None
    ) -> Tensor:
        """The second half of `forward`."""
        codes = self.head.mode(features) if noise is None else self.head.sample(features, noise)
        references, anchored = self.codec.references(observations), self.architecture.anchors
        return self.codec.decode(codes, references[:, -1:] if anchored else references)

    def features(self, normalised: Tensor | None, sights: Tensor | None) -> Tensor:
        """What the head is given, from the outputs of the normaliser and of `cameras.encode`."""
        entered = []
        if normalised is not None and self.entry:
            entered.append(self.entry(self.normaliser.with_changes(normalised).flatten(1)))
        if sights is not None and self.cameras:
            entered.append(self.cameras.entry(sights))
        return self.trunk(sum(entered[1:], entered[0]))

    def joined(self, before: Tensor, chunks: Tensor) -> Tensor:
        """`chunks`, eased in from the unused part of those `before`, so that no target jumps."""
        first, steps = self.architecture.execute, self.architecture.blend
        eased = chunks[:, :steps].lerp(before[:, first : first + steps], self.fading)
        return torch.cat([eased, chunks[:, steps:]], dim=1)

    def input_weights(self) -> Tensor:
        """The first layer's weights for the vectors, live, as (width × history, feature)."""
        return self.entry.weight.view(-1, self.normaliser.size) if self.entry else torch.ones(1, 0)
