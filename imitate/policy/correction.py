"""A small network that adjusts each action of another policy (Silver et al., 2018)."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from imitate.core.spec import Feature, Spec
from imitate.policy.architecture import Architecture
from imitate.policy.normaliser import MOST_DEVIATIONS, Normaliser, reciprocal, spread
from imitate.policy.trunk import build_trunk

HEAD_START = 3.0
"""The logit that the proposed choice has over the others before anything is learned."""


def choices_of(action: Feature) -> int:
    """How many values an action has, if it is one choice among some; otherwise 0."""
    low, high = action.bounds()
    return int((high - low).item()) + 1 if action.kind == "discrete" and action.size == 1 else 0


class Correction(nn.Module):
    """It begins by changing nothing. Actions and proposals are raw, as (batch, action size).

    It reads the vectors that `architecture` names, the action that the policy proposes, and the
    `insights` numbers that the policy has drawn from its cameras.
    """

    low: Tensor
    """Corrected actions stay between this and `high`."""
    high: Tensor
    scale: Tensor
    """What an offset of 1 adds to each component."""
    mean: Tensor
    """Of the proposal and the insights, as is `gain`."""
    gain: Tensor

    def __init__(self, spec: Spec, architecture: Architecture, insights: int = 0) -> None:
        super().__init__()
        self.spec, self.architecture, self.insights = spec, architecture, insights
        self.choices = choices_of(spec.action)
        self.outputs = self.choices or spec.action.size
        self.normaliser = Normaliser(spec, architecture)
        self.size = self.normaliser.size + self.outputs + insights
        self.entry = nn.Linear(self.size, architecture.width)
        self.trunk = build_trunk(architecture)
        self.exit = nn.Linear(architecture.width, self.outputs)
        nn.init.zeros_(self.exit.weight)
        nn.init.zeros_(self.exit.bias)
        for name in ("low", "high", "scale"):
            self.register_buffer(name, torch.zeros(spec.action.size))
        for name in ("mean", "gain"):
            self.register_buffer(name, torch.zeros(self.outputs + insights))

    def fit(self, observations: Mapping[str, Tensor], proposals: Tensor, insights: Tensor) -> None:
        """Standardise as suits these rows."""
        if self.architecture.inputs:
            self.normaliser.fit(observations, torch.arange(len(proposals)))
        told = self._told(proposals, insights)
        self.mean, self.gain = told.mean(dim=0), reciprocal(spread(told))

    def seen(
        self, observations: Mapping[str, Tensor], proposals: Tensor, insights: Tensor
    ) -> Tensor:
        """Flattened observations and the rest, standardised: (batch, self.size)."""
        told = (self._told(proposals, insights) - self.mean) * self.gain
        sensed = [self.normaliser(observations)] if self.architecture.inputs else []
        return torch.cat([*sensed, told.clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)], dim=1)

    def forward(self, seen: Tensor) -> Tensor:
        """Offsets (batch, self.outputs): to the action in units of `scale`, or to the logits."""
        return self.exit(self.trunk(self.entry(seen)))

    def logits(self, offsets: Tensor, proposals: Tensor) -> Tensor:
        return offsets + HEAD_START * self._one_hot(proposals)

    def actions(self, offsets: Tensor, proposals: Tensor) -> Tensor:
        if self.choices:
            return self.low + self.logits(offsets, proposals).argmax(dim=1, keepdim=True)
        actions = torch.addcmul(proposals, offsets, self.scale).clamp(self.low, self.high)
        for first in self.architecture.action_quaternions:
            actions[:, first : first + 4] = normalize(actions[:, first : first + 4], dim=1)
        return actions

    def offsets(self, actions: Tensor, proposals: Tensor) -> Tensor:
        """Those that would turn continuous proposals into these actions."""
        return (actions - proposals) * reciprocal(self.scale)

    def _told(self, proposals: Tensor, insights: Tensor) -> Tensor:
        return torch.cat([self._one_hot(proposals) if self.choices else proposals, insights], dim=1)

    def _one_hot(self, proposals: Tensor) -> Tensor:
        return (proposals - self.low == torch.arange(self.choices, device=self.low.device)).float()
