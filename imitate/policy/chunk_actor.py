"""Runs a network as an Actor: keeps each world's history, and plays out its chunks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch

from imitate.core.actor import Decision
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays
from imitate.policy.network import Network

BLOCK = 64
"""torch's last bits vary with the size of a batch, so batches are padded to this one size."""


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    previous = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(previous)


class ChunkActor:
    def __init__(self, network: Network, size: int, *, sample: bool, batched: bool) -> None:
        self._network, self._sample = network, sample
        self._block = BLOCK if batched else 1
        shape, spec = network.architecture, network.spec
        self._history = {
            name: np.zeros((size, shape.history, feature.size), np.float32)
            for name, feature in spec.observations.items()
        }
        self._chunks = np.zeros((size, shape.chunk, spec.action.size), np.float32)
        self._steps = np.zeros(size, np.int64)
        self._random: dict[int, np.random.Generator] = {}

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._steps[worlds] = 0
        if self._sample:
            # The 1 keeps this stream apart from the one that draws the episode's start.
            self._random.update(
                (world, np.random.default_rng([seed, 1]))
                for world, seed in zip(worlds, seeds, strict=True)
            )

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        steps = self._steps[worlds]
        self._require_finite(observations)
        self._remember(worlds, observations, is_first=steps == 0)
        position = steps % self._network.architecture.execute
        due = worlds[position == 0]
        for first in range(0, len(due), self._block):
            self._predict(due[first : first + self._block])
        self._steps[worlds] += 1
        action = self._network.spec.action
        actions = self._chunks[worlds, position].reshape(-1, *action.shape)
        if np.dtype(action.dtype).kind != "f":
            actions = actions.round()
        return Decision(actions.astype(action.dtype), "policy")

    def _require_finite(self, observations: Arrays) -> None:
        # A class would come out of NaN looking like any other action.
        for chosen in self._network.architecture.inputs:
            values = observations[chosen.name]
            if not np.isfinite(values.reshape(len(values), -1)[:, chosen.columns]).all():
                raise InputError(
                    f"the observation '{chosen.name}' holds NaN or infinity, so the policy cannot "
                    "act. Check the sensor or environment that it comes from."
                )

    def _remember(self, worlds: Array, observations: Arrays, is_first: Array) -> None:
        """An episode's first observation stands in for those before it, as in training."""
        for name, history in self._history.items():
            latest = observations[name].reshape(len(worlds), 1, -1)
            if history.shape[1] > 1:
                earlier = np.where(is_first[:, None, None], latest, history[worlds, 1:])
                latest = np.concatenate([earlier, latest], axis=1)
            history[worlds] = latest

    def _predict(self, worlds: Array) -> None:
        padded = np.minimum(np.arange(self._block), len(worlds) - 1)
        rows = worlds[padded]
        observations = {name: torch.from_numpy(past[rows]) for name, past in self._history.items()}
        noise = None
        if self._sample:
            size = self._network.head.noise_size
            drawn = np.array([self._random[world].random(size, np.float32) for world in worlds])
            noise = torch.from_numpy(drawn[padded])
        # More threads gain nothing here, and spin on cores that the simulator needs.
        with torch.inference_mode(), torch_threads(1):
            chunks = self._network(observations, noise)
        self._chunks[worlds] = chunks[: len(worlds)].numpy()
