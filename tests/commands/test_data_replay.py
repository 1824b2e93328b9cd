from dataclasses import replace

import gymnasium
import numpy as np
import pytest

from imitate.commands.data_replay import data_replay
from imitate.commands.record import record
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.data.opening import open_dataset
from imitate.data.store import Store, save_mask
from imitate.envs.catalogue import find_task
from tests.demos import write_demos


@pytest.fixture(scope="module")
def pushes(tmp_path_factory):
    return open_dataset(record("fetch-push", tmp_path_factory.mktemp("push"), episodes=3).dataset)


def altered(source, folder, change):
    store = Store(folder, source.spec, source.task)
    for episode_id in source.ids():
        store.append(change(source.read(episode_id)))
    return folder


def test_our_own_recordings_replay_exactly(pushes):
    result = data_replay(pushes.path)
    assert (result.episodes, result.steps, result.diverged, result.largest_error) == (3, 150, 0, 0)
    assert result.successes == result.recorded_successes == 3
    assert [one.id for one in result.results] == pushes.ids()
    assert {one.started_from for one in result.results} == {"saved state"}


def test_a_mask_and_a_count_choose_the_episodes(pushes):
    save_mask(pushes.path, "later", pushes.ids()[1:])
    result = data_replay(pushes.path, mask="later", episodes=1)
    assert [one.id for one in result.results] == [pushes.ids()[1]]


def test_wrong_actions_are_found_at_the_step_where_they_begin(pushes, tmp_path):
    def lift_off(episode):
        actions = episode.actions.copy()
        actions[4:] = (0, 1, 1, 0)
        return replace(episode, actions=actions)

    result = data_replay(altered(pushes, tmp_path, lift_off))
    assert (result.diverged, result.successes, result.recorded_successes) == (3, 0, 3)
    for one in result.results:
        assert (one.start_error, one.diverged_at) == (0, 5)
        assert one.error > 0.2


def test_a_public_fetch_dataset_succeeds_from_its_first_observations(public_file):
    result = data_replay(public_file("robomimic/fetch-pick-place.hdf5"), mask="first_10")
    assert (result.task, result.episodes, result.successes) == ("fetch-pick-place", 10, 10)
    assert max(one.start_error for one in result.results) < 1e-3


def test_a_gymnasium_episode_replays_from_its_seed_and_an_early_end_is_divergence(tmp_path):
    theirs, seed = gymnasium.make("CartPole-v1"), 2**64 - 4  # As large as Minari's.
    seen, fallen = [theirs.reset(seed=seed)[0]], False
    while not fallen:
        observation, _, fallen, *_ = theirs.step(1)
        seen.append(observation)
    steps = len(seen) - 1
    store = Store(tmp_path, find_task("gym:CartPole-v1").make(1).spec, "gym:CartPole-v1")
    for extra in (0, 3):
        observations = {"observation": np.array(seen + seen[-1:] * extra)}
        store.append(Episode(observations, np.ones(steps + extra, int), seed=seed))
    result = data_replay(tmp_path)
    assert (result.largest_error, result.successes) == (0, None)
    assert [(one.steps, one.diverged_at) for one in result.results] == [
        (steps, None),
        (steps, steps),
    ]


def test_with_nothing_to_compare_divergence_is_unknown(pushes, tmp_path, caplog):
    spec = replace(pushes.spec, observations={"other": pushes.spec.observations["desired_goal"]})

    def renamed(episode):
        return replace(episode, observations={"other": episode.observations["desired_goal"]})

    store = Store(tmp_path, spec, pushes.task)
    store.append(renamed(pushes.read(pushes.ids()[0])))
    result = data_replay(tmp_path)
    assert (result.successes, result.diverged, result.largest_error) == (1, None, None)
    assert "the task lacks them: other" in caplog.text


@pytest.mark.parametrize(
    ("task", "observations", "actions", "message"),
    [
        (None, np.ones((5, 3)), np.ones((5, 1)), "names no task .* Add --task"),
        ("Pendulum-v1", np.ones((5, 3)), np.ones((5, 1)), "demo_0 has no seed and no states"),
        ("Pendulum-v1", np.ones((5, 3)), np.ones((5, 2)), r"action has shape \[1\], not \[2\]"),
        ("Pendulum-v1", np.ones((5, 4)), np.ones((5, 1)), r"\[3\], not \[4\].*\[keys\]"),
        (
            "Pendulum-v1",
            np.ones((5, 3)),
            np.full((5, 1), np.nan),
            "demo_0 has actions that are NaN",
        ),
    ],
)
def test_what_cannot_be_replayed_says_why(task, observations, actions, message, tmp_path):
    path = write_demos(tmp_path / "a.hdf5", [({"observation": observations}, actions)], task)
    with pytest.raises(InputError, match=message):
        data_replay(path)


def test_human_door_openings_start_from_minaris_state_and_outlast_the_time_limit(public_file):
    result = data_replay(public_file("minari/door-human"), episodes=2)
    for one in result.results:
        assert (one.started_from, one.steps > 200) == ("rebuilt state", True)
        assert one.start_error < 1e-3
