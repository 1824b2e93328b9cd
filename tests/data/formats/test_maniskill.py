import json

import h5py
import numpy as np
import pytest

from imitate.core.errors import InputError
from imitate.data.dataset import Entry
from imitate.data.opening import open_dataset, require_trainable


@pytest.fixture
def trajectory(tmp_path):
    """As ManiSkill's own demonstrations come: with states, and an empty group of observations."""
    with h5py.File(tmp_path / "trajectory.h5", "w") as file:
        for number in (2, 10):
            group = file.create_group(f"traj_{number}")
            group.create_group("obs")
            group["actions"], group["success"] = np.ones((3, 2)), [False, True, number == 2]
            group["env_states"] = np.zeros((4, 13))
    return tmp_path / "trajectory.h5"


@pytest.mark.parametrize("name", ["maniskill/so101", "maniskill/so101/trajectory.h5"])
def test_public_file_has_its_true_counts_and_the_values_that_h5py_reads(public_file, name):
    dataset = open_dataset(public_file(name))
    assert (dataset.format, dataset.entries) == ("maniskill", [Entry("traj_0", 100, False, 2022)])
    episode = dataset.read("traj_0")
    with h5py.File(public_file("maniskill/so101/trajectory.h5")) as file:
        for ours, key in [
            (episode.observations["observation"], "obs"),
            (episode.actions, "actions"),
            (episode.rewards, "rewards"),
            (episode.states["actors/cube"], "env_states/actors/cube"),
        ]:
            np.testing.assert_array_equal(ours, file["traj_0"][key][:], strict=True)
    assert (episode.terminated, episode.truncated) == (False, False)


def test_without_the_json_success_is_the_last_flag(trajectory):
    assert open_dataset(trajectory).entries == [
        Entry("traj_2", 3, True),
        Entry("traj_10", 3, False),
    ]


def test_states_alone_say_how_to_get_observations(trajectory):
    dataset = open_dataset(trajectory)
    assert dataset.read("traj_2").states["flat"].shape == (4, 13)
    with pytest.raises(InputError, match="no observations.*replay_trajectory"):
        require_trainable(dataset)


def test_nested_observations_keep_their_paths_and_their_final_row(trajectory):
    pictures = np.random.default_rng(0).integers(0, 256, (4, 6, 8, 3), np.uint8)
    with h5py.File(trajectory, "r+") as file:
        for group in file.values():
            group["obs/agent/qpos"], group["obs/sensor_data/base/rgb"] = np.eye(4), pictures
    seen = open_dataset(trajectory).read("traj_10").observations
    np.testing.assert_array_equal(seen["agent/qpos"], np.eye(4))
    np.testing.assert_array_equal(seen["sensor_data/base/rgb"][[3, 0]], pictures[[3, 0]])


def test_the_actions_of_several_agents_are_joined_on_request(trajectory):
    with h5py.File(trajectory, "r+") as file:
        for group in file.values():
            del group["actions"]
            group["obs/qpos"] = np.eye(4)
            group["actions/panda-0"], group["actions/panda-1"] = np.zeros((3, 1)), np.ones((3, 1))
    actions = open_dataset(trajectory, actions="actions/*").read("traj_2").actions
    assert actions.tolist() == [[0, 1]] * 3


def test_a_damaged_json_is_named(trajectory):
    trajectory.with_suffix(".json").write_text(json.dumps({"episodes": [{"success": True}]}))
    with pytest.raises(InputError, match=r"trajectory\.json: 'episodes' should be .* move it"):
        open_dataset(trajectory)
