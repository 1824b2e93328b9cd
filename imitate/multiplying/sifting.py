"""Attempting starts until enough have succeeded."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from imitate.core.actor import DISCARDED, Actor
from imitate.core.env import Env, Start
from imitate.core.errors import InputError
from imitate.core.rollout import Step, rollout

FAIR_TRIAL, LEAST_SHARE = 60, 0.05
"""After so many attempts, so small a share of successes is hopeless."""


@dataclass
class Sieve:
    """Counts attempts, and marks those that fail as not to be kept."""

    earlier: int = 0
    """Successes of earlier runs. Their failed starts come round again, and must not count alone."""
    attempts: int = 0
    successes: int = 0
    _unsolved: set[int] = field(default_factory=set)
    """The seeds of running episodes that have had something to do."""

    def steps(self, env: Env, actor: Actor, starts: Iterator[Start], wanted: int) -> Iterator[Step]:
        # No more are begun than are still wanted, so that no success is cut off or left over.
        while self.successes < wanted:
            for step in rollout(env, actor, islice(starts, wanted - self.successes)):
                yield self._judged(step)
                self._require_hope()

    def _judged(self, step: Step) -> Step:
        success = step.outcome.success
        assert success is not None
        self._unsolved.update(step.seeds[~success].tolist())
        reasons = list(step.decision.stop_reasons or [None] * len(success))
        for row in np.flatnonzero(step.ended):
            # A start that was solved already shows nothing, and would hide a useless source.
            if not success[row] or step.seeds[row] not in self._unsolved:
                reasons[row] = DISCARDED
            self._unsolved.discard(step.seeds[row])
            self.attempts += 1
            self.successes += reasons[row] != DISCARDED
        return replace(step, decision=replace(step.decision, stop_reasons=reasons))

    def _require_hope(self) -> None:
        if (
            self.attempts >= FAIR_TRIAL
            and self.earlier + self.successes < LEAST_SHARE * self.attempts
        ):
            raise InputError(
                f"only {self.successes:,} of {self.attempts:,} attempts succeeded, so the source "
                "does not carry over to this task's starts. Check that it does this task, by "
                "picking, placing, inserting or pulling; or try --noise 0, or other demonstrations."
            )
