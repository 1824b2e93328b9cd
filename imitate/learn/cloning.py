"""Behaviour cloning: minimise the head's loss, −log π(a|s), over the demonstrated steps."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from imitate.core.seeds import choose_held_out
from imitate.core.spec import Array, Arrays
from imitate.data.table import concatenate_on_disk
from imitate.learn import relevance
from imitate.learn.batches import Batches
from imitate.learn.defaults import policy_spec
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.devices import choose_device
from imitate.learn.objective import Objective
from imitate.learn.recipe import Recipe
from imitate.policy.architecture import Architecture
from imitate.policy.network import Network

GRACE = 0.2
"""The part of a run over which the pull on input weights builds up, while they find their use."""
MOST_MEASURED = 4096
"""Steps that a reported loss is averaged over."""


@dataclass(frozen=True)
class Losses:
    training: float
    held_out: float | None

    def __str__(self) -> str:
        held_out = "" if self.held_out is None else f", held out {self.held_out:.3f}"
        return f"loss {self.training:.3f}{held_out}"


class Cloning:
    """Builds `network` for some demonstrations, and the `objective` and `batches` to train it."""

    def __init__(
        self, data: Demonstrations, architecture: Architecture, recipe: Recipe, device: str | None
    ) -> None:
        self.device = choose_device(device)
        self._recipe = recipe
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            self.network = Network(policy_spec(data, architecture), architecture)

        # Whole episodes, since neighbouring steps are too alike to test on.
        episodes = data.episodes.max() + 1
        self.held_out_episodes = choose_held_out(episodes, recipe.held_out, recipe.seed)
        trained = ~self.held_out_episodes[data.episodes]
        sample = data.sample(trained)
        self.network.normaliser.fit(_tensors(sample.observations))
        self.network.codec.fit(torch.from_numpy(sample.actions), torch.from_numpy(data.actions))
        gains = zip(self.network.normaliser.names, self.network.normaliser.gain, strict=False)
        self.constants = [name for name, gain in gains if not gain]
        """The features that are left out because they vary by no more than rounding."""
        self.echoes: list[str] = []
        """The features that are left out because they repeat the last action."""
        self._pull = self._judge_features(sample).to(self.device)
        self.batches = self._batches(data, trained)
        self._held_out = None if trained.all() else self._batches(data, ~trained)
        self.network.to(self.device)
        self.objective = Objective(self.network, self._loss, self._shrink)

    @torch.no_grad()
    def losses(self) -> Losses:
        def mean(batches: Batches) -> float:
            rows = torch.arange(0, batches.steps, 1 + batches.steps // MOST_MEASURED)
            return self._loss(batches.at(rows)).item()

        return Losses(mean(self.batches), mean(self._held_out) if self._held_out else None)

    def _loss(self, batch: dict[str, Tensor]) -> Tensor:
        return self.network.head.loss(self.network.trunk(batch["features"]), batch["codes"])

    def _shrink(self, rate: Tensor, done: Tensor) -> None:
        pull = rate * (done / GRACE).clamp_(max=1) * self._pull
        relevance.shrink(self.network.input_weights(), pull)

    def _encoded(self, data: Demonstrations, rows: Array | slice) -> Arrays:
        observations = {name: values[rows] for name, values in data.observations.items()}
        return {
            "features": self.network.normaliser(_tensors(observations)).numpy(),
            "codes": self.network.codec.encode(torch.from_numpy(data.actions[rows])).numpy(),
        }

    def _batches(self, data: Demonstrations, runs: Array) -> Batches:
        shape = self.network.architecture
        columns = concatenate_on_disk(self._encoded(data, rows) for rows in data.blocks(runs))
        offsets = {"features": range(1 - shape.history, 1), "codes": range(shape.chunk)}
        return Batches(columns, offsets, data.lengths[runs], self.device)

    def _judge_features(self, sample: Demonstrations) -> Tensor:
        """Leave out the echoes, and return how hard to pull on the weights of each feature."""
        normaliser, encoded = self.network.normaliser, self._encoded(sample, slice(None))
        # One-hot features come last, and are exempt: each matters in only a few steps.
        named = len(normaliser.names)
        evidence = encoded["features"][:, :named], encoded["codes"], sample.shifted(-1)
        pull = torch.zeros(normaliser.size)
        if self._recipe.sparsity:
            echoes = np.flatnonzero(relevance.find_echoes(*evidence))
            normaliser.gain[echoes] = 0
            self.echoes = [normaliser.names[column] for column in echoes]
            pull[:named] = torch.from_numpy(relevance.feature_costs(*evidence))
        return self._recipe.sparsity * pull


def _tensors(arrays: Arrays) -> dict[str, Tensor]:
    return {name: torch.from_numpy(values) for name, values in arrays.items()}
