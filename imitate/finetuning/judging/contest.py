"""The checkpoints against the starting policy, from the first look to the final figures."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from imitate.finetuning.budget import Budget
from imitate.finetuning.judging.judge import Judge
from imitate.finetuning.judging.marks import Marks
from imitate.finetuning.judging.playoff import Candidate, play_off
from imitate.finetuning.judging.point import Point
from imitate.finetuning.judging.standings import Standings
from imitate.finetuning.learner import DivergedError
from imitate.policy.correction import Correction

ASSESSMENT_SHARE, PLAY_OFF_SHARE, EVALUATION_SHARE = 0.1, 0.12, 0.12
"""Of the time: the most for one candidate, and the most that is kept back for each of these."""
PLAY_OFF_EPISODES, FEWEST_PAIRS = 800, 16
LARGEST_WEIGHT = 1e6
"""Weights that are merely huge give actions that are NaN."""


class Contest:
    """Decides who is judged, and for how long. `show` is given the curve as it grows."""

    def __init__(
        self, judge: Judge, budget: Budget, trials: int, show: Callable[[Sequence[Point]], None]
    ) -> None:
        self._judge, self._budget, self._trials, self._show = judge, budget, trials, show
        self.standings = Standings()

    @property
    def reserve(self) -> float:
        """The seconds that learning must leave, for the play-off and the final evaluation."""
        needed = PLAY_OFF_EPISODES * self._judge.episode_seconds
        return self._evaluation_seconds + min(needed, PLAY_OFF_SHARE * self._budget.seconds)

    def open(self) -> None:
        """Take the measure of the starting policy."""
        start = self._judge.assess(None, None, self._judge.env.size, self._assessment_seconds / 2)
        self.standings = Standings(start)
        self._plot(start, 0)

    def enter(self, correction: Correction, env_steps: int) -> None:
        """Judge a checkpoint while learning goes on."""
        self._assess(correction, env_steps, self._budget.left - self.reserve)

    def enter_last(self, correction: Correction, env_steps: int) -> Candidate:
        seconds = (self._budget.left - self._evaluation_seconds) / 4
        return self._assess(correction, env_steps, seconds)

    def decide(self, last: Candidate | None) -> Candidate | None:
        """What to hand back, where None is the starting policy."""
        finalists, reserve = self.standings.finalists(last), self._evaluation_seconds
        if finalists and self._judge.affordable(self._budget.left - reserve) >= 2 * FEWEST_PAIRS:
            return play_off(self._judge, finalists, self._budget, reserve, 2 * self._trials)
        return self.standings.best

    def _assess(self, correction: Correction, env_steps: int, seconds: float) -> Candidate:
        if not all((own.abs() < LARGEST_WEIGHT).all() for own in correction.parameters()):
            raise DivergedError("the correction's weights are huge or NaN")
        judge, seconds = self._judge, min(seconds, self._assessment_seconds)
        marks = judge.assess(correction, self.standings.to_beat, 2 * judge.batch, seconds)
        self.standings.enter(candidate := Candidate(correction, marks, env_steps))
        self._plot(marks, env_steps)
        self._show(self.standings.curve)
        return candidate

    def _plot(self, marks: Marks, env_steps: int) -> None:
        curve, success = self.standings.curve, None
        # A Gymnasium environment may say nothing of success until the first one.
        if self._judge.measure == "success" or (curve and curve[-1].success is not None):
            curve[:] = [replace(point, success=point.success or 0.0) for point in curve]
            success = marks.rate
        curve.append(Point(self._budget.elapsed, env_steps, len(marks), marks.merit, success))

    @property
    def _assessment_seconds(self) -> float:
        return ASSESSMENT_SHARE * self._budget.seconds

    @property
    def _evaluation_seconds(self) -> float:
        needed = 2 * self._trials * self._judge.episode_seconds
        return min(needed, EVALUATION_SHARE * self._budget.seconds)
