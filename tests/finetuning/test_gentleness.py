from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from imitate.core.actor import Reflex
from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.rollout import rollout
from imitate.envs.catalogue import find_task
from imitate.finetuning.gentleness import gentle

TASK = find_task("arm-insert")


@pytest.fixture
def env():
    with closing(TASK.make(1)) as made:
        yield made


def played(env, actor):
    return next(collect(rollout(env, actor, [Start(0)])))


def ram_then(expert):
    """Drives the peg at the table for a second and a quarter, and then does the task."""
    steps = iter(range(10**6))

    def act(seen):
        down = np.array([[0, 0, -1.0, 0, 0, 0, -1]])
        return down if next(steps) < 25 else expert.decide(np.array([0]), seen).actions

    return Reflex("rough", act)


def test_a_careful_episode_is_judged_as_the_task_judges_it(env):
    plain, judged = (played(own, TASK.make_expert(env)) for own in (env, gentle(env, [])))
    assert judged.success
    assert (judged.rewards == plain.rewards).all()


def test_a_blow_costs_reward_and_the_success_unless_it_was_demonstrated(env):
    plain = played(env, ram_then(TASK.make_expert(env)))
    judged = played(gentle(env, []), ram_then(TASK.make_expert(env)))
    assert plain.success
    assert not judged.success
    assert judged.rewards.min() < 0
    again = played(gentle(env, [plain]), ram_then(TASK.make_expert(env)))
    assert again.success
    from_elsewhere = replace(plain, observations={})
    assert not played(gentle(env, [from_elsewhere]), ram_then(TASK.make_expert(env))).success
