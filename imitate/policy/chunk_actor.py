"""Runs a network as an Actor: keeps each world's history, and plays out its chunks."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from imitate.core.actor import Decision
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays
from imitate.policy.head import HEADS
from imitate.policy.inputs import Input
from imitate.policy.network import Network
from imitate.policy.overlap import Overlap, Prediction, control_period
from imitate.policy.tape import Tape

BLOCK = 64
"""torch's last bits vary with the size of a batch, so batches are padded to this one size."""
CAMERA_BLOCK = 4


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
        shape, spec = network.architecture, network.spec
        self._block = 1 if not batched else CAMERA_BLOCK if shape.cameras else BLOCK
        self._history = {
            name: np.zeros((size, shape.history, feature.size), np.float32)
            for name, feature in spec.observations.items()
            if name not in shape.cameras
        }
        self._chunks = np.zeros((size, shape.chunk, spec.action.size), np.float32)
        self._insights = np.zeros((size, shape.width if shape.cameras else 0), np.float32)
        self._steps = np.zeros(size, np.int64)
        self._random: dict[int, np.random.Generator] = {}
        period = control_period.get() if size == 1 else None
        self._overlap = Overlap(period, shape.execute) if period else None
        # Another package's head may choose its calls by what it sees, which a tape would miss.
        is_simple = shape.head in HEADS.built_in and not (shape.cameras or sample or period)
        self._tape = self._taped() if size == 1 and is_simple and not batched else None

    def __getstate__(self) -> dict[str, object]:
        """A copy has arrays of its own, which this tape would neither read nor write."""
        return vars(self) | {"_tape": None}

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._steps[worlds] = 0
        if self._sample:
            # The 1 keeps this stream apart from the one that draws the episode's start.
            self._random.update(
                (world, np.random.default_rng([seed, 1]))
                for world, seed in zip(worlds, seeds, strict=True)
            )

    def looks(self, worlds: Array) -> Array:
        """Which worlds' next decisions will read the cameras. The rest need no picture drawn."""
        if self._overlap:
            return np.array([self._overlap.is_due(step) for step in self._steps[worlds]], bool)
        return self._steps[worlds] % self._network.architecture.execute == 0

    def insights(self, worlds: Array) -> Array:
        """What the network made of its latest look through its cameras, if it has any."""
        return self._insights[worlds]

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        steps = self._steps[worlds]
        require_finite(observations, self._network.architecture.inputs)
        self._remember(worlds, observations, steps)
        position: Array | int
        if self._overlap:
            prepare = functools.partial(self._prediction, worlds, observations, np.array([0]))
            (self._chunks[:], self._insights[:]), position = self._overlap.at(steps[0], prepare)
        else:
            position = steps % self._network.architecture.execute
            due = (position == 0).nonzero()[0]
            for first in range(0, len(due), self._block):
                self._predict(worlds, observations, due[first : first + self._block])
        self._steps[worlds] = steps + 1
        action = self._network.spec.action
        actions = self._chunks[worlds, position].reshape(-1, *action.shape)
        if np.dtype(action.dtype).kind != "f":
            actions = actions.round()
        return Decision(actions.astype(action.dtype), "policy")

    def _remember(self, worlds: Array, observations: Arrays, steps: Array) -> None:
        """An episode's first observation stands in for those before it, as in training."""
        for name, history in self._history.items():
            latest = observations[name].reshape(len(worlds), 1, -1)
            if history.shape[1] > 1:
                earlier = np.where(steps[:, None, None], history.take(worlds, 0)[:, 1:], latest)
                latest = np.concatenate([earlier, latest], axis=1)
            history[worlds] = latest

    def _predict(self, worlds: Array, observations: Arrays, rows: Array) -> None:
        """New chunks for these `rows` of `worlds`."""
        if self._tape:
            self._tape.play()
            return
        due = worlds[rows]
        predict = self._prediction(worlds, observations, rows, self._chunks[due])
        self._chunks[due], self._insights[due] = predict()

    def _prediction(
        self, worlds: Array, observations: Arrays, rows: Array, before: Array | None
    ) -> Callable[[], Prediction]:
        """The work of predicting for these `rows`, on copies, so that any thread may do it."""
        network, due = self._network, worlds[rows]
        padding = np.minimum(np.arange(self._block), len(rows) - 1)
        seen = {name: past[due[padding]] for name, past in self._history.items()}
        for name in network.architecture.cameras:
            seen[name] = _as_trained(name, observations[name][rows[padding]], network)
        noise = None
        if self._sample:
            size = network.head.noise_size
            drawn = np.array([self._random[world].random(size, np.float32) for world in due])
            noise = torch.from_numpy(drawn[padding])
        steps, earlier = self._steps[due], self._chunks[due] if before is None else before

        def predict() -> Prediction:
            # More threads gain nothing here, and spin on cores that the simulator needs.
            with torch.inference_mode(), torch_threads(1):
                chunks, features = self._next_chunks(seen, noise, earlier, steps)
            return chunks.numpy(), features.numpy()[: len(due), : self._insights.shape[1]]

        return predict

    def _taped(self) -> Tape:
        """`_predict` for the only world, straight from its history into its chunk."""
        with torch.inference_mode(), Tape() as tape:
            chunks, _ = self._next_chunks(self._history, None, self._chunks, self._steps)
            torch.from_numpy(self._chunks).copy_(chunks)
        return tape

    def _next_chunks(
        self, seen: Arrays, noise: Tensor | None, before: Array, steps: Array
    ) -> tuple[Tensor, Tensor]:
        """The chunks, and the features that they came from."""
        tensors = {name: torch.from_numpy(values) for name, values in seen.items()}
        features = self._network.perceive(tensors)
        chunks = self._network.chunks(features, tensors, noise)[: len(steps)]
        if not self._network.architecture.blend:
            return chunks, features
        joined = self._network.joined(torch.from_numpy(before), chunks)
        return torch.where(torch.from_numpy(steps)[:, None, None] > 0, joined, chunks), features


def require_finite(observations: Arrays, inputs: Sequence[Input]) -> None:
    # A class would come out of NaN looking like any other action.
    for chosen in inputs:
        values = observations[chosen.name]
        if not np.isfinite(values.reshape(len(values), -1)[:, chosen.columns]).all():
            raise InputError(
                f"the observation '{chosen.name}' holds NaN or infinity, so the policy cannot "
                "act. Check the sensor or environment that it comes from."
            )


def _as_trained(name: str, pictures: Array, network: Network) -> Array:
    """Fractions in place of bytes would look black, and the policy would act on that."""
    trained = np.dtype(network.spec.observations[name].dtype)
    if (pictures.dtype.kind == "f") != (trained.kind == "f"):
        raise InputError(
            f"the picture '{name}' is {pictures.dtype}, but the policy learned from {trained}. "
            "Pass it as the camera gives it, with no scaling."
        )
    return pictures.astype(trained, copy=False)
