from dataclasses import replace

import numpy as np
import pytest

from imitate.core.actor import Reflex
from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.rollout import rollout
from imitate.core.timing import Timing, timing
from imitate.envs import pacing
from imitate.envs.pacing import RealTime
from tools.benchmarks.recording import Slideshow


class Clock:
    """Sleeping takes a millisecond too long, as it does on a real machine."""

    now = 1000.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds and seconds + 0.001


@pytest.fixture
def run(monkeypatch):
    """Episodes at 20 Hz, where the actor and the Env take so many seconds over each step."""
    monkeypatch.setattr(pacing, "time", clock := Clock())

    def go(thinking, stepping, episodes=1):
        class Slow(Slideshow):
            def step(self, worlds, actions):
                clock.now += stepping[int(actions[0, 1])]
                return super().step(worlds, actions)

        def think(seen):
            clock.now += thinking[int(seen["place"][0, 1])]
            return seen["place"]

        env = RealTime(Slow(steps=len(stepping)))
        steps = rollout(env, Reflex("slow", think), map(Start, range(episodes)))
        return [episode.timestamps for episode in collect(steps)]

    return go


def test_the_rate_does_not_drift_and_getting_ready_is_no_gap(run):
    episodes = run([30] + [0.002] * 99, [0.02] * 100, episodes=2)
    for times in episodes:
        assert times == pytest.approx(np.arange(101) / 20, abs=0.002)


@pytest.mark.parametrize("in_the_env", [False, True])
def test_a_stall_is_counted_and_not_raced_after(run, in_the_env):
    stall, steady = [0.001] * 3 + [0.26 - 0.05 * in_the_env] + [0.001] * 6, [0.001] * 10
    (times,) = run(steady, stall) if in_the_env else run(stall, steady)
    assert np.diff(times).min() > 0.035
    assert np.diff(times)[3] == pytest.approx(0.26, abs=0.005)
    assert timing(times, 20) == Timing(10, 1, 4)


def test_an_env_that_is_too_slow_runs_as_fast_as_it_can_and_says_so(run):
    (times,) = run([0] * 60, [0.1] * 60)
    assert np.diff(times) == pytest.approx(0.1)
    assert timing(times, 20) == Timing(60, 60, 60)


def test_an_unknown_rate_becomes_the_one_that_is_kept():
    env = Slideshow()
    env.spec = replace(env.spec, rate=None)
    assert RealTime(env).spec.rate == 20
