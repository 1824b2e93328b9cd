"""One fine-tuning from end to end: learn, judge along the way, choose, and measure the choice."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import torch

from imitate.core import seeds
from imitate.core.actor import Actor
from imitate.core.env import Env, Start
from imitate.core.episode import Episode
from imitate.core.progress import log
from imitate.core.spec import Arrays, Spec
from imitate.finetuning.budget import INTERRUPTED, Budget, Halt
from imitate.finetuning.groundwork import lay
from imitate.finetuning.guards import Guarded, GuardedArena
from imitate.finetuning.judge import Judge
from imitate.finetuning.learner import DivergedError, Groundwork, Learner
from imitate.finetuning.marks import Marks
from imitate.finetuning.methods import Method, choose_method
from imitate.finetuning.playoff import Candidate, play_off
from imitate.finetuning.point import Point
from imitate.finetuning.practice import practice_starts
from imitate.finetuning.rounds import rounds
from imitate.finetuning.standings import FINALISTS, Spent, Standings, restored
from imitate.learn.devices import own_noise, seed_noise
from imitate.policy.architecture import Architecture
from imitate.policy.correction import Correction

RELIABLE = "reliable"
JUDGING = 0.25
"""Steps of judging for each step of learning: a fifth of them all."""
FIRST_EPISODES = 64
FEWEST_ROUNDS = 10
"""Rounds shrink until --steps has room for so many."""
PLAY_OFF_EPISODES, FEWEST_PAIRS = 800, 16
LARGEST = 1e6
ASSESSMENT_SHARE, PLAY_OFF_SHARE, EVALUATION_SHARE = 0.1, 0.12, 0.12
"""Of the time: the most for one candidate, and the most that is kept back for each of these."""


@dataclass(frozen=True)
class Brief:
    env: Env
    spec: Spec
    base: Callable[[int], Actor]
    architecture: Architecture
    """Of the correction, but for its trunk, which is the method's choice."""
    episodes: Sequence[Episode]
    method: str | None
    learning_rate: float | None
    trials: int
    """The episodes of the final evaluation."""
    keep_going: bool
    seed: int
    device: torch.device

    @property
    def is_seeing(self) -> bool:
        return any(feature.kind == "image" for feature in self.spec.observations.values())


class Keeper(Protocol):
    """Keeps the work safe, and the user informed."""

    def resume(self, method: Method, expected: Arrays) -> Arrays | None: ...

    def is_due(self, best: Candidate | None) -> bool: ...

    def save(self, arrays: Arrays, best: Candidate | None) -> None: ...

    def show(self, curve: Sequence[Point]) -> None: ...

    def warn(self, message: str) -> None: ...


class Campaign:
    def __init__(self, brief: Brief, budget: Budget, keeper: Keeper) -> None:
        self._brief, self._budget, self._keeper = brief, budget, keeper
        self.judge = Judge(brief.env, brief.spec, brief.base, budget, brief.seed)
        self._env = Guarded(brief.env, budget.require)
        self._arena = GuardedArena(self._env, brief.spec, brief.base)
        self._learner: Learner | None = None
        self._practice_starts = 0
        self.standings = Standings()
        self.method: Method | None = None
        self.reason = ""
        """Why learning ended."""
        self.chosen: Candidate | None = None
        self.before = self.after = Marks()

    @property
    def spent(self) -> Spent:
        learning, judging = self._env, self.judge.env
        return Spent(
            self._budget.elapsed,
            learning.steps,
            judging.steps,
            self._practice_starts,
            self.judge.tuning_starts,
            learning.divergences + judging.divergences,
        )

    def run(self) -> None:
        """Afterwards `chosen` is what to hand back, where None is the starting policy."""
        try:
            self._learn(*self._set_up())
        except Halt as halt:
            self.reason = str(halt)
        except DivergedError as error:
            cure = "a lower --learning-rate may help" if self._learner else "check the task"
            self.reason, self._learner = f"diverged: {error}", None
            self._keeper.warn(f"learning {self.reason}; {cure}")
        self.chosen = self.standings.best
        with suppress(Halt):
            self._budget.require()
            self._choose()
            correction = self.chosen.correction if self.chosen else None
            self.before, self.after = self.judge.evaluate(correction, self._brief.trials)
        if self._budget.stop.is_set():
            self.reason, self.chosen = INTERRUPTED, self.standings.best
            self._save()

    def _set_up(self) -> tuple[Learner, Iterator[Start]]:
        brief, judge = self._brief, self.judge
        start = judge.assess(None, None, brief.env.size, self._assessment_seconds / 2)
        self.standings = Standings(start, [self._point(start)])
        room = (self._budget.steps or math.inf) / (FEWEST_ROUNDS * judge.first_length)
        episodes = int(max(2, min(room, brief.env.size if brief.is_seeing else 10**6)))
        self.method = choose_method(
            brief.method,
            brief.spec.action,
            dense=judge.env.has_dense_rewards,
            learning_rate=brief.learning_rate,
            episodes=episodes,
        )
        log.info(f"method     {self.method.name}: {self.method.reason}")
        first = seeds.starts(seeds.Purpose.PRACTICE, brief.seed)
        with own_noise(brief.device):
            seed_noise(brief.device, brief.seed)
            shape = self.method.shaped(brief.architecture)
            starts = islice(first, min(episodes, FIRST_EPISODES))
            groundwork = lay(self._arena, shape, brief.episodes, starts)
            learner = self.method.learner(groundwork, brief.seed, brief.device)
        if saved := self._keeper.resume(self.method, _arrays(learner)):
            self._resume(saved, learner, groundwork)
        self._learner = learner
        self._save()
        self._keeper.show(self.standings.curve)
        practice = islice(practice_starts(groundwork, brief.seed), self._practice_starts, None)
        return learner, self._counted(practice)

    def _resume(self, saved: Arrays, learner: Learner, groundwork: Groundwork) -> None:
        """The set-up has just repeated the very episodes of before, so they do not count again."""
        with torch.no_grad():
            for name, live in learner.state().items():
                live.copy_(torch.tensor(saved[name]))
        self.standings, spent = restored(saved, groundwork.correction)
        self._budget.resume(spent.seconds, self._reserve)
        self._env.steps, self.judge.env.steps = spent.env_steps, spent.judging_steps
        self._practice_starts, self.judge.tuning_starts = spent.practice_starts, spent.tuning_starts
        self._env.divergences, self.judge.env.divergences = spent.divergences, 0
        log.info(f"resuming   after {spent.env_steps:,} steps and {spent.seconds:.0f} s")

    def _learn(self, learner: Learner, starts: Iterator[Start]) -> None:
        budget, env = self._budget, self._env
        self._require_room(0, 0)
        began, steps, first_steps = budget.elapsed, env.steps, env.steps
        first_judged = self.judge.env.steps
        played = rounds(self._arena, learner, starts, lambda: budget.done(env.steps, self._reserve))
        learning, earlier = None, math.inf
        try:
            with closing(played):
                for latest in played:
                    learning, seconds = latest.learning, budget.elapsed - began
                    judged = self.judge.env.steps - first_judged + self._batch_steps
                    if judged <= JUDGING * (env.steps - first_steps):
                        self._assess(latest.candidate, budget.left - self._reserve)
                    if self._keeper.is_due(self.standings.best):
                        learning.result()
                        self._save()
                    # The next round must be played and then learned from. One slow round, such
                    # as a critic's warm-up, says little of the next.
                    self._require_room(env.steps - steps, 2 * min(seconds, earlier))
                    began, steps, earlier = budget.elapsed, env.steps, seconds
        except Halt:
            if learning:
                learning.result()
            raise

    def _require_room(self, steps: int, seconds: float) -> None:
        if self.standings.has_reliable and not self._brief.keep_going:
            raise Halt(RELIABLE)
        self._budget.require(self._env.steps + steps, seconds + self._reserve)

    def _assess(self, correction: Correction, seconds: float) -> Candidate:
        _require_sound(correction)
        seconds = min(seconds, self._assessment_seconds)
        marks = self.judge.assess(correction, self.standings.to_beat, 2 * self.judge.batch, seconds)
        candidate = Candidate(correction, marks, self._env.steps)
        self.standings.enter(candidate)
        self.standings.curve.append(self._point(marks))
        self._keeper.show(self.standings.curve)
        return candidate

    def _choose(self) -> None:
        latest, reserve = [], self._evaluation_seconds
        if self._learner and self._practice_starts and self.reason != RELIABLE:
            with suppress(DivergedError):
                seconds = (self._budget.left - reserve) / 4
                latest = [self._assess(self._learner.candidate(), seconds)]
                self.chosen = self.standings.best
        # The latest is often the best, however it fared in a few episodes.
        leaders = self.standings.leaders
        latest = [own for own in latest if self.standings.is_contender(own)]
        finalists = list(dict.fromkeys([*leaders[:1], *latest, *leaders]))[:FINALISTS]
        if finalists and self.judge.affordable(self._budget.left - reserve) >= 2 * FEWEST_PAIRS:
            most = 2 * self._brief.trials
            self.chosen = play_off(self.judge, finalists, self._budget, reserve, most)

    def _save(self) -> None:
        if self._learner:
            arrays = _arrays(self._learner) | self.standings.arrays(self.spent)
            self._keeper.save(arrays, self.standings.best)

    def _counted(self, starts: Iterator[Start]) -> Iterator[Start]:
        for start in starts:
            self._practice_starts += 1
            yield start

    def _point(self, marks: Marks) -> Point:
        success = marks.rate if self.judge.measure == "success" else None
        return Point(self._budget.elapsed, self._env.steps, len(marks), marks.merit, success)

    @property
    def _batch_steps(self) -> float:
        return self.judge.batch * self.judge.length

    @property
    def _assessment_seconds(self) -> float:
        return ASSESSMENT_SHARE * self._budget.seconds

    @property
    def _evaluation_seconds(self) -> float:
        needed = 2 * self._brief.trials * self.judge.episode_seconds
        return min(needed, EVALUATION_SHARE * self._budget.seconds)

    @property
    def _reserve(self) -> float:
        """The seconds that learning must leave."""
        needed = PLAY_OFF_EPISODES * self.judge.episode_seconds
        return self._evaluation_seconds + min(needed, PLAY_OFF_SHARE * self._budget.seconds)


def _arrays(learner: Learner) -> Arrays:
    state = learner.state().items()
    return {name: live.detach().cpu().contiguous().numpy() for name, live in state}


def _require_sound(correction: Correction) -> None:
    """Weights that are merely huge give actions that are NaN."""
    if not all((weights.abs() < LARGEST).all() for weights in correction.parameters()):
        raise DivergedError("the correction's weights are huge or NaN")
