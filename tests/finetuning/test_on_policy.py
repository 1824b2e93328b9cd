"""PPO and its parts, on problems with known answers."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.finetuning.experience import Experience
from imitate.finetuning.learner import DivergedError
from imitate.finetuning.on_policy import gae
from imitate.finetuning.on_policy.dapg import demonstration_weight
from imitate.finetuning.on_policy.learner import OnPolicy, OnPolicySettings
from imitate.finetuning.on_policy.ppo import clipped_objective
from imitate.finetuning.on_policy.state_value import StateValue
from tests.finetuning.sliding import (
    PLACES,
    SHAPE,
    Hop,
    Retire,
    Slide,
    actions_at,
    flee,
    groundwork_for,
    practised,
    starts,
)

QUICK = OnPolicySettings(
    episodes=64,
    epochs=4,
    averaging=0.1,
    persistence=0.3,
    learning_rate=0.005,
    critic_learning_rate=0.01,
    discount=0.9,
    noise=0.5,
)


def first_choice(places):
    return np.zeros_like(places)


def learner_for(groundwork, **changes):
    return OnPolicy(groundwork, replace(QUICK, **changes), seed=0, device="cpu")


def paying_one(*episodes):
    """From the steps of each, and whether it comes to a true end."""
    steps, ends = np.transpose(episodes)
    left = np.concatenate([np.arange(own + 1)[::-1] for own in steps])
    nothing, terminated = np.zeros((len(left), 1)), ends.astype(bool).repeat(steps + 1)
    return Experience({}, *[nothing] * 4, 1.0 * (left > 0), left, terminated, left < 0)


def test_continuous_policy_turns_from_the_worst_action_to_the_best():
    groundwork = groundwork_for(Slide(), flee)
    correction = practised(groundwork, learner_for(groundwork), 50)
    assert actions_at(PLACES, correction, flee) == pytest.approx(-PLACES, abs=0.15)


def test_discrete_policy_finds_a_delayed_reward_from_scratch():
    groundwork = groundwork_for(Hop(), first_choice)
    correction = practised(groundwork, learner_for(groundwork), 40)
    assert actions_at([-2, -1, 0, 1, 2], correction, first_choice).tolist() == [2, 2, 1, 0, 0]


@pytest.mark.parametrize(("discount", "best"), [(0.9, 1), (0.2, 0)])
def test_policy_counts_on_rewards_after_a_time_limit_but_not_after_an_ending(discount, best):
    """Going on is worth 1 / (1 − discount), and retiring 2."""
    groundwork = groundwork_for(Retire(), first_choice)
    correction = practised(groundwork, learner_for(groundwork, discount=discount), 40)
    assert actions_at(PLACES, correction, first_choice).tolist() == [best] * len(PLACES)


def test_advantages_are_a_geometric_series_within_each_episode():
    experience = paying_one((37, False), (1, False), (8, False))
    found = gae.advantages(experience, np.full(len(experience), 3.0), 0.9, 0.8)
    error, ratio = 1 + 0.9 * 3 - 3, 0.9 * 0.8
    assert found == pytest.approx(error * (1 - ratio**experience.left) / (1 - ratio))


def test_truncation_bootstraps_and_termination_does_not():
    found = gae.advantages(paying_one((2, False), (2, True)), np.tile([0, 0, 100.0], 2), 0.5, 1)
    assert found.tolist() == [1.5 + 25, 1 + 50, 0, 1.5, 1, 0]


def test_clipping_removes_only_the_gain_from_going_further():
    ratios = torch.tensor([1.6, 1.8, 1.8, 1.2, 1.2], requires_grad=True)
    advantages = torch.tensor([1.0, 1, -1, 1, -1])
    clipped_objective(ratios, advantages, torch.tensor(1.5), 0.2).backward()
    assert (5 * ratios.grad).tolist() == pytest.approx([1, 0, -1, 1, 0])


def test_stale_round_is_weighed_by_the_explorers_own_probabilities(monkeypatch):
    found = []

    def watched(ratios, *rest):
        found.append(ratios.detach())
        return clipped_objective(ratios, *rest)

    monkeypatch.setattr("imitate.finetuning.on_policy.learner.clipped_objective", watched)
    groundwork = groundwork_for(Slide(), flee)
    practised(groundwork, learner_for(groundwork, epochs=1), 2)
    fresh, stale = ((ratios - 1).abs().max() for ratios in found)
    assert fresh < 1e-5
    assert stale > 1e-2


def test_demonstrations_pull_at_first_and_then_give_way_to_the_reward():
    places = np.linspace(-1, 1, 41, dtype=np.float32)[:, None]
    # This demonstrator always pushes right, and the file claims a fortune for it.
    shown = Episode({"place": places}, np.full((40, 1), 0.7, np.float32), np.full(40, 1e6))
    groundwork = groundwork_for(Slide(), flee)
    demonstrated = groundwork_for(Slide(), flee, [shown]).demonstrated
    groundwork = replace(groundwork, demonstrated=demonstrated)
    learner = learner_for(groundwork, imitation=1000, fading=0.75)
    early, late = (actions_at(PLACES, practised(groundwork, learner, n), flee) for n in (20, 80))
    assert early == pytest.approx(0.7, abs=0.2)
    assert late == pytest.approx(-PLACES, abs=0.2)


def test_demonstration_weight_is_the_papers():
    assert demonstration_weight(torch.tensor([-9.0, 4]), 0.1, 0.5, 2) == pytest.approx(0.1)


def test_rescaling_the_critic_changes_no_value():
    critic, inputs = StateValue(3, SHAPE), torch.randn(5, 3)
    torch.nn.init.normal_(critic.exit.weight)
    before = critic(inputs)
    critic.rescale(torch.tensor([100.0, 300]), before)
    assert torch.allclose(critic(inputs), before, atol=1e-3)


def test_infinite_reward_is_named_as_divergence():
    groundwork = groundwork_for(Slide(), flee)
    learner = learner_for(groundwork)
    played = groundwork.arena.play(learner.explorer(), islice(starts(), 8))
    played.rewards[0] = np.inf
    with pytest.raises(DivergedError, match="critic's loss"), np.errstate(invalid="ignore"):
        learner.learn(played)


def test_copied_state_resumes_the_same_learning():
    groundwork = groundwork_for(Slide(), flee)
    old, new = (learner_for(groundwork, memory=1) for _ in range(2))
    played = groundwork.arena.play(old.explorer(), islice(starts(), 64))
    old.learn(played)
    for name, tensor in new.state().items():
        tensor.copy_(old.state()[name])
    for learner in (old, new):
        learner.learn(groundwork.arena.play(learner.explorer(), islice(starts(), 64)))
    went_on, resumed = (actions_at(PLACES, own.candidate(), flee) for own in (old, new))
    assert went_on.tolist() == resumed.tolist() != PLACES.tolist()


def test_settings_out_of_range_are_refused():
    with pytest.raises(InputError, match="discount"):
        OnPolicySettings(discount=1.5)
