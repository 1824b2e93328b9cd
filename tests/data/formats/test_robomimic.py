import json

import h5py
import numpy as np
import pytest

from imitate.commands.data_convert import data_convert
from imitate.core.errors import InputError
from imitate.core.spec import Feature, Spec
from imitate.data.dataset import Entry
from imitate.data.opening import open_dataset, require_trainable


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


def test_raw_robosuite_recording_opens_and_says_how_to_get_observations(public_file):
    path = public_file("robomimic/robosuite-lift-raw.hdf5")
    dataset = open_dataset(path)
    assert (dataset.format, dataset.entries) == ("robosuite", [Entry("demo_1", 412)])
    episode = dataset.read("demo_1")
    with h5py.File(path) as file:
        np.testing.assert_array_equal(episode.actions, file["data/demo_1/actions"])
        np.testing.assert_array_equal(episode.states["flat"], file["data/demo_1/states"])
    with pytest.raises(InputError, match=r"has no observations\. .*dataset_states_to_obs\.py"):
        require_trainable(dataset)


def test_early_robosuite_recording_lists_the_arrays_that_could_be_its_actions(public_file):
    path = public_file("robomimic/robosuite-no-actions.hdf5")
    dataset = open_dataset(path)
    assert [entry.steps for entry in dataset.entries] == [1058, 837]
    assert dataset.read("demo_2").actions.shape == (837, 0)
    with pytest.raises(InputError, match=r"no actions.*--actions.*joint_velocities.*no observ"):
        require_trainable(dataset)
    actions = (
        open_dataset(path, actions="joint_velocities,gripper_actuations").read("demo_2").actions
    )
    with h5py.File(path) as file:
        np.testing.assert_array_equal(actions[:, :7], file["data/demo_2/joint_velocities"])
        np.testing.assert_array_equal(actions[:, 7:], file["data/demo_2/gripper_actuations"])


def test_isaac_lab_states_line_up_with_the_actions_that_follow_them(tmp_path, caplog):
    arguments = {"env_name": "", "type": 2, "sim_args": {"dt": 0.01, "decimation": 5}}
    with h5py.File(tmp_path / "isaac.hdf5", "w") as file:
        demo = file.create_group("data/demo_0")
        file["data"].attrs["env_args"] = json.dumps(arguments)
        demo.attrs.update(num_samples=3, success=True, seed=7)
        demo["actions"], demo["processed_actions"] = np.ones((3, 2)), np.zeros((3, 4))
        demo["obs/policy/joint_pos"], demo["obs/prompt"] = np.ones((3, 9)), ["stack"] * 3
        demo["initial_state/articulation/robot/joint_position"] = [[0.0]]
        demo["states/articulation/robot/joint_position"] = [[1.0], [2.0], [3.0]]
    with caplog.at_level("INFO"):
        dataset = open_dataset(tmp_path / "isaac.hdf5")
    assert (dataset.format, dataset.task, dataset.spec.rate) == ("isaac-lab", None, 20)
    assert dataset.entries == [Entry("demo_0", 3, success=True, seed=7)]
    assert list(dataset.spec.observations) == ["policy/joint_pos"]
    assert "passing over 'prompt'" in caplog.text
    episode = dataset.read("demo_0")
    assert episode.states["articulation/robot/joint_position"].ravel().tolist() == [0, 1, 2, 3]
    assert list(episode.extras) == ["processed_actions"]


def test_mimicgen_annotations_are_extras_and_not_observations(foreign):
    with h5py.File(foreign, "r+") as file:
        file["data"].attrs["env_args"] = '{"type": 1, "env_kwargs": {"control_freq": 20}}'
        for demo in file["data"].values():
            demo["datagen_info/eef_pose"], demo["src_demo_inds"] = np.ones((3, 4, 4)), [4, 2]
    dataset = open_dataset(foreign)
    assert (dataset.format, dataset.spec.rate) == ("mimicgen", 20)
    assert list(dataset.spec.observations) == ["pos"]
    assert list(dataset.read("demo_0").extras) == ["datagen_info/eef_pose"]


@pytest.mark.parametrize("late", [1, 0], ids=["as LIBERO writes it", "made again in step"])
def test_libero_pairs_each_action_with_what_was_seen_before_it(tmp_path, caplog, late):
    actions = np.random.default_rng(0).normal(size=(5, 2))
    joints = np.vstack([np.zeros(2), actions.cumsum(axis=0)])
    with h5py.File(tmp_path / "libero.hdf5", "w") as file:
        demo = file.create_group("data/demo_0")
        file["data"].attrs["problem_info"] = '{"language_instruction": "open the drawer"}'
        demo["actions"], demo["rewards"] = actions, [0, 0, 0, 0, 1]
        demo["states"] = np.column_stack([np.arange(5), joints[:5], np.ones(5)])
        demo["obs/joint_states"] = demo["robot_states"] = joints[late:][:5]
    with caplog.at_level("INFO"):
        dataset = open_dataset(tmp_path / "libero.hdf5")
    assert (dataset.format, dataset.entries[0].steps) == ("libero", 5 - late)
    assert ("first action is left out" in caplog.text) == late
    episode = dataset.read("demo_0")
    seen = episode.observations["joint_states"]
    np.testing.assert_allclose(np.diff(seen, axis=0), episode.actions[:4])
    np.testing.assert_array_equal(episode.states["flat"][:, 1:3], seen[: len(episode)])
    np.testing.assert_array_equal(episode.extras["robot_states"], seen[: len(episode)])
    assert episode.rewards[-1] == 1


def test_conversion_keeps_what_robomimic_needs_to_rebuild_the_simulator(foreign, tmp_path):
    arguments = '{"env_name": "Lift", "type": 1, "env_kwargs": {"control_freq": 20}}'
    with h5py.File(foreign, "r+") as file:
        file["data"].attrs.update(env_args=arguments, task="theirs", blob=np.void(b"\x80\0"))
        file["data/demo_10"].attrs["model_file"] = scene = "<mujoco/>" * 10_000
        del file["data/demo_0/obs"]
    data_convert(foreign, tmp_path / "ours.hdf5", skip_bad=True)
    with h5py.File(tmp_path / "ours.hdf5") as file:
        assert file["data"].attrs["env_args"] == arguments
        assert file["data/demo_9"].attrs["model_file"] == scene
        assert file["data/demo_9/actions"][0] == 10
    assert open_dataset(tmp_path / "ours.hdf5").task is None


def test_a_disk_that_fills_with_the_scenes_leaves_nothing(foreign, tmp_path, disk_with_room_for):
    with h5py.File(foreign, "r+") as file:
        for demo in file["data"].values():
            demo.attrs["model_file"] = "<mujoco/>" * 100_000
    with disk_with_room_for(500_000), pytest.raises(InputError, match=r"ours\.hdf5"):
        data_convert(foreign, tmp_path / "ours.hdf5")
    assert list(tmp_path.iterdir()) == [foreign]


def test_observations_may_be_one_array(tmp_path):
    with h5py.File(tmp_path / "plain.hdf5", "w") as file:
        file["data/demo_0/obs"], file["data/demo_0/actions"] = np.eye(3), np.ones((3, 1))
    episode = open_dataset(tmp_path / "plain.hdf5").read("demo_0")
    np.testing.assert_array_equal(episode.observations["observation"], np.eye(3))


@pytest.mark.parametrize(
    ("stored", "dtype", "seen", "arrange"),
    [
        ((3, 6, 8), "uint8", "image [6, 8, 3]", lambda a: a.transpose(0, 2, 3, 1)),
        ((40, 32), "float32", "image [40, 32, 1]", lambda a: a[..., None]),
        ((2, 3, 3), "float32", "vector [2, 3, 3]", lambda a: a),
        ((512, 3), "float32", "vector [512, 3]", lambda a: a),
    ],
)
def test_images_get_channels_last_and_matrices_stay_numbers(tmp_path, stored, dtype, seen, arrange):
    values = np.random.default_rng(0).integers(0, 256, (2, *stored)).astype(dtype)
    with h5py.File(tmp_path / "seen.hdf5", "w") as file:
        file["data/demo_0/obs/x"], file["data/demo_0/actions"] = values, np.ones((2, 1))
    dataset = open_dataset(tmp_path / "seen.hdf5")
    assert str(dataset.spec.observations["x"]) == f"{seen} {dtype}"
    np.testing.assert_array_equal(dataset.read("demo_0").observations["x"][:], arrange(values))


def test_an_odd_first_episode_is_the_one_that_is_blamed(foreign):
    with h5py.File(foreign, "r+") as file:
        del file["data/demo_0/actions"]
        file["data/demo_0/actions"] = np.ones((3, 5))
    dataset = open_dataset(foreign)
    assert dataset.spec.action.shape == (1,)
    with pytest.raises(InputError, match=r"demo_0, each step of 'actions' has shape \[5\]"):
        dataset.read("demo_0")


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
    assert known == ["observations", "actions", "extras", "partial"]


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


@pytest.mark.parametrize("place", ["obs", "states", "datagen_info"])
@pytest.mark.parametrize(
    ("arrays", "width", "message"),
    [(1, 10**8, "does not hold that many"), (400, 10**6, "over the limit")],
)
def test_a_small_file_cannot_ask_for_gigabytes(tmp_path, place, arrays, width, message):
    with h5py.File(tmp_path / "hollow.hdf5", "w") as file:
        file["data/demo_0/actions"] = np.ones((3, 1))
        for number in range(arrays):
            file.create_dataset(f"data/demo_0/{place}/{number}", (3, width), "f4")
    with pytest.raises(InputError, match=f"demo_0/.*{message}"):
        open_dataset(tmp_path / "hollow.hdf5").read("demo_0")
