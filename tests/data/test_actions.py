import h5py
import numpy as np
import pytest

from imitate.core.errors import InputError
from imitate.data.opening import open_dataset

JOINTS = np.arange(12.0).reshape(4, 3)
GRIP = np.array([0, 1, 1, 0])
PICTURES = np.arange(4, dtype=np.uint8).reshape(4, 1, 1, 1).repeat(3, axis=3)


@pytest.fixture
def log(tmp_path):
    """Four rows, and no actions."""
    np.savez(tmp_path / "log.npz", joints=JOINTS, grip=GRIP, camera=PICTURES, rewards=GRIP)
    return tmp_path / "log.npz"


def test_what_becomes_the_action_leaves_the_observations(log):
    dataset = open_dataset(log, actions="joints[1:], grip")
    episode = dataset.read("episode_0")
    np.testing.assert_array_equal(episode.actions, np.column_stack([JOINTS[:, 1:], GRIP]))
    assert list(dataset.spec.observations) == ["joints", "camera"]
    np.testing.assert_array_equal(episode.observations["joints"], JOINTS[:, :1])


def test_the_last_row_becomes_the_final_observation_of_next_values(log):
    dataset = open_dataset(log, actions="next:joints,grip")
    episode = dataset.read("episode_0")
    assert dataset.entries[0].steps == len(episode.rewards) == 3
    np.testing.assert_array_equal(episode.actions, np.column_stack([JOINTS, GRIP])[1:])
    np.testing.assert_array_equal(episode.observations["joints"], JOINTS)
    np.testing.assert_array_equal(episode.observations["camera"][:], PICTURES)


def test_next_applies_only_to_the_names_after_it(log):
    episode = open_dataset(log, actions="grip,next:joints[-1]").read("episode_0")
    assert episode.actions.tolist() == [[0, 5], [1, 8], [1, 11]]


def test_no_step_is_lost_where_there_is_a_final_observation(foreign):
    dataset = open_dataset(foreign, actions="next:pos")
    with h5py.File(foreign) as file:
        expected = file["data/demo_4/next_obs/pos"][:]
    np.testing.assert_array_equal(dataset.read("demo_4").actions, expected)
    assert dataset.entries[4].steps == 3


def test_the_old_actions_meaning_goes_and_the_new_ones_comes_along(folder, spec):
    new = open_dataset(folder, actions="next:arm/pose").spec
    assert (new.action, new.groups) == (spec.observations["arm/pose"], None)
    action = open_dataset(folder, actions="grip").spec.action
    assert (action.shape, action.names, action.units) == ((1,), ("grip",), ("",))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("next:jonts", r"unknown array 'jonts'\. Did you mean 'joints'"),
        ("camera", r"unknown array 'camera'\. Choose from: grip, joints"),
        ("joints[1:5]", r"'joints\[1:5\]' is not a range within joints\[0:3\]"),
        ("joints[3]", r"'joints\[3\]' is not a range"),
        ("", "unknown array ''"),
    ],
)
def test_a_wrong_name_says_what_there_is(log, text, words):
    with pytest.raises(InputError, match=rf"log\.npz: in --actions, {words}"):
        open_dataset(log, actions=text)


def test_an_episode_that_lacks_the_named_array_is_named(foreign):
    with h5py.File(foreign, "r+") as file:
        file["data/demo_0/actions_abs"] = np.ones((3, 2))
        file["data/demo_1/actions_abs"] = np.ones((3, 5))
    dataset = open_dataset(foreign, actions="actions_abs")
    for name in ("demo_1", "demo_2"):
        with pytest.raises(InputError, match=f"in episode {name}, 'actions_abs' is missing or"):
            dataset.read(name)
