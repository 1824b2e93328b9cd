"""The choice of what to hand back, among policies whose true success rates are known."""

import math
import threading
import time

import numpy as np
import pytest
from scipy import stats

from imitate.core.env import Start
from imitate.core.spec import Feature
from imitate.finetuning.budget import Budget
from imitate.finetuning.judging.judge import Judge, is_reliable
from imitate.finetuning.judging.marks import Marks, doubt
from imitate.finetuning.judging.playoff import Candidate, play_off
from imitate.finetuning.methods import choose_method
from tests.aiming import Aim


def budget():
    return Budget(math.inf, None, time.perf_counter(), threading.Event())


class Coins(Judge):
    """A correction is just its chance of success."""

    def __init__(self, start):
        super().__init__(Aim(128), Aim.spec, None, budget(), 0)
        self._start, self._random, self.episodes = start, np.random.default_rng(0), 0

    def fresh_starts(self, count):
        return [Start(0)] * count

    def play(self, correction, starts):
        self.episodes += len(starts)
        won = self._random.random(len(starts)) < (correction or self._start)
        return Marks(tuple(won.tolist()), tuple(self._random.normal(size=len(won)).tolist()))


def winners(start, rates, runs):
    judge, finalists = Coins(start), [Candidate(rate, Marks(), 0) for rate in rates]
    chosen = [play_off(judge, finalists, budget(), 0, 500) for _ in range(runs)]
    return [own.correction if own else None for own in chosen]


def test_equals_seldom_win_and_the_worse_never_do():
    assert winners(0.8, [0.8] * 3, 100).count(None) >= 85
    assert winners(0.8, [0.72] * 3, 30) == [None] * 30


def test_the_best_of_several_real_improvements_wins():
    assert winners(0.5, [0.7, 0.95, 0.8], 20) == [0.95] * 20
    assert winners(0.96, [0.998], 20) == [0.998] * 20


def test_episodes_go_where_they_matter():
    judge = Coins(0.9)
    best = judge.play(0.9, [None] * 200)
    assert len(judge.assess(0.3, best, 64, math.inf)) == 32
    assert is_reliable(judge.assess(1.0, best, 64, math.inf))
    assert not any(is_reliable(judge.assess(0.98, best, 64, math.inf)) for _ in range(50))


def test_merit_settles_ties_but_never_outweighs_success():
    random = np.random.default_rng(0)
    low = random.normal(size=30)
    high, won = low + random.normal(0.2, 0.5, 30), (True,) * 30
    expected = stats.ttest_rel(high, low, alternative="greater").pvalue
    found = doubt(Marks(won, tuple(high)), Marks(won, tuple(low)), paired=True)
    assert found == pytest.approx(expected)
    assert doubt(Marks((False, *won[1:]), tuple(high + 100)), Marks(won, tuple(low))) == 1


@pytest.mark.parametrize(
    ("size", "dense", "name"),
    [(28, True, "ppo"), (28, False, "off-policy"), (4, True, "off-policy")],
)
def test_ppo_is_for_hands_with_dense_rewards(size, dense, name):
    action = Feature("vector", (size,), "float32")
    assert choose_method(None, action, dense=dense, learning_rate=None, episodes=9).name == name
