"""Playing and learning: how episodes end, and what may go wrong meanwhile."""

from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from threading import current_thread

import numpy as np
import pytest
import torch

from imitate.core.env import Start, UnstableError
from imitate.finetuning.experience import Experience
from imitate.finetuning.guards import Guarded
from imitate.finetuning.learner import DivergedError
from imitate.finetuning.off_policy.learner import OffPolicy
from imitate.finetuning.off_policy.returns import n_step
from imitate.finetuning.on_policy import gae
from imitate.finetuning.on_policy.descent import Descent
from imitate.finetuning.rounds import rounds
from tests.finetuning.sliding import CPU, Slide, groundwork_for, starts


@pytest.mark.parametrize(
    ("near", "success", "afterwards"), [(0.9, True, 0.9), (0.9, False, 0), (-1, True, 0)]
)
def test_success_never_pays_less_than_stopping_just_short(near, success, afterwards):
    """As in PushT, which pays for being near the goal and ends on reaching it."""
    nothing, left, true = np.zeros((3, 1)), np.array([2, 1, 0]), np.ones(3, bool)
    rewards = np.array([near, 1, 0])
    ended = Experience({}, nothing, nothing, nothing, nothing, rewards, left, true, true & success)
    last = 1 + sum(afterwards * 0.5**step for step in range(1, 50))
    earned, weights, _ = n_step(ended, 3, 0.5)
    np.testing.assert_allclose(earned, [near + 0.5 * last, last])
    assert not weights.any()
    np.testing.assert_allclose(gae.advantages(ended, np.zeros(3), 0.5, 1)[:2], earned)


def test_a_world_that_diverged_cannot_succeed_by_playing_on():
    class Shaky(Slide):
        def step(self, worlds, actions):
            outcome = replace(super().step(worlds, actions), success=np.ones(len(worlds), bool))
            if self.steps[0] == 1:
                raise UnstableError(outcome, diverged=worlds == 0)
            return outcome

    env, worlds = Guarded(Shaky(), lambda _: None), np.arange(2)
    env.reset(worlds, [Start(0), Start(1)])
    outcomes = [env.step(worlds, np.zeros((2, 1))) for _ in range(2)]
    assert [outcome.success.tolist() for outcome in outcomes] == [[False, True]] * 2
    assert env.divergences == 1


@pytest.fixture
def playing():
    groundwork = groundwork_for(Slide(), np.zeros_like)
    learner = OffPolicy(groundwork, seed=0, device=CPU)
    return learner, rounds(groundwork.arena, learner, starts(), CPU)


def test_an_error_in_the_last_learning_is_not_lost(playing):
    def diverge(experience):
        raise DivergedError("at the very end")

    learner, played = playing
    learner.learn = diverge
    with pytest.raises(DivergedError), closing(played):
        next(played)


def test_the_learning_thread_is_given_its_device(playing, monkeypatch):
    @contextmanager
    def watched(device):
        entered.append((current_thread().name, device))
        yield

    monkeypatch.setattr("imitate.finetuning.rounds.as_current", watched)
    (learner, played), entered = playing, []
    learner.learn = lambda experience: None
    with closing(played):
        list(islice(played, 1))
    assert entered == [("learning_0", CPU)]


def test_every_column_of_a_batch_is_on_the_device_as_a_cuda_graph_needs():
    def loss(batch):
        raise LookupError(batch["rows"].device.type)

    descent = Descent("actor", torch.nn.Linear(1, 1, device="meta"), loss)
    with pytest.raises(LookupError, match="meta"):
        descent.run({"rows": torch.zeros(1, 4, dtype=torch.int64)}, 0.1)
