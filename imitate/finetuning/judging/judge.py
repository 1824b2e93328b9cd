"""Judging corrections on seeds that nothing learns from, with no more episodes than it takes."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import islice

from imitate.core import seeds
from imitate.core.actor import Actor
from imitate.core.env import Env, Start
from imitate.core.evaluation import tally
from imitate.core.rollout import rollout
from imitate.core.spec import Spec
from imitate.envs.cameras import rig_for
from imitate.envs.overtime import with_time_for
from imitate.finetuning.budget import OUT_OF_TIME, Budget, Halt
from imitate.finetuning.guards import Guarded
from imitate.finetuning.judging.marks import Marks, doubt, marks_of
from imitate.policy.corrected import CorrectedActor
from imitate.policy.correction import Correction

RELIABLE_EPISODES, RELIABLE_FAILURES = 600, 1
BEHIND = 0.1
"""With less doubt than this that another is better, a candidate is given up."""
CAUTION = 1.25
"""Episodes may take so much longer than the last did."""


def is_reliable(marks: Marks) -> bool:
    return len(marks) >= RELIABLE_EPISODES and marks.failures <= RELIABLE_FAILURES


class Judge:
    """Runs corrections just as a policy file would. None stands for the starting policy."""

    def __init__(
        self, env: Env, spec: Spec, base: Callable[[int], Actor], budget: Budget, seed: int
    ) -> None:
        self.env = Guarded(env, lambda _: budget.require())
        self._rig, self._base, self._budget, self._seed = rig_for(env, spec), base, budget, seed
        self.batch = max(1, env.size // 4)
        """The fewest episodes that are worth playing at once."""
        self.tuning_starts = 0
        """Those that have been used."""
        self.measure = "return"
        """What the task is best measured by: success, score or return."""
        self.length = 1.0
        """Of the latest episodes, in steps."""
        self.first_length = 0.0
        """Of the very first, which are the same however fast the machine is."""
        self._pace, self._best_pace = 0.0, math.inf

    @property
    def episode_seconds(self) -> float:
        """When nothing else is running, as after learning."""
        return CAUTION * self._best_pace * self.length

    def affordable(self, seconds: float) -> float:
        """The episodes that so much time allows."""
        return seconds / (CAUTION * self._pace * self.length) if self._pace else math.inf

    def fresh_starts(self, count: int) -> list[Start]:
        first, self.tuning_starts = self.tuning_starts, self.tuning_starts + count
        return list(islice(seeds.starts(seeds.Purpose.TUNING, self._seed), first, first + count))

    def play(self, correction: Correction | None, starts: Sequence[Start]) -> Marks:
        began, actor = time.perf_counter(), self._base(self.env.size)
        actor = self._rig.showing(CorrectedActor(actor, correction) if correction else actor)
        counted = tally(rollout(with_time_for(actor, self.env), actor, starts), len(starts))
        self._pace = (time.perf_counter() - began) / int(counted.steps.sum())
        self._best_pace, self.length = min(self._best_pace, self._pace), float(counted.steps.mean())
        self.first_length = self.first_length or self.length
        if counted.successes is not None:
            self.measure = "success"
        elif counted.scores is not None:
            self.measure = "score"
        return marks_of(counted)

    def assess(
        self, correction: Correction | None, best: Marks | None, usual: int, seconds: float
    ) -> Marks:
        """On `usual` fresh starts: fewer if it falls behind `best`, and more while it may be
        reliable. It stops short rather than take more than so many seconds."""
        until, marks = self._budget.elapsed + seconds, Marks()
        while True:
            if marks and marks.failures <= RELIABLE_FAILURES:
                count = min(max(self.batch, len(marks) // 2), RELIABLE_EPISODES - len(marks))
            elif marks and best and doubt(best, marks) < BEHIND:
                return marks
            else:
                count = min(max(self.batch, len(marks)), usual - len(marks))
            if count < 1 or (marks and count > self.affordable(until - self._budget.elapsed)):
                return marks
            marks += self.play(correction, self.fresh_starts(min(count, self.env.size)))

    def evaluate(self, correction: Correction | None, episodes: int) -> tuple[Marks, Marks]:
        """Before and after, on the first starts of `imitate eval`: as many as time allows."""
        starts = islice(seeds.starts(seeds.Purpose.EVALUATION, self._seed), episodes)
        before = after = Marks()
        try:
            while True:
                room = self.affordable(self._budget.left) / (2 if correction else 1)
                # Half, so that a poor estimate of the pace cannot cost the whole evaluation.
                room = room if before else max(1, room / 2)
                if not (some := list(islice(starts, int(max(0, min(room, self.env.size)))))):
                    break
                plain = self.play(None, some)
                after += self.play(correction, some) if correction else plain
                before += plain
        except Halt as halt:
            if str(halt) != OUT_OF_TIME:
                raise
        return before, after
