"""One fine-tuning from end to end: learn, judge along the way, choose, and measure the choice."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice

import torch

from imitate.core import seeds
from imitate.core.env import Start
from imitate.core.progress import log
from imitate.core.spec import Arrays
from imitate.finetuning.brief import Brief, Keeper
from imitate.finetuning.budget import INTERRUPTED, RELIABLE, Budget, Halt
from imitate.finetuning.gentleness import gentle
from imitate.finetuning.groundwork import lay
from imitate.finetuning.guards import Guarded, GuardedArena
from imitate.finetuning.judging.contest import Contest
from imitate.finetuning.judging.judge import Judge
from imitate.finetuning.judging.marks import Marks
from imitate.finetuning.judging.playoff import Candidate
from imitate.finetuning.judging.standings import Spent, restored
from imitate.finetuning.learner import DivergedError, Groundwork, Learner
from imitate.finetuning.methods import Method, choose_method
from imitate.finetuning.practice import practice_starts
from imitate.finetuning.rounds import rounds
from imitate.learn.devices import own_noise, seed_noise

JUDGING = 0.25
"""Steps of judging for each step of learning: a fifth of them all."""
FIRST_EPISODES = 64
FEWEST_ROUNDS = 10
"""Rounds shrink until --steps has room for so many."""


class Campaign:
    def __init__(self, brief: Brief, budget: Budget, keeper: Keeper) -> None:
        self._brief, self._budget, self._keeper = brief, budget, keeper
        self.judge = Judge(brief.env, brief.spec, brief.base, budget, brief.seed)
        self.contest = Contest(self.judge, budget, brief.trials, keeper.show)
        self._env = Guarded(brief.env, budget.require)
        self._arena = GuardedArena(gentle(self._env, brief.episodes), brief.spec, brief.base)
        self._learner: Learner | None = None
        self._practice_starts = 0
        self.method: Method | None = None
        self.reason = ""
        """Why learning ended."""
        self.chosen: Candidate | None = None
        """What to hand back, where None is the starting policy."""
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
        try:
            self._learn(*self._set_up())
        except Halt as halt:
            self.reason = str(halt)
        except DivergedError as error:
            cure = "a lower --learning-rate may help" if self._learner else "check the task"
            self.reason, self._learner = f"diverged: {error}", None
            self._keeper.warn(f"learning {self.reason}; {cure}")
        with suppress(Halt):
            self._conclude()
        if self._budget.stop.is_set():
            self.reason, self.chosen = INTERRUPTED, self.contest.standings.best
            self.before = self.after = Marks()
            self._save()

    def _set_up(self) -> tuple[Learner, Iterator[Start]]:
        brief = self._brief
        self.contest.open()
        episodes = self._most_episodes()
        self.method = choose_method(
            brief.method,
            brief.spec.action,
            dense=self.judge.env.has_dense_rewards,
            learning_rate=brief.learning_rate,
            episodes=episodes,
        )
        log.info(f"method     {self.method.name}: {self.method.reason}")
        first = seeds.starts(seeds.Purpose.PRACTICE, brief.seed)
        with own_noise(brief.device):
            seed_noise(brief.device, brief.seed)
            shape = self.method.shaped(brief.architecture)
            starts = islice(first, min(episodes, FIRST_EPISODES))
            groundwork = lay(self._arena, shape, brief.episodes, starts, brief.extremes)
            learner = self.method.learner(groundwork, brief.seed, brief.device)
        if saved := self._keeper.resume(self.method, _arrays(learner)):
            self._resume(saved, learner, groundwork)
        self._learner = learner
        self._save()
        self._keeper.show(self.contest.standings.curve)
        practice = islice(practice_starts(groundwork, brief.seed), self._practice_starts, None)
        return learner, self._counted(practice)

    def _most_episodes(self) -> int:
        """In a round."""
        room = (self._budget.steps or math.inf) / (FEWEST_ROUNDS * self.judge.first_length)
        return int(max(2, min(room, self._env.size if self._arena.has_cameras else 10**6)))

    def _resume(self, saved: Arrays, learner: Learner, groundwork: Groundwork) -> None:
        """The set-up has just repeated the very episodes of before, so they do not count again."""
        with torch.no_grad():
            for name, live in learner.state().items():
                live.copy_(torch.tensor(saved[name]))
        self.contest.standings, spent = restored(saved, groundwork.correction)
        self._budget.resume(spent.seconds, self.contest.reserve)
        self._env.steps, self.judge.env.steps = spent.env_steps, spent.judging_steps
        self._practice_starts, self.judge.tuning_starts = spent.practice_starts, spent.tuning_starts
        self._env.divergences, self.judge.env.divergences = spent.divergences, 0
        log.info(f"resuming   after {spent.env_steps:,} steps and {spent.seconds:.0f} s")

    def _learn(self, learner: Learner, starts: Iterator[Start]) -> None:
        """Until something raises Halt or DivergedError."""
        budget, env, judge = self._budget, self._env, self.judge
        self._require_room(0, 0)
        first_steps, first_judged = env.steps, judge.env.steps
        began, steps, earlier = budget.elapsed, env.steps, math.inf
        with closing(rounds(self._arena, learner, starts, self._brief.device)) as played:
            for latest in played:
                seconds = budget.elapsed - began
                judged = judge.env.steps - first_judged + judge.batch * judge.length
                if judged <= JUDGING * (env.steps - first_steps):
                    self.contest.enter(latest.candidate, env.steps)
                if self._keeper.is_due(self.contest.standings.best):
                    latest.learning.result()
                    self._save()
                # The next round must be played and then learned from. One slow round, such as a
                # critic's warm-up, says little of the next.
                self._require_room(env.steps - steps, 2 * min(seconds, earlier))
                began, steps, earlier = budget.elapsed, env.steps, seconds

    def _require_room(self, steps: int, seconds: float) -> None:
        if self.contest.standings.has_reliable and not self._brief.keep_going:
            raise Halt(RELIABLE)
        self._budget.require(self._env.steps + steps, seconds + self.contest.reserve)

    def _conclude(self) -> None:
        """At whatever point it is halted, `chosen` is the best that is known by then."""
        contest, last = self.contest, None
        self.chosen = contest.standings.best
        self._budget.require()
        if self._learner and self._practice_starts and self.reason != RELIABLE:
            with suppress(DivergedError):
                last = contest.enter_last(self._learner.candidate(), self._env.steps)
                self.chosen = contest.standings.best
        self.chosen = contest.decide(last)
        correction = self.chosen.correction if self.chosen else None
        self.before, self.after = self.judge.evaluate(correction, self._brief.trials)

    def _save(self) -> None:
        if self._learner:
            standings = self.contest.standings
            self._keeper.save(_arrays(self._learner) | standings.arrays(self.spent), standings.best)

    def _counted(self, starts: Iterator[Start]) -> Iterator[Start]:
        for start in starts:
            self._practice_starts += 1
            yield start


def _arrays(learner: Learner) -> Arrays:
    state = learner.state().items()
    return {name: live.detach().cpu().contiguous().numpy() for name, live in state}
