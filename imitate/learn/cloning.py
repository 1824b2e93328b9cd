"""Behaviour cloning: minimise the head's loss, −log π(a|s), over the demonstrated steps."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from imitate.core.errors import InputError
from imitate.core.process import cores
from imitate.learn import relevance
from imitate.learn.adamw import AdamW
from imitate.learn.defaults import Recipe, policy_spec
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.devices import choose_device
from imitate.policy.architecture import Architecture
from imitate.policy.chunk_actor import torch_threads
from imitate.policy.network import Network

WARM_UP = 0.05
MOST_MEASURED = 4096
"""Steps that a reported loss is averaged over."""
NOISE = 0.0
THREADS = 1


@dataclass(frozen=True)
class Losses:
    training: float
    held_out: float | None

    def __str__(self) -> str:
        held_out = "" if self.held_out is None else f", held out {self.held_out:.3f}"
        return f"loss {self.training:.3f}{held_out}"


class Cloning:
    """Builds `network` for some demonstrations, and trains it. It is usable between updates."""

    def __init__(
        self,
        data: Demonstrations,
        architecture: Architecture,
        recipe: Recipe,
        device_name: str | None,
    ) -> None:
        self.device = device = choose_device(device_name)
        self._recipe = recipe
        self.updates = 0
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            self.network = network = Network(policy_spec(data, architecture), architecture)
        self._random = torch.Generator(device).manual_seed(recipe.seed)

        self.held_out_episodes = _choose_held_out(len(data.lengths), recipe)
        is_held_out = torch.from_numpy(np.repeat(self.held_out_episodes, data.lengths))
        observations = {name: torch.from_numpy(rows) for name, rows in data.observations.items()}
        actions = torch.from_numpy(data.actions)
        network.normaliser.fit({name: rows[~is_held_out] for name, rows in observations.items()})
        network.codec.fit(actions[~is_held_out])
        codes = network.codec.encode(actions)

        names = network.normaliser.names
        quantities = network.normaliser(observations)[:, : len(names)].numpy()
        previous = data.windows(range(-1, 0))[:, 0]
        self.echoes: list[str] = []
        """The features that are left out because they repeat the last action."""
        if recipe.sparsity:
            for column in np.flatnonzero(
                relevance.find_echoes(quantities, codes.numpy(), previous)
            ):
                network.normaliser.gain[column] = 0
                self.echoes.append(names[column])
        # One-hot features are exempt: each matters in only a few steps.
        pull = torch.zeros(network.normaliser.size)
        pull[: len(names)] = torch.from_numpy(relevance.feature_costs(quantities, codes.numpy(), previous))

        self._pull = (recipe.sparsity * pull).to(device)
        self._features = network.normaliser(observations).to(device)
        self._codes = codes.to(device)
        self._past = torch.from_numpy(data.windows(range(1 - architecture.history, 1))).to(device)
        self._future = torch.from_numpy(data.windows(range(architecture.chunk))).to(device)
        self._training_rows = torch.nonzero(~is_held_out)[:, 0].to(device)
        self._held_out_rows = torch.nonzero(is_held_out)[:, 0].to(device)
        network.to(device)

    def run(self) -> Iterator[float]:
        """Make the recipe's updates, yielding the fraction that is done after each."""
        recipe = self._recipe
        optimiser = AdamW(self.network.parameters(), recipe.weight_decay)
        input_weights = self.network.input_weights().detach()
        rows, began, done = self._training_rows, time.perf_counter(), 0.0
        with torch_threads(min(THREADS, cores())):
            while done < 1:
                rate = recipe.learning_rate * min(done / WARM_UP + 0.01, (1 - done) / (1 - WARM_UP))
                picks = torch.randint(
                    len(rows), (recipe.batch_size,), generator=self._random, device=rows.device
                )
                optimiser.descend(self._loss(rows[picks]), rate)
                relevance.shrink(input_weights, rate * self._pull)
                self.updates += 1
                done = self._fraction_done(time.perf_counter() - began)
                yield done

    @torch.no_grad()
    def losses(self) -> Losses:
        def mean(rows: Tensor) -> float:
            return self._loss(rows[:: 1 + len(rows) // MOST_MEASURED]).item()

        training = mean(self._training_rows)
        if not np.isfinite(training):
            raise InputError(
                f"training diverged: the loss is {training} after {self.updates} updates. Lower "
                "--learning-rate."
            )
        return Losses(training, mean(self._held_out_rows) if len(self._held_out_rows) else None)

    def _loss(self, rows: Tensor) -> Tensor:
        features = _gather(self._features, self._past, rows)
        if NOISE:
            features = features + NOISE * torch.randn_like(features)
        codes = _gather(self._codes, self._future, rows)
        return self.network.head.loss(self.network.trunk(features), codes)

    def _fraction_done(self, seconds: float) -> float:
        updates, minutes = self._recipe.updates, self._recipe.minutes
        return max(
            self.updates / updates if updates else 0, seconds / 60 / minutes if minutes else 0
        )


def _gather(table: Tensor, windows: Tensor, rows: Tensor) -> Tensor:
    """table[windows[rows]], by the quicker route."""
    flat = table.index_select(0, windows.index_select(0, rows).view(-1))
    return flat.view(len(rows), windows.shape[1], -1)


def _choose_held_out(episodes: int, recipe: Recipe) -> np.ndarray:
    """Whole episodes, since neighbouring steps are too alike to test on."""
    count = min(max(1, round(recipe.held_out * episodes)), episodes - 1) if recipe.held_out else 0
    return np.random.default_rng(recipe.seed).permutation(episodes) < count
