"""The off-policy actor-critic and its parts, on problems with known answers."""

from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from imitate.core.actor import Reflex
from imitate.core.episode import Episode, collect
from imitate.core.rollout import rollout
from imitate.envs.catalogue import find_task
from imitate.finetuning.arena import Arena
from imitate.finetuning.demonstrations import replayed
from imitate.finetuning.experience import Experience
from imitate.finetuning.learner import DivergedError
from imitate.finetuning.off_policy.action_values import actor_loss
from imitate.finetuning.off_policy.hindsight import has_goals, in_hindsight
from imitate.finetuning.off_policy.learner import OffPolicy, OffPolicySettings
from imitate.finetuning.off_policy.replay_memory import ReplayMemory
from imitate.finetuning.off_policy.returns import n_step
from imitate.finetuning.practice import practice_starts
from tests.finetuning.sliding import (
    CPU,
    PLACES,
    Hop,
    Retire,
    Slide,
    actions_at,
    flee,
    groundwork_for,
    practised,
    starts,
)

QUICK = OffPolicySettings(
    width=32,
    episodes=64,
    batch_size=64,
    updates_per_step=0.3,
    warm_up=60,
    learning_rate=0.005,
    steps=1,
    discount=0.8,
    tracking=0.2,
    averaging=0.1,
)


def learner_for(groundwork, **changes):
    return OffPolicy(groundwork, replace(QUICK, **changes), seed=0, device=CPU)


def test_learns_the_best_continuous_action_from_the_worst():
    groundwork = groundwork_for(Slide(), flee)
    correction = practised(groundwork, learner_for(groundwork, noise=1.0), 14)
    np.testing.assert_allclose(actions_at(PLACES, correction, flee), -PLACES, atol=0.2)


def test_learns_the_best_choices():
    groundwork = groundwork_for(Hop(), np.zeros_like)
    correction = practised(groundwork, learner_for(groundwork, noise=2.0), 8)
    assert actions_at([-2, -1, 0, 1, 2], correction, np.zeros_like).tolist() == [2, 2, 1, 0, 0]


@pytest.mark.parametrize(("discount", "first", "best"), [(0.8, 0, 1), (0.2, 1, 0)])
def test_a_time_limit_bootstraps_and_a_true_end_does_not(discount, first, best):
    """Going on is worth 1 + γ × what follows, against 2 for ending."""

    def act(places):
        return np.full_like(places, first)

    groundwork = groundwork_for(Retire(), act)
    learner = learner_for(groundwork, noise=2.0, discount=discount, updates_per_step=1, warm_up=200)
    assert (actions_at(PLACES, practised(groundwork, learner, 6), act) == best).all()


def test_the_actor_waits_for_the_critics():
    groundwork = groundwork_for(Slide(), flee)
    correction = practised(groundwork, learner_for(groundwork, updates_per_step=0), 1)
    np.testing.assert_allclose(actions_at(PLACES, correction, flee), PLACES, atol=0.01)


def test_a_seed_decides_the_result():
    def weights():
        groundwork = groundwork_for(Slide(), flee)
        return practised(groundwork, learner_for(groundwork), 2).exit.weight

    assert weights().any()
    assert torch.equal(weights(), weights())


def test_a_loss_that_is_not_finite_is_named():
    groundwork = groundwork_for(Slide(), flee)
    spoilt = replace(groundwork.first, rewards=groundwork.first.rewards * np.nan)
    with pytest.raises(DivergedError, match="critics' loss"):
        learner_for(groundwork).learn(spoilt)


def test_the_discrete_actor_loss_is_the_expected_value_negated():
    log_probs = torch.tensor([[0.25, 0.75], [1.0, 0.0]]).log()
    values = torch.tensor([[4.0, 8.0], [3.0, 100.0]])
    assert actor_loss(log_probs, values).item() == pytest.approx(-(7 + 3) / 2)


def test_n_step_targets_stay_within_their_episode():
    left, nothing = np.array([3, 2, 1, 0, 2, 1, 0]), np.zeros((7, 1))
    rewards, ends = np.array([1.0, 2, 4, 0, 8, 16, 0]), np.arange(7) > 3
    experience = Experience({}, nothing, nothing, nothing, nothing, rewards, left, ends, left < 0)
    earned, weights, later = n_step(experience, 2, 0.5)
    assert earned.tolist() == [2, 4, 4, 16, 16]
    assert weights.tolist() == [0.25, 0.25, 0.5, 0, 0]
    assert later.tolist() == [2, 3, 3, 6, 6]


def test_a_full_memory_forgets_its_oldest_rows():
    def rows(first, stop):
        numbers = torch.arange(first, stop).float()[:, None]
        return {"own": numbers, "pair": numbers.repeat(1, 2) * 10}

    memory = ReplayMemory(rows(0, 3), 4, CPU)
    memory.add(rows(3, 6))
    held = memory.at(torch.arange(len(memory)))
    assert sorted(held["own"][:, 0].tolist()) == [2, 3, 4, 5]
    assert torch.equal(held["pair"], held["own"].repeat(1, 2) * 10)


@pytest.fixture(scope="module")
def reaching():
    """fetch-reach, with a starting policy that heads for the goal."""

    def head_for_goal(seen):
        towards = 10 * (seen["desired_goal"] - seen["achieved_goal"])
        return np.pad(towards, ((0, 0), (0, 1))).clip(-1, 1)

    with closing(find_task("fetch-reach").make(4)) as env:
        yield Arena(env, env.spec, lambda _: Reflex("policy", head_for_goal))


def test_in_hindsight_a_miss_earns_what_the_task_would_have_paid(reaching):
    def drift(worlds, vectors, proposals, insights):
        return np.tile([0, 0.1, 0.1, 0], (len(worlds), 1)), proposals

    missed = reaching.play(drift, islice(starts(), 4))
    assert has_goals(reaching)
    relabelled = in_hindsight(missed, reaching, np.random.default_rng(0))
    away = relabelled.observations["desired_goal"] - relabelled.observations["achieved_goal"]
    is_near = np.linalg.norm(away, axis=1) < 0.05
    assert not missed.success.any()
    assert np.add.reduceat(is_near, relabelled.firsts).all()
    assert (relabelled.rewards[relabelled.steps] == is_near[relabelled.steps + 1] - 1.0).all()
    np.testing.assert_allclose(relabelled.proposals[:, :3], (10 * away).clip(-1, 1), atol=1e-5)


def test_rewards_come_from_the_task_and_never_from_the_file(reaching):
    honest = list(collect(rollout(reaching.env, reaching.base(4), islice(starts(), 2))))
    lying = [replace(episode, rewards=np.full(len(episode), 1e6)) for episode in honest]
    from_a_robot = Episode({"observation": np.zeros((3, 10))}, np.zeros((2, 4)), np.ones(2))
    experience, waypoints = replayed([*lying, from_a_robot], reaching)
    true_rewards = np.concatenate([episode.rewards for episode in honest])
    assert (experience.rewards[experience.steps] == true_rewards).all()
    assert waypoints
    assert not any(state["steps"] for state in waypoints)


@pytest.mark.parametrize(("success", "is_helped"), [(False, True), (True, False)])
def test_only_a_failing_policy_starts_from_demonstrations(success, is_helped):
    groundwork = groundwork_for(Slide(), flee)
    first = replace(groundwork.first, success=np.full(len(groundwork.first), success))
    groundwork = replace(groundwork, first=first, waypoints=[{"place": np.zeros(1)}])
    helped = [start.state is not None for start in islice(practice_starts(groundwork, 0), 50)]
    assert any(helped) == is_helped
    assert not all(helped)
