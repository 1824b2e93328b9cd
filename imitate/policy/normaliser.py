"""From raw vectors to the features that a trunk reads."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import torch
from torch import Tensor, nn

from imitate.core.errors import InputError
from imitate.core.spec import Feature, Spec
from imitate.policy.architecture import Architecture
from imitate.policy.inputs import Input

MOST_DEVIATIONS = 10.0
"""Features are cut off this far from their mean, so that one odd value cannot swamp the rest."""
MOST_ONE_HOT = 10_000

Column = tuple[str, int]


def spread(values: Tensor) -> Tensor:
    """Each column's standard deviation, or 0 if it varies by no more than rounding."""
    deviation = values.std(dim=0, correction=0)
    return deviation * (deviation > 1e-7 + 1e-6 * values.mean(dim=0).abs())


def reciprocal(deviation: Tensor) -> Tensor:
    return torch.where(deviation > 0, 1 / deviation, 0)


class Normaliser(nn.Module):
    """Standardised quantities, differences and rotations, then one-hot discrete observations.

    A rotation has the same features however it is written. An angle becomes its sine and cosine.
    A quaternion becomes the products of its components, in which its matrix is linear. A
    bearing becomes an offset and its products with a sine and a cosine, in which the robot's place
    in the object's own frame is linear.
    """

    mean: Tensor
    gain: Tensor
    """1 / standard deviation; 0 for a feature that is constant or left out."""
    change_gain: Tensor
    """The same for each feature's change since each earlier step of the history."""
    operands: Tensor
    values: Tensor

    def __init__(self, spec: Spec, architecture: Architecture) -> None:
        super().__init__()
        inputs = architecture.inputs
        self._read = {chosen.name: spec.observations[chosen.name] for chosen in inputs}
        turning = set(_columns(*architecture.angles, *architecture.quaternions))
        discrete = [c for c in _columns(*inputs) if self._read[c[0]].kind == "discrete"]
        special = turning.union(discrete)
        quantities = [column for column in _columns(*inputs) if column not in special]
        differences = [
            pair
            for first, second in architecture.differences
            for pair in zip(_columns(inputs[first]), _columns(inputs[second]), strict=True)
            if turning.isdisjoint(pair)
        ]
        angles = list(_columns(*architecture.angles))
        products = [
            pair
            for quaternion in architecture.quaternions
            for pair in itertools.combinations_with_replacement(_columns(quaternion), 2)
        ]
        turned = [
            (place, robot, (bearing.pose.name, bearing.pose.stop - 1))
            for bearing in architecture.bearings
            for place, robot in zip(_columns(bearing.pose), _columns(bearing.robot), strict=False)
        ]
        one_hot = [(c, value) for c in discrete for value in _values(c, self._read[c[0]])]

        self.names = [
            *map(_name, quantities),
            *(f"{_name(first)} − {_name(second)}" for first, second in differences),
            *(f"{function} {_name(angle)}" for function in ("sin", "cos") for angle in angles),
            *(f"{_name(first)} × {_name(second)}" for first, second in products),
            *(
                f"({_name(place)} − {_name(robot)}){factor.format(_name(angle))}"
                for factor in ("", " sin {}", " cos {}")
                for place, robot, angle in turned
            ),
        ]
        """Of the standardised features."""
        self.size = len(self.names) + len(one_hot)
        self.register_buffer("mean", torch.zeros(self.size))
        self.register_buffer("gain", torch.ones(self.size))
        self.register_buffer("change_gain", torch.ones(architecture.history - 1, self.size))

        # One gather fetches every operand, as a policy's time goes on calls and not on sums.
        groups = [quantities, *_unzipped(differences, 2), angles, *_unzipped(products, 2)]
        groups += [*_unzipped(turned, 3), [column for column, _ in one_hot]]
        self._sizes = [len(group) for group in groups]
        ends = itertools.accumulate((feature.size for feature in self._read.values()), initial=0)
        firsts = dict(zip(self._read, ends, strict=False))
        places = [firsts[name] + column for group in groups for name, column in group]
        self.register_buffer("operands", torch.tensor(places, dtype=torch.int64), persistent=False)
        self.register_buffer("values", torch.tensor([v for _, v in one_hot]), persistent=False)

    def forward(self, observations: Mapping[str, Tensor]) -> Tensor:
        """Flattened observations, each (..., size), as features (..., self.size)."""
        features = (self._raw(observations) - self.mean) * self.gain
        return features.clamp_(-MOST_DEVIATIONS, MOST_DEVIATIONS)

    def with_changes(self, features: Tensor) -> Tensor:
        """(batch, history, size), with each earlier step told as its difference from the latest.

        Neighbouring steps are so alike that a network would be slow to find it by itself.
        """
        if features.shape[1] == 1:
            return features
        earlier, latest = features.split([features.shape[1] - 1, 1], dim=1)
        changes = ((earlier - latest) * self.change_gain).clamp_(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        return torch.cat([changes, latest], dim=1)

    def fit(self, observations: Mapping[str, Tensor], previous: Tensor) -> None:
        """`previous` is the row before each row, or that row itself at the start of an episode."""
        if not (named := len(self.names)):
            return
        quantities = self._raw(observations)[:, :named]
        self.mean[:named], self.gain[:named] = quantities.mean(0), reciprocal(spread(quantities))
        earlier = latest = self(observations)[:, :named]
        for steps_back in range(1, len(self.change_gain) + 1):
            earlier = earlier[previous]
            self.change_gain[-steps_back, :named] = reciprocal(spread(earlier - latest))

    def _raw(self, observations: Mapping[str, Tensor]) -> Tensor:
        operands = torch.cat([observations[name] for name in self._read], dim=-1)
        groups = operands.index_select(-1, self.operands).split_with_sizes(self._sizes, dim=-1)
        plain, minuends, subtrahends, angles, left, right, places, robots, turns, discrete = groups
        parts = [plain]
        parts += [minuends - subtrahends] if minuends.shape[-1] else []
        parts += [angles.sin(), angles.cos()] if angles.shape[-1] else []
        parts += [left * right] if left.shape[-1] else []
        if turns.shape[-1]:
            offsets = places - robots
            parts += [offsets, offsets * turns.sin(), offsets * turns.cos()]
        parts += [(discrete == self.values).float()] if discrete.shape[-1] else []
        return torch.cat(parts, dim=-1)


def _columns(*inputs: Input) -> Iterator[Column]:
    return ((chosen.name, place) for chosen in inputs for place in range(chosen.start, chosen.stop))


def _name(column: Column) -> str:
    return f"{column[0]}[{column[1]}]"


def _unzipped(rows: Sequence[tuple[Column, ...]], width: int) -> list[list[Column]]:
    return [[row[place] for row in rows] for place in range(width)]


def _values(column: Column, feature: Feature) -> range:
    low, high = (bound.flat[column[1]] for bound in feature.bounds())
    if not high - low < MOST_ONE_HOT:
        raise InputError(
            f"'{column[0]}' is discrete with over {MOST_ONE_HOT:,} values. Leave it out with --obs."
        )
    return range(int(low), int(high) + 1)
