"""normaliser → trunk → head → action chunk."""

from collections.abc import Mapping

from torch import Tensor, nn

from imitate.core.spec import Spec
from imitate.policy.action_codec import ActionCodec
from imitate.policy.architecture import Architecture
from imitate.policy.head import HEADS
from imitate.policy.normaliser import Normaliser


class Network(nn.Module):
    """Raw observations in, raw actions out: normalisation is inside, and cannot be skipped."""

    def __init__(self, spec: Spec, architecture: Architecture) -> None:
        super().__init__()
        self.spec, self.architecture = spec, architecture
        self.normaliser = Normaliser(spec, architecture)
        width, inputs = architecture.width, architecture.history * self.normaliser.size
        self.trunk = nn.Sequential(nn.Flatten())
        # Hardswish learns as well as SiLU and much better than ReLU here, at ReLU's speed.
        for layer in range(architecture.depth):
            self.trunk.extend([nn.Linear(width if layer else inputs, width), nn.Hardswish()])
        self.head = HEADS.load(architecture.head)(architecture)
        self.codec = ActionCodec(architecture)

    def forward(self, observations: Mapping[str, Tensor], noise: Tensor | None = None) -> Tensor:
        """Observations, each (batch, history, size), to actions (batch, chunk, action size)."""
        features = self.trunk(self.normaliser(observations))
        codes = self.head.mode(features) if noise is None else self.head.sample(features, noise)
        return self.codec.decode(codes)

    def input_weights(self) -> Tensor:
        """The first layer's weights, live, as (width × history, feature)."""
        return self.trunk.get_parameter("1.weight").view(-1, self.normaliser.size)
