import h5py
import numpy as np
import pytest

from imitate.core.errors import InputError
from imitate.core.spec import Feature, Spec
from imitate.data.opening import open_dataset


def test_public_file_has_its_true_counts_and_the_values_that_h5py_reads(public_file):
    path = public_file("robomimic/fetch-pick-place.hdf5")
    dataset = open_dataset(path)
    assert (dataset.format, dataset.task) == ("robomimic", "FetchPickAndPlace-v1")
    assert (len(dataset.entries), sum(entry.steps for entry in dataset.entries)) == (100, 5008)
    assert (len(dataset.ids("first_10")), len(dataset.ids("first_25"))) == (10, 25)
    with h5py.File(path) as file:
        for name in dataset.ids("first_25"):
            episode, demo = dataset.read(name), file["data"][name]
            np.testing.assert_array_equal(episode.actions, demo["actions"][:], strict=True)
            np.testing.assert_array_equal(episode.rewards, demo["rewards"][:], strict=True)
            for key in ("observation", "achieved_goal", "desired_goal"):
                np.testing.assert_array_equal(episode.observations[key][:-1], demo["obs"][key])
                np.testing.assert_array_equal(episode.observations[key][1:], demo["next_obs"][key])


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("robosuite-lift-raw", r"demo_1 has no 'obs', only: actions.*dataset_states_to_obs\.py"),
        ("robosuite-no-actions", r"has no 'actions' and no 'obs', only: .*joint_velocities.*Write"),
    ],
)
def test_raw_robosuite_recordings_say_what_they_lack_and_what_to_do(public_file, name, words):
    with pytest.raises(InputError, match=rf"{name}\.hdf5: .*{words}"):
        open_dataset(public_file(f"robomimic/{name}.hdf5"))


def test_another_hdf5_layout_says_what_it_holds(public_file):
    with pytest.raises(InputError, match=r"it holds actions, .* no group 'data'\. Give a file"):
        open_dataset(public_file("d4rl/fetch-push.hdf5"))


def test_what_a_file_does_not_say_stays_unknown(foreign):
    with h5py.File(foreign, "r+") as file:
        del file["data/demo_1/next_obs"]
        file["data/demo_1/dones"] = [0, 0, 1]
    dataset = open_dataset(foreign)
    position, action = Feature("vector", (2,), "float64"), Feature("vector", (1,), "float32")
    assert (dataset.spec, dataset.task) == (Spec({"pos": position}, action), None)
    episode = dataset.read("demo_1")
    assert episode.observations["pos"].tolist() == [[1, 2], [3, 4], [5, 6]]
    known = [name for name, value in vars(episode).items() if value is not None]
    assert known == ["observations", "actions", "extras"]


def test_episodes_and_masks_are_in_numerical_order(foreign):
    dataset = open_dataset(foreign)
    assert dataset.ids() == [f"demo_{number}" for number in range(11)]
    assert dataset.ids("train") == ["demo_2", "demo_10"]


def test_an_unknown_mask_or_episode_suggests_the_nearest(foreign):
    with pytest.raises(InputError, match=r"unknown mask 'trian'\. Did you mean 'train'\?"):
        open_dataset(foreign).ids("trian")
    with pytest.raises(InputError, match=r"unknown episode 'demo7'\. Did you mean 'demo_7'\?"):
        open_dataset(foreign).read("demo7")


def test_masks_may_be_empty_or_any_kind_of_string_but_not_numbers(foreign):
    with h5py.File(foreign, "r+") as file:
        file["mask/none"], file["mask/text"] = [], ["demo_1"]
    masks = open_dataset(foreign).masks
    assert (masks["none"], masks["text"]) == ([], ["demo_1"])
    with h5py.File(foreign, "r+") as file:
        file["mask/numbers"] = [1, 2]
    with pytest.raises(InputError, match="mask/numbers should be a list of names"):
        open_dataset(foreign)


@pytest.mark.parametrize(
    ("env_args", "task"),
    [
        ('{"env_name": "Hopper-v5", "type": 2, "env_kwargs": {}}', "Hopper-v5"),
        (np.bytes_('{"env_name": "Hopper-v5"}'), "Hopper-v5"),
        ('{"env_name": "Hopper-v5", "type": 2, "env_kwargs": {"frame_skip": 1}}', None),
        ('{"env_name": "Lift", "type": 1}', None),
        ("{'env_name': 'not JSON'}", None),
    ],
)
def test_the_task_is_known_only_for_a_plain_gym_environment(foreign, env_args, task):
    with h5py.File(foreign, "r+") as file:
        file["data"].attrs["env_args"] = env_args
    assert open_dataset(foreign).task == task


def test_big_endian_half_precision_and_compressed_arrays_keep_their_values(foreign):
    with h5py.File(foreign, "r+") as file:
        file["data/demo_0/rewards"] = np.array([1, 2, 3], ">f4")
        file["data/demo_1/rewards"] = np.array([1, 2, 3], "f2")
        file.create_dataset("data/demo_2/rewards", data=[1, 2, 3], compression="lzf")
    dataset = open_dataset(foreign)
    assert [dataset.read(f"demo_{n}").rewards.tolist() for n in range(3)] == [[1, 2, 3]] * 3


def test_a_bad_first_episode_does_not_hide_the_rest(foreign):
    with h5py.File(foreign, "r+") as file:
        del file["data/demo_0/obs"]
    dataset = open_dataset(foreign)
    assert dataset.read("demo_1").actions.tolist() == [[1]] * 3
    with pytest.raises(InputError, match="demo_0 has no 'obs'"):
        dataset.read("demo_0")


def test_a_newer_format_asks_for_an_upgrade(foreign):
    with h5py.File(foreign, "r+") as file:
        file.attrs["imitate_format"] = 2
    with pytest.raises(InputError, match=r"format version 2, .* up to version 1\. Upgrade"):
        open_dataset(foreign)


def test_a_file_with_no_episodes_says_so(tmp_path):
    with h5py.File(tmp_path / "none.hdf5", "w") as file:
        file.create_group("data")
    with pytest.raises(InputError, match=r"no episodes\. Record some"):
        open_dataset(tmp_path / "none.hdf5")
