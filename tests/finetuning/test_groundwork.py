"""What is made of the demonstrations before any learning."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from imitate.core.episode import LABEL, LABELLED, Episode
from imitate.core.spec import Feature, Spec
from imitate.finetuning.arena import Arena
from imitate.finetuning.groundwork import lay
from tests.finetuning.sliding import SEEN, SHAPE, Rule, Slide, groundwork_for, starts

PLACES = np.float32([[0.0], [0.1], [0.2], [0.3], [0.4], [0.5]])
STILL = np.zeros((5, 1), np.float32)


class Winning(Slide):
    def step(self, worlds, actions):
        return replace(super().step(worlds, actions), success=np.ones(len(worlds), bool))


class Turning(Slide):
    """Its action is an angle and a quaternion, and changes nothing."""

    spec = Spec(SEEN, Feature("vector", (5,), "float32"))

    def move(self, worlds, actions):
        return np.zeros(len(worlds)), np.zeros(len(worlds), bool)


def test_only_the_steps_that_were_taught_are_imitated():
    labels = np.float32([[np.nan], [0.5], [0.6], [np.nan], [0.7]])
    extras = {LABEL: labels, LABELLED: np.isfinite(labels[:, 0])}
    episode = Episode({"place": PLACES}, STILL - 1, extras=extras)
    groundwork = groundwork_for(Slide(), np.zeros_like, [episode, episode])
    shown = groundwork.demonstrated
    assert shown.left.tolist() == [2, 1, 0, 1, 0] * 2
    np.testing.assert_allclose(shown.actions[shown.steps, 0], [0.5, 0.6, 0.7] * 2)
    np.testing.assert_allclose(shown.observations["place"][shown.steps, 0], [0.1, 0.2, 0.4] * 2)
    assert groundwork.correction.scale.isfinite().all()


@pytest.mark.parametrize(
    ("extras", "is_imitated"),
    [({}, True), ({LABELLED: np.arange(5) > 2}, False), ({LABEL: STILL + 1}, False)],
)
def test_a_replay_that_succeeds_is_no_example_if_a_teacher_corrected_it(extras, is_imitated):
    episode = Episode({"place": PLACES}, STILL, np.zeros(5), extras=extras, seed=0)
    replayed = groundwork_for(Winning(), np.zeros_like, [episode]).replayed
    assert replayed.success.tolist() == [is_imitated] * 6


def test_a_robots_episode_is_not_replayed_from_the_seed_that_numbers_it():
    episode = Episode({"place": PLACES}, STILL, seed=7)
    assert groundwork_for(Slide(), np.zeros_like, [episode]).replayed is None


def test_a_rotation_that_is_written_another_way_is_no_reason_to_move():
    proposal = np.float32([3.1, 0.6, 0, 0, 0.8])
    turned = np.float32([3.15, 0.64, 0, 0, np.sqrt(1 - 0.64**2)])
    rewritten = turned * [1, -1, -1, -1, -1] - [2 * np.pi, 0, 0, 0, 0]
    episode = Episode({"place": PLACES}, np.float32([proposal, turned, rewritten] * 2)[:5])
    arena = Arena(Turning(), Turning.spec, lambda _: Rule(lambda places: proposal + 0 * places))
    shape = replace(SHAPE, action_angles=(0,), action_quaternions=(1,))
    groundwork = lay(arena, shape, [episode], islice(starts(), 2))

    shown, correction = groundwork.demonstrated, groundwork.correction
    assert np.abs(shown.actions - shown.proposals)[shown.steps].max() == pytest.approx(0.05, 1e-3)
    assert correction.scale.max() < 0.05
    moved = correction.actions(torch.ones(1, 5), torch.from_numpy(proposal[None]))[0]
    assert moved[1] > proposal[1]
    assert moved[1:].norm() == pytest.approx(1)
