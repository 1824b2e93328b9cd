import pytest

from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.rollout import rollout
from imitate.data.opening import open_dataset
from imitate.envs.catalogue import find_task
from imitate.envs.overtime import allowing, with_time_for
from tools.benchmarks.unsteady import record_unsteady


@pytest.mark.parametrize(("asked", "given"), [(None, 40), (10, 40), (55, 55)])
def test_an_actor_gets_the_time_it_asks_for_and_never_less_than_the_tasks(asked, given, make):
    class Slow:
        def __init__(self, expert):
            self.reset, self.decide = expert.reset, expert.decide
            if asked:
                self.horizon = asked

    env = make("arm-reach", 2)
    actor = Slow(find_task("arm-reach").make_expert(env))
    episodes = collect(rollout(with_time_for(actor, env), actor, map(Start, range(3))))
    assert [len(episode) for episode in episodes] == [given] * 3


def test_another_simulators_time_limit_stands(make):
    env = make("gym:CartPole-v1")
    assert allowing(env, 1000) is env


def test_an_unsteady_demonstration_overruns_the_horizon_pauses_and_succeeds(tmp_path):
    dataset = open_dataset(record_unsteady("arm-lift", tmp_path / "one", cameras=()))
    (episode,) = map(dataset.read, dataset.ids())
    assert episode.success
    assert len(episode) > 80
    assert (episode.actions[20:, :6] == 0).all(axis=1).sum() >= 4
