"""Attempting starts until enough have succeeded."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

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

    def steps(self, env: Env, actor: Actor, starts: Iterator[Start], wanted: int) -> Iterator[Step]:
        # No more are begun than are still wanted, so that no success is cut off or left over.
        while self.successes < wanted:
            for step in rollout(env, actor, islice(starts, wanted - self.successes)):
                yield self._judged(step)
                self._require_hope()

    def _judged(self, step: Step) -> Step:
        assert step.outcome.success is not None
        self.attempts += int(step.ended.sum())
        self.successes += int((step.ended & step.outcome.success).sum())
        reasons = [DISCARDED if failed else None for failed in step.ended & ~step.outcome.success]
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
