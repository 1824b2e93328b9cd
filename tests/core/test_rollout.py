from dataclasses import dataclass, replace
from itertools import count, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from imitate.core.actor import Decision, Reflex
from imitate.core.env import Outcome, Snapshot, Start
from imitate.core.episode import collect
from imitate.core.errors import InputError
from imitate.core.evaluation import tally
from imitate.core.rollout import rollout
from imitate.core.spec import Feature, Spec


class Line:
    """A point that starts at 100 × seed and moves by at most 5, for seed % 10 steps.

    Even seeds end by termination and in success, odd ones by a time limit.
    """

    spec = Spec({"x": Feature("vector", (1,), "float64")}, Feature("vector", (1,), "float32"))

    def __init__(self, size):
        self.size = size
        self.x, self.t, self.seed = np.zeros((3, size))
        self.resets = 0

    def snapshot(self, worlds):
        return Snapshot({"x": self.x[worlds, None]}, self.t[worlds] / 4, {"t": self.t[worlds]})

    def reset(self, worlds, starts):
        assert list(worlds) == sorted(worlds)
        self.resets += len(worlds)
        self.seed[worlds] = [start.seed for start in starts]
        self.x[worlds], self.t[worlds] = 100 * self.seed[worlds], 0
        return self.snapshot(worlds)

    def step(self, worlds, actions):
        assert list(worlds) == sorted(worlds)
        executed = np.clip(actions, -5, 5).astype(np.float32)
        self.x[worlds] += executed[:, 0]
        self.t[worlds] += 1
        over, even = self.t[worlds] == self.seed[worlds] % 10, self.seed[worlds] % 2 == 0
        after = self.snapshot(worlds)
        return Outcome(executed, after, self.t[worlds], over & even, over & ~even, over & even)


DOUBLER = Reflex("doubler", lambda seen: seen["x"] % 100 + 1)


class Noisy:
    def __init__(self):
        self.random = {}

    def reset(self, worlds, seeds):
        self.random |= dict(zip(worlds, map(np.random.default_rng, seeds), strict=True))

    def decide(self, worlds, observations):
        noise = np.array([self.random[world].normal(size=1) for world in worlds])
        return Decision(noise, "noise", {"seen": observations["x"]})


@dataclass
class Changed:
    """DOUBLER, with its decision changed by a function of the positions."""

    change: object

    def reset(self, worlds, seeds):
        pass

    def decide(self, worlds, observations):
        changes = self.change(observations["x"][:, 0])
        return replace(DOUBLER.decide(worlds, observations), **changes)


def run(seeds, actor=DOUBLER, size=2):
    return {e.seed: e for e in collect(rollout(Line(size), actor, map(Start, seeds)))}


def test_each_action_is_paired_with_the_observation_before_it():
    episode = run([1, 4, 2])[4]
    assert episode.observations["x"][:, 0].tolist() == [400, 401, 403, 407, 412]
    assert episode.actions[:, 0].tolist() == [1, 2, 4, 5]
    assert episode.rewards.tolist() == [1, 2, 3, 4]
    assert episode.timestamps.tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert episode.state_at(3) == {"t": 3}
    assert episode.acted_by.tolist() == ["doubler"] * 4


def test_final_observation_is_not_the_start_of_the_next_episode():
    episodes = run([2, 3], size=1)
    assert episodes[2].observations["x"][:, 0].tolist() == [200, 201, 203]
    assert episodes[3].observations["x"][:, 0].tolist() == [300, 301, 303, 307]


def test_proposed_actions_are_kept_only_where_a_limit_changed_one():
    episodes = run([3, 4])
    assert episodes[3].proposed_actions is None
    assert episodes[4].proposed_actions[:, 0].tolist() == [1, 2, 4, 8]


def test_rounding_to_32_bits_is_not_a_changed_action():
    assert run([3], Reflex("slow", lambda seen: np.full((1, 1), 0.1)))[3].proposed_actions is None


def test_a_time_limit_is_not_a_terminal_state():
    ends = {seed: (e.terminated, e.truncated, e.success) for seed, e in run([2, 3]).items()}
    assert ends == {2: (True, False, True), 3: (False, True, False)}


def test_an_actor_ends_one_episode_with_a_reason_and_the_others_go_on():
    actor = Changed(lambda x: {"stop_reasons": ["bored" if v == 801 else None for v in x]})
    episodes = run([4, 8, 3], actor)
    assert {seed: (len(e), e.stop_reason) for seed, e in episodes.items()} == {
        4: (4, None),
        8: (2, "bored"),
        3: (3, None),
    }
    assert (episodes[8].terminated, episodes[8].truncated) == (False, True)


def test_each_step_says_who_acted():
    actor = Changed(lambda x: {"acted_by": ["person" if v == 301 else "policy" for v in x]})
    episodes = run([2, 3], actor)
    assert episodes[2].acted_by.tolist() == ["policy", "policy"]
    assert episodes[3].acted_by.tolist() == ["policy", "person", "policy"]


@given(st.lists(st.integers(1, 99).filter(lambda n: n % 10), unique=True), st.integers(1, 7))
def test_episodes_do_not_depend_on_the_number_of_worlds(seeds, size):
    episodes = run(seeds, Noisy(), size)
    assert sorted(episodes) == sorted(seeds)
    for seed, episode in episodes.items():
        noise = np.random.default_rng(seed).normal(size=seed % 10).astype(np.float32)
        path = np.cumsum([100.0 * seed, *noise.tolist()])
        np.testing.assert_array_equal(episode.actions[:, 0], noise)
        np.testing.assert_array_equal(episode.observations["x"][:, 0], path)
        np.testing.assert_array_equal(episode.extras["seen"][:, 0], path[:-1])


@pytest.mark.parametrize("size", [1, 2, 9])
def test_tally_is_in_the_order_of_the_starts(size):
    result = tally(rollout(Line(size), DOUBLER, map(Start, [5, 1, 4, 2])), 4)
    assert result.steps.tolist() == [5, 1, 4, 2]
    assert result.returns.tolist() == [15, 1, 10, 3]
    assert result.successes.tolist() == [False, False, True, True]


def test_what_a_world_does_not_say_stays_unknown():
    class Mute(Line):
        def snapshot(self, worlds):
            return Snapshot({"x": self.x[worlds, None]})

        def step(self, worlds, actions):
            return replace(super().step(worlds, actions), rewards=None, success=None)

    steps = list(rollout(Mute(2), DOUBLER, map(Start, [1, 3, 2])))
    unknowns = [(e.rewards, e.success, e.timestamps, e.states) for e in collect(steps)]
    assert unknowns == [(None, None, None, None)] * 3
    assert tally(steps, 3).returns is tally(steps, 3).successes is None


def test_endless_starts_reset_no_world_before_its_last_step_is_consumed():
    env = Line(1)
    episodes = list(islice(collect(rollout(env, DOUBLER, map(Start, count(1)))), 3))
    assert [len(episode) for episode in episodes] == [1, 2, 3]
    assert env.resets == 3


def test_an_action_that_is_not_finite_is_never_executed():
    env = Line(2)
    actor = Reflex("broken", lambda seen: np.where(seen["x"] == 301, np.nan, 1.0))
    with pytest.raises(InputError, match="in episode 1 is not finite"):
        list(rollout(env, actor, map(Start, [4, 3])))
    assert env.x.tolist() == [401, 301]


def test_a_seed_may_take_all_64_bits():
    seed = 2**64 - 1  # Minari's are this large.
    assert next(rollout(Line(1), DOUBLER, [Start(seed)])).seeds.tolist() == [seed]
