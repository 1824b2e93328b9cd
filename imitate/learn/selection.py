"""Chooses among a run's weights by how they act, which the loss does not tell."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor, nn

from imitate.learn.trainer import Trainer

TRIALS = 10


@dataclass(frozen=True)
class Trial:
    updates: int
    value: float
    """The higher the better."""


class Judge(Protocol):
    def require_fit(self, module: nn.Module) -> None:
        """Refuse now, before any training, a module that could not be judged."""

    def value(self, module: nn.Module) -> float | None:
        """None if it was interrupted."""


class Selection:
    """Tries the weights after each tenth of the run. Of equally good ones it keeps the latest."""

    def __init__(self, trainer: Trainer, judge: Judge) -> None:
        judge.require_fit(trainer.module)
        self._trainer, self._judge = trainer, judge
        self._weights = trainer.module.state_dict()
        self._kept = {name: live.to("cpu", copy=True) for name, live in self._weights.items()}
        self._tenths = torch.zeros((), dtype=torch.int64)
        self._best = torch.tensor([0, -torch.inf], dtype=torch.float64)

    @property
    def is_due(self) -> bool:
        return int(TRIALS * self._trainer.done) > int(self._tenths)

    @property
    def best(self) -> Trial:
        return Trial(int(self._best[0]), float(self._best[1]))

    def state(self) -> dict[str, Tensor]:
        kept = {f"best.{name}": tensor for name, tensor in self._kept.items()}
        return {"tenths": self._tenths, "best": self._best} | kept

    def try_out(self) -> Trial | None:
        trainer = self._trainer
        with trainer.paused(), trainer.evaluating():
            value = self._judge.value(trainer.module)
            if value is None:
                return None
            if value >= self.best.value:
                self._best[0], self._best[1] = trainer.updates, value
                for name, kept in self._kept.items():
                    kept.copy_(self._weights[name])
        self._tenths.fill_(int(TRIALS * trainer.done))
        return Trial(trainer.updates, value)

    def apply(self) -> None:
        """Give the module the best weights."""
        self._trainer.module.load_state_dict(self._kept)
