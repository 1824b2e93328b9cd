"""How long and how hard to optimise."""

from dataclasses import dataclass

WARM_UP = 0.05


@dataclass(frozen=True)
class Recipe:
    """The fields are documented in `TrainSettings`. At least one of the first two is set."""

    updates: int | None
    minutes: float | None
    batch_size: int
    learning_rate: float
    weight_decay: float
    sparsity: float = 0.0
    held_out: float = 0.0
    seed: int = 0
    averaging: float = 0.0
    clipping: float = 0.0
    eager: bool = False
    cooldown: int = 0

    def fraction_done(self, updates: int, seconds: float) -> float:
        by_updates = updates / self.updates if self.updates else 0
        return min(1, max(by_updates, seconds / 60 / self.minutes if self.minutes else 0))

    def rate(self, done: float, updates: int) -> float:
        """It rises to its peak, holds until the `cooldown`, and falls to 0, in straight lines."""
        falling = 1 - WARM_UP
        if self.cooldown and updates:
            falling = min(falling, self.cooldown * done / updates or falling)
        return self.learning_rate * min(done / WARM_UP + 0.01, 1, (1 - done) / falling)
