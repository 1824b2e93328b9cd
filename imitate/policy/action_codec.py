"""Between actions as the robot takes them and as a head models them."""

import torch
from torch import Tensor, nn

from imitate.policy.architecture import Architecture
from imitate.policy.normaliser import spread


class ActionCodec(nn.Module):
    """A code holds the continuous components, standardised, then the others' class numbers."""

    mean: Tensor
    deviation: Tensor
    low: Tensor
    """The least that was demonstrated. Decoded actions stay between this and `high`."""
    high: Tensor
    values: Tensor
    order: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self._continuous = architecture.continuous_columns
        self._classified = architecture.class_columns
        for name in ("mean", "deviation", "low", "high"):
            self.register_buffer(name, torch.zeros(len(self._continuous)))
        tables = [architecture.classes[column] for column in self._classified]
        longest = max(map(len, tables), default=1)
        padded = [table + table[-1:] * (longest - len(table)) for table in tables]
        self.register_buffer("values", torch.tensor(padded).view(-1, longest), persistent=False)
        order = torch.tensor(self._continuous + self._classified).argsort()
        self.register_buffer("order", order, persistent=False)

    def fit(self, sample: Tensor, every: Tensor) -> None:
        """Standardise as suits a sample of the actions, and allow the range of them all."""
        if self._continuous:
            quantities = sample[:, self._continuous]
            self.mean, self.deviation = quantities.mean(dim=0), spread(quantities)
            self.low, self.high = (bound[self._continuous] for bound in every.aminmax(dim=0))

    def encode(self, actions: Tensor) -> Tensor:
        """(..., action size) to codes of the same shape."""
        gain = torch.where(self.deviation > 0, 1 / self.deviation, 0)
        quantities = (actions[..., self._continuous] - self.mean) * gain
        classes = (actions[..., self._classified, None] - self.values).abs().argmin(dim=-1)
        return torch.cat([quantities, classes], dim=-1)

    def decode(self, codes: Tensor) -> Tensor:
        quantities, classes = codes.split([len(self._continuous), len(self._classified)], dim=-1)
        quantities = (quantities * self.deviation + self.mean).clamp(self.low, self.high)
        if not self._classified:  # An exported model cannot index an empty table.
            return quantities
        chosen = self.values[torch.arange(len(self._classified)), classes.long()]
        return torch.cat([quantities, chosen], dim=-1)[..., self.order]
