"""Runs a policy with the corrections that fine-tuning learned for it, as an Actor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from imitate.core.actor import Actor, Decision
from imitate.core.spec import Array, Arrays, Spec
from imitate.policy.chunk_actor import BLOCK, require_finite, torch_threads
from imitate.policy.condition import CONDITION, tasks_of
from imitate.policy.correction import Correction
from imitate.policy.policy import ActorMaker
from imitate.policy.tape import Tape

FORWARDED = ("looks", "horizon", "insights")


@dataclass(frozen=True)
class Layer:
    correction: Correction
    task: str | None = None
    """In a policy of several tasks, the only one in which it changes anything."""

    def column(self, spec: Spec) -> int | None:
        """Where that task is in the policy's `CONDITION`."""
        return None if self.task is None else tasks_of(spec).index(self.task)


@dataclass(frozen=True)
class Corrected:
    """An `ActorMaker`. Each layer adjusts the actions of `base` as those before it left them."""

    spec: Spec
    base: ActorMaker
    layers: tuple[Layer, ...]

    def __call__(self, size: int, *, sample: bool, batched: bool) -> Actor:
        actor = self.base(size, sample=sample, batched=batched)
        for layer in self.layers:
            actor = CorrectedActor(
                actor, layer.correction, layer.column(self.spec), BLOCK if batched else 1
            )
        return actor


class CorrectedActor:
    """`base`, corrected `block` worlds at a time: all, or those told the task in this `column`."""

    def __init__(
        self, base: Actor, correction: Correction, column: int | None = None, block: int = BLOCK
    ) -> None:
        self._base, self._correction, self._column, self._block = base, correction, column, block
        features = correction.spec.observations
        self._vectors = {
            chosen.name: np.zeros((block, features[chosen.name].size), np.float32)
            for chosen in correction.architecture.inputs
        }
        self._proposals = np.zeros((block, correction.spec.action.size), np.float32)
        self._insights = np.zeros((block, correction.insights), np.float32)
        self._tape: Tape | None = None
        if block == 1:
            with torch.inference_mode(), Tape() as self._tape:
                taped = self._compute()
            self._taped = taped.numpy()

    def __getstate__(self) -> dict[str, object]:
        """A copy has arrays of its own, which this tape would neither read nor write."""
        return vars(self) | {"_tape": None}

    def __getattr__(self, name: str) -> Any:
        if name not in FORWARDED:
            raise AttributeError(name)
        return getattr(self._base, name)

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._base.reset(worlds, seeds)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        require_finite(observations, self._correction.architecture.inputs)
        proposed = self._base.decide(worlds, observations)
        given = [(slot, observations[name]) for name, slot in self._vectors.items()]
        given.append((self._proposals, proposed.actions))
        if self._correction.insights:
            given.append((self._insights, self.insights(worlds)))
        actions = proposed.actions.reshape(len(worlds), -1).copy()
        for rows in self._blocks(len(worlds), observations):
            for slot, values in given:
                slot[: len(rows)] = values[rows].reshape(len(rows), -1)
            own = self._actions()[: len(rows)]
            actions[rows] = own if actions.dtype.kind == "f" else own.round()
        return replace(proposed, actions=actions.reshape(proposed.actions.shape))

    def _blocks(self, worlds: int, observations: Arrays) -> list[Array]:
        rows = np.arange(worlds)
        if self._column is not None:
            rows = rows[observations[CONDITION][:, self._column] > 0]
        return [rows[first : first + self._block] for first in range(0, len(rows), self._block)]

    def _actions(self) -> Array:
        if self._tape:
            self._tape.play()
            return self._taped
        with torch.inference_mode(), torch_threads(1):
            return self._compute().numpy()

    def _compute(self) -> Tensor:
        vectors = {name: torch.from_numpy(values) for name, values in self._vectors.items()}
        proposals, insights = map(torch.from_numpy, (self._proposals, self._insights))
        return corrected(self._correction, vectors, proposals, insights)


def corrected(
    correction: Correction, vectors: dict[str, Tensor], proposals: Tensor, insights: Tensor
) -> Tensor:
    """The actions to take in place of `proposals`."""
    return correction.actions(correction(correction.seen(vectors, proposals, insights)), proposals)
