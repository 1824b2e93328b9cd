"""The last word on what is handed back: the best checkpoints against the starting policy."""

from collections.abc import Sequence
from dataclasses import dataclass

from imitate.finetuning.budget import Budget
from imitate.finetuning.judging.judge import BEHIND, Judge
from imitate.finetuning.judging.marks import Marks, doubt
from imitate.policy.correction import Correction

DECISIVE, ENOUGH = 0.005, 0.05
"""The doubt that ends it early, and that which will do at the end. Looking often at so strict a
level adds little to the chance of a false win (Haybittle, 1971)."""
HEATS = 3
"""Batches after which only the leader plays on."""
FEWEST = 48
"""Episodes for each. If time is too short for that, there are fewer contestants."""


@dataclass(frozen=True, eq=False)
class Candidate:
    correction: Correction
    marks: Marks
    env_steps: int


def play_off(
    judge: Judge, finalists: Sequence[Candidate], budget: Budget, reserve: float, most: int
) -> Candidate | None:
    """The best of `finalists`, who come best first, if it really beats the starting policy.

    All play the same new starts, `most` at most, until there are only `reserve` seconds left.
    """
    places = min(len(finalists), max(1, judge.affordable(budget.left - reserve) / FEWEST - 1))
    marks = {candidate: Marks() for candidate in finalists[: int(places)]}
    start, batch, played, has_winner = Marks(), 2 * judge.batch, 0, False

    def leader() -> Candidate:
        return max(marks, key=lambda candidate: (candidate.marks + marks[candidate]).rank)

    while marks and not (has_winner and len(marks) == 1):
        room = judge.affordable(budget.left - reserve) / (len(marks) + (not has_winner))
        if (count := int(min(batch, most - played, room))) < 1:
            break
        starts, played = judge.fresh_starts(count), played + count
        marks = {own: marks[own] + judge.play(own.correction, starts) for own in marks}
        if not has_winner:
            start += judge.play(None, starts)
            doubts = {own: doubt(marks[own], start, paired=True) for own in marks}
            has_winner = min(doubts.values()) < DECISIVE
            # Those that are not even ahead, after so long, will not win.
            bar = DECISIVE if has_winner else 0.5 if played >= HEATS * batch else 2
            marks = {own: marks[own] for own in marks if doubts[own] < bar}
        if marks:
            first = leader()
            marks = {
                own: theirs
                for own, theirs in marks.items()
                if own is first
                or (played < HEATS * batch and doubt(marks[first], theirs, paired=True) >= BEHIND)
            }
    if not (marks and played):
        return None
    first = leader()
    return first if has_winner or doubt(marks[first], start, paired=True) < ENOUGH else None
