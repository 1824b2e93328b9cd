"""How a fine-tuning has gone so far: its curve, and its best checkpoints."""

import copy
from dataclasses import dataclass, field

import numpy as np
import torch

from imitate.core import schema
from imitate.core.spec import Arrays
from imitate.finetuning.judging.judge import is_reliable
from imitate.finetuning.judging.marks import Marks, doubt
from imitate.finetuning.judging.playoff import DECISIVE, ENOUGH, Candidate
from imitate.finetuning.judging.point import Point
from imitate.policy.corrected_file import with_prefix
from imitate.policy.correction import Correction

FINALISTS = 3
RECORD = "/record"


@dataclass(frozen=True)
class Spent:
    seconds: float = 0.0
    env_steps: int = 0
    judging_steps: int = 0
    practice_starts: int = 0
    tuning_starts: int = 0
    divergences: int = 0


@dataclass(frozen=True)
class _Record:
    spent: Spent
    start: Marks
    curve: list[Point]
    leaders: list[tuple[Marks, int]]


@dataclass
class Standings:
    start: Marks = field(default_factory=Marks)
    """Of the starting policy."""
    curve: list[Point] = field(default_factory=list)
    leaders: list[Candidate] = field(default_factory=list)
    """The best first."""

    @property
    def to_beat(self) -> Marks:
        return max([self.start, *(own.marks for own in self.leaders)], key=lambda own: own.rank)

    @property
    def best(self) -> Candidate | None:
        """What to keep if there is no play-off: nothing, unless it is clearly ahead."""
        return next((own for own in self.leaders if doubt(own.marks, self.start) < ENOUGH), None)

    @property
    def has_reliable(self) -> bool:
        return any(map(is_reliable, [self.start, *(own.marks for own in self.leaders)]))

    def is_contender(self, candidate: Candidate) -> bool:
        return doubt(self.start, candidate.marks) >= DECISIVE

    def enter(self, candidate: Candidate) -> None:
        if self.is_contender(candidate):
            ranked = sorted([candidate, *self.leaders], key=lambda c: c.marks.rank, reverse=True)
            self.leaders = ranked[:FINALISTS]

    def finalists(self, last: Candidate | None) -> list[Candidate]:
        """The last checkpoint is often the best, however it fared in a few episodes."""
        latest = [last] if last and self.is_contender(last) else []
        return list(dict.fromkeys([*self.leaders[:1], *latest, *self.leaders]))[:FINALISTS]

    def arrays(self, spent: Spent) -> Arrays:
        """For a checkpoint."""
        leaders = [(own.marks, own.env_steps) for own in self.leaders]
        text = schema.to_json(_Record(spent, self.start, self.curve, leaders))
        return {RECORD: np.frombuffer(text.encode(), np.uint8)} | {
            f"/{place}.{name}": tensor.contiguous().numpy()
            for place, own in enumerate(self.leaders)
            for name, tensor in own.correction.state_dict().items()
        }


def restored(arrays: Arrays, blank: Correction) -> tuple[Standings, Spent]:
    record = schema.parse_json(_Record, arrays[RECORD].tobytes(), "the checkpoint")
    leaders = [Candidate(copy.deepcopy(blank), *own) for own in record.leaders]
    for place, leader in enumerate(leaders):
        weights = with_prefix(arrays, f"/{place}.")
        leader.correction.load_state_dict({name: torch.tensor(v) for name, v in weights.items()})
    return Standings(record.start, record.curve, leaders), record.spent
