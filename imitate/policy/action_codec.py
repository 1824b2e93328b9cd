"""Between actions as the robot takes them and as a head models them."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from imitate.policy.architecture import Architecture
from imitate.policy.normaliser import reciprocal, spread


class ActionCodec(nn.Module):
    """A code holds the continuous components, then the others' class numbers.

    A continuous one is the standardised offset from its reference: where the robot is if it has an
    anchor, the mean direction if it is an angle, and otherwise 0. Angles go the short way round,
    and quaternions are taken with the sign that is nearer to their mean.
    """

    mean: Tensor
    """For each step of a chunk, as is `deviation`: later targets lie further from the robot."""
    deviation: Tensor
    low: Tensor
    """The least that was demonstrated. Decoded actions stay between this and `high`."""
    high: Tensor
    centre: Tensor
    """The mean direction of angles and quaternions."""
    values: Tensor
    order: Tensor
    anchoring: Tensor
    is_angle: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self._continuous = continuous = architecture.continuous_columns
        self._classified = architecture.class_columns
        self._sizes = [len(continuous), len(self._classified)]
        self._anchors = architecture.anchors
        self._angles = [continuous.index(column) for column in architecture.action_angles]
        firsts = map(continuous.index, architecture.action_quaternions)
        self._quaternions = [slice(first, first + 4) for first in firsts]
        for name in ("mean", "deviation"):
            self.register_buffer(name, torch.zeros(architecture.chunk, len(continuous)))
        for name in ("low", "high", "centre"):
            self.register_buffer(name, torch.zeros(len(continuous)))

        tables = [architecture.classes[column] for column in self._classified]
        longest = max(map(len, tables), default=1)
        padded = [table + table[-1:] * (longest - len(table)) for table in tables]
        anchored = [continuous.index(anchor.component) for anchor in self._anchors]
        for name, constant in {
            "values": torch.tensor(padded).view(-1, longest),
            "order": torch.tensor(continuous + self._classified).argsort(),
            "anchoring": torch.eye(len(continuous))[anchored],
            "is_angle": torch.tensor([i in self._angles for i in range(len(continuous))]),
        }.items():
            self.register_buffer(name, constant, persistent=False)

    def fit(
        self, observations: Mapping[str, Tensor], actions: Tensor, following: Tensor, every: Tensor
    ) -> None:
        """Standardise as suits a sample of the steps, and allow the range of `every` action.

        `following` is the row after each row, or that row itself at the end of an episode.
        """
        if not self._continuous:
            return
        raw = actions[:, self._continuous]
        mean_angles = torch.atan2(raw.sin().mean(dim=0), raw.cos().mean(dim=0))
        self.centre = torch.where(self.is_angle & ~self.anchoring.any(dim=0), mean_angles, 0)
        for four in self._quaternions:
            axis = torch.linalg.eigh(raw[:, four].T @ raw[:, four]).eigenvectors[:, -1]
            self.centre[four] = axis * (raw[:, four] @ axis).sum().sign().add(0.5).sign()
        quantities, references = self._quantities(actions), self.references(observations)
        for step in range(len(self.mean)):
            offsets = self._offsets(quantities, references)
            self.mean[step], self.deviation[step] = offsets.mean(dim=0), spread(offsets)
            quantities = quantities[following]
        ranges = [self._quantities(part).aminmax(dim=0) for part in every.split(2**16)]
        self.low, self.high = torch.stack([end for pair in ranges for end in pair]).aminmax(dim=0)

    def arrange(self, actions: Tensor) -> Tensor:
        """(..., action size) in the order of a code, ready for `encode`."""
        classes = (actions[..., self._classified, None] - self.values).abs().argmin(dim=-1)
        return torch.cat([self._quantities(actions), classes], dim=-1)

    def references(self, observations: Mapping[str, Tensor]) -> Tensor:
        """For flattened observations (..., size), those of the continuous components."""
        if not self._anchors:
            return self.centre
        places = [observations[anchor.observation][..., anchor.column] for anchor in self._anchors]
        return self.centre + torch.stack(places, dim=-1) @ self.anchoring

    def encode(self, arranged: Tensor, references: Tensor) -> Tensor:
        """Chunks, or their first steps, to codes. A row's references hold for all its steps."""
        quantities, classes = arranged.split_with_sizes(self._sizes, dim=-1)
        steps = slice(arranged.shape[1])
        offsets = self._offsets(quantities, references) - self.mean[steps]
        return torch.cat([offsets * reciprocal(self.deviation[steps]), classes], dim=-1)

    def decode(self, codes: Tensor, references: Tensor) -> Tensor:
        offsets, classes = codes.split_with_sizes(self._sizes, dim=-1)
        quantities = torch.addcmul(self.mean + references, offsets, self.deviation)
        if self._angles:
            middle = (self.low + self.high) / 2
            quantities = middle + self._offsets(quantities, middle)
        quantities = quantities.clamp(self.low, self.high)
        for four in self._quaternions:
            quantities[..., four] = normalize(quantities[..., four], dim=-1)
        if not self._classified:
            return quantities
        chosen = self.values[torch.arange(len(self._classified)), classes.long()]
        return torch.cat([quantities, chosen], dim=-1).index_select(-1, self.order)

    def _quantities(self, actions: Tensor) -> Tensor:
        quantities = actions[..., self._continuous]
        for four in self._quaternions:
            nearness = quantities[..., four] @ self.centre[four, None]
            quantities[..., four] *= torch.where(nearness < 0, -1, 1)
        return quantities

    def _offsets(self, quantities: Tensor, references: Tensor) -> Tensor:
        offsets = quantities - references
        if self._angles:
            return offsets - self.is_angle * math.tau * (offsets / math.tau).round()
        return offsets
