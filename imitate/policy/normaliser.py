"""From raw observations to the features that a trunk reads."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from imitate.core.errors import InputError
from imitate.core.spec import Feature, Spec
from imitate.policy.architecture import Architecture
from imitate.policy.inputs import Input

MOST_DEVIATIONS = 10.0
"""Features are cut off this far from their mean, so that one odd value cannot swamp the rest."""
MOST_ONE_HOT = 10_000


def spread(values: Tensor) -> Tensor:
    """Each column's standard deviation, or 0 if it varies by no more than rounding."""
    deviation = values.std(dim=0, correction=0)
    return deviation * (deviation > 1e-7 + 1e-6 * values.mean(dim=0).abs())


class Normaliser(nn.Module):
    """Standardised quantities, then their differences, then one-hot discrete observations."""

    mean: Tensor
    gain: Tensor
    """1 / standard deviation; 0 for a feature that is constant or left out."""

    def __init__(self, spec: Spec, architecture: Architecture) -> None:
        super().__init__()
        inputs = architecture.inputs
        self._quantities = [i for i in inputs if spec.observations[i.name].kind != "discrete"]
        self._differences = [(inputs[a], inputs[b]) for a, b in architecture.differences]
        self._one_hot = [
            (Input(chosen.name, column, column + 1), _values(chosen.name, feature, column))
            for chosen in inputs
            if (feature := spec.observations[chosen.name]).kind == "discrete"
            for column in range(chosen.start, chosen.stop)
        ]
        self.names = [name for chosen in self._quantities for name in chosen.component_names()]
        """Of the standardised features."""
        for first, second in self._differences:
            pairs = zip(first.component_names(), second.component_names(), strict=True)
            self.names += [f"{a} − {b}" for a, b in pairs]
        self.size = len(self.names) + sum(len(values) for _, values in self._one_hot)
        self.register_buffer("mean", torch.zeros(self.size))
        self.register_buffer("gain", torch.ones(self.size))

    def forward(self, observations: Mapping[str, Tensor]) -> Tensor:
        """Flattened observations, each (..., size), as features (..., self.size)."""
        features = (self._raw(observations) - self.mean) * self.gain
        return features.clamp_(-MOST_DEVIATIONS, MOST_DEVIATIONS)

    def fit(self, observations: Mapping[str, Tensor]) -> None:
        quantities = self._raw(observations)[:, : len(self.names)]
        if self.names:
            deviation = spread(quantities)
            self.mean[: len(self.names)] = quantities.mean(dim=0)
            self.gain[: len(self.names)] = torch.where(deviation > 0, 1 / deviation, 0)

    def _raw(self, observations: Mapping[str, Tensor]) -> Tensor:
        def read(chosen: Input) -> Tensor:
            return observations[chosen.name][..., chosen.columns]

        parts = [read(chosen) for chosen in self._quantities]
        parts += [read(first) - read(second) for first, second in self._differences]
        for chosen, values in self._one_hot:
            every = torch.arange(values.start, values.stop, device=self.mean.device)
            parts.append((read(chosen) == every).float())
        return torch.cat(parts, dim=-1)


def _values(name: str, feature: Feature, column: int) -> range:
    low, high = (bound.flat[column] for bound in feature.bounds())
    if not high - low < MOST_ONE_HOT:
        raise InputError(
            f"'{name}' is discrete with over {MOST_ONE_HOT:,} values. Leave it out with --obs."
        )
    return range(int(low), int(high) + 1)
