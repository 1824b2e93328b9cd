"""Users' own rewards and success tests, and a simulation that diverges."""

from contextlib import closing

import numpy as np
import pytest

import imitate
from imitate.core.env import Start
from imitate.envs.catalogue import find_task
from imitate.envs.judged import judged_by
from imitate.envs.keys import Rekeyed
from imitate.finetuning.guards import Guarded
from tests import aiming

WORLDS = np.arange(3)


def first_step(task):
    with closing(task.make(3)) as env:
        env.reset(WORLDS, [Start(seed) for seed in range(3)])
        return env.step(WORLDS, np.full((3, env.spec.action.size), 0.5, np.float32))


@pytest.fixture
def task_file(tmp_path, monkeypatch):
    aiming.install(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)

    def write(*lines):
        (tmp_path / "own.toml").write_text("\n".join(lines))
        return str(tmp_path / "own.toml")

    return write


def test_record_honours_a_task_file_that_extends_one_of_ours(task_file, tmp_path):
    task = task_file('extends = "fetch-reach"', "horizon = 3", 'reward = "lazy"')
    imitate.record(task, tmp_path / "demos.hdf5", episodes=1)
    dataset = imitate.open_dataset(tmp_path / "demos.hdf5")
    episode = dataset.read(dataset.ids()[0])
    np.testing.assert_allclose(episode.rewards, -np.abs(episode.actions).sum(axis=1))
    assert first_step(find_task(task).changed({"horizon": 1})).rewards.tolist() == [-2] * 3


def test_a_gymnasium_task_can_be_paid_for_its_users_success(task_file):
    task = task_file('gym = "Pendulum-v1"', 'success_test = "upwards"', 'reward = "success"')
    outcome = first_step(find_task(task))
    expected = outcome.after.observations["observation"][:, 1] > 0
    assert set(expected) == {True, False}
    assert outcome.success.tolist() == outcome.rewards.tolist() == expected.tolist()


def test_a_file_cannot_name_code_to_import(task_file):
    with pytest.raises(imitate.InputError, match=r"own\.toml: unknown reward 'os:system'"):
        find_task(task_file('extends = "fetch-reach"', 'reward = "os:system"'))


def test_hindsight_uses_the_users_reward_or_none():
    def own(observations, actions):
        return np.zeros(len(actions))

    reach = find_task("fetch-reach")
    assert hasattr(judged_by(reach, None, aiming.upwards).make(1), "goal_rewards")
    assert not hasattr(judged_by(reach, own, None).make(1), "goal_rewards")
    own.goal_rewards = np.subtract
    assert judged_by(reach, own, None).make(1).goal_rewards is np.subtract


@pytest.mark.parametrize(
    ("reward", "test", "message"),
    [
        (lambda seen, actions: 1.0, None, r"shape \[\] for 3 worlds"),
        (lambda seen, actions: actions, None, r"shape \[3, 2\]"),
        (lambda seen, actions: actions[:, 0] * np.nan, None, "gave nan"),
        (lambda seen, actions: seen["goal"], None, "asked for 'goal'.*target, secret"),
        (None, lambda seen: seen["target"][:, 0], "other than 0 and 1"),
    ],
)
def test_wrong_answers_are_refused(reward, test, message):
    with pytest.raises(imitate.InputError, match=message):
        first_step(judged_by(aiming.AIM, reward, test))


def test_one_diverging_world_leaves_the_others_as_they_would_be():
    task = judged_by(find_task("fetch-reach"), aiming.lazy, None)
    expected = first_step(task)
    env = Guarded(Rekeyed(task.make(3), {"hand": "achieved_goal"}), lambda steps: None)
    speeds = env.reset(WORLDS, [Start(0)] * 3).states["qvel"]
    env.reset(WORLDS, [Start(0), Start(1), Start(2)])
    env.rules.batch.bind("qvel")[1] = speeds[0] + 1e12
    outcome = env.step(WORLDS, np.full((3, 4), 0.5, np.float32))
    np.testing.assert_array_equal(outcome.rewards, [-2, np.nan, -2])
    assert outcome.truncated.tolist() == [False, True, False]
    hands = outcome.after.observations["hand"], expected.after.observations["achieved_goal"]
    np.testing.assert_array_equal(hands[0][::2], hands[1][::2])
    env.reset(WORLDS, [Start(0)] * 3)
    assert np.isfinite(env.step(WORLDS, np.zeros((3, 4))).rewards).all()
    assert env.divergences == 1
