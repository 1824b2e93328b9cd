import numpy as np
import pytest
from numpy.testing import assert_array_equal

from imitate.core.actor import Reflex
from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.rollout import rollout
from imitate.envs.catalogue import find_task

LOWEST_SUCCESS = {"fetch-reach": 1, "fetch-push": 0.9, "fetch-slide": 0.7, "fetch-pick-place": 0.95}


@pytest.mark.parametrize("name", LOWEST_SUCCESS)
def test_expert_succeeds_with_actions_that_need_no_clipping(name, demonstrations):
    episodes = demonstrations(name)
    assert np.mean([episode.success for episode in episodes]) >= LOWEST_SUCCESS[name]
    assert all(episode.proposed_actions is None for episode in episodes)


@pytest.mark.parametrize("name", LOWEST_SUCCESS)
def test_expert_acts_from_the_current_observation_alone(name, demonstrations, make):
    episode = demonstrations(name)[0]
    expert = find_task(name).make_expert(make(name))
    expert.reset(np.array([0]), [123])
    for step in np.random.default_rng(0).permutation(len(episode)):
        seen = {key: values[[step]] for key, values in episode.observations.items()}
        assert_array_equal(expert.decide(np.array([0]), seen).actions[0], episode.actions[step])


@pytest.mark.parametrize("name", ["fetch-push", "fetch-pick-place"])
def test_expert_takes_over_from_someone_who_flails(name, make):
    env, random = make(name, 8), np.random.default_rng(0)
    flailing = Reflex("random", lambda _: random.uniform(-1, 1, (8, 4)))
    steps = rollout(env, flailing, map(Start, range(8)))
    left = [next(steps) for _ in range(6)][-1].outcome.after.states
    starts = [Start(0, {key: rows[world] for key, rows in left.items()}) for world in range(8)]
    episodes = collect(rollout(env, find_task(name).make_expert(env), starts))
    assert sum(episode.success for episode in episodes) >= 7
