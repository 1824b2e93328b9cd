import pickle
import shutil

import h5py
import numpy as np
import pytest

from imitate.core.errors import InputError
from imitate.data.opening import open_dataset, require_trainable


def test_a_dataset_with_actions_and_observations_is_trainable_until_they_are_taken(foreign):
    require_trainable(open_dataset(foreign))
    with pytest.raises(InputError, match=r"theirs\.hdf5 has no observations\. Record"):
        require_trainable(open_dataset(foreign, actions="pos"))


def test_an_unknown_layout_says_what_it_holds(tmp_path):
    with h5py.File(tmp_path / "weights.h5", "w") as file:
        file["kernel"] = np.ones(3)
    with pytest.raises(InputError, match=r"weights\.h5: it holds kernel, which is no layout in"):
        open_dataset(tmp_path / "weights.h5")


def test_a_rate_fills_a_gap_and_never_overrules_a_file(foreign, folder):
    assert open_dataset(foreign, rate=30).spec.rate == 30
    with pytest.raises(InputError, match=r"its rate is 12\.5 Hz, not 30"):
        open_dataset(folder, rate=30)


@pytest.mark.parametrize(
    ("reading", "words"), [({"episode_steps": 2}, "episode-steps"), ({"topics": "/a"}, "topics")]
)
def test_an_option_for_another_format_is_not_ignored(foreign, reading, words):
    with pytest.raises(InputError, match=f"Leave out --{words}"):
        open_dataset(foreign, **reading)


def test_bad_episodes_are_named_and_leave_the_masks_too(foreign, caplog):
    with h5py.File(foreign, "r+") as file:
        file["data/demo_2/actions"][1] = np.nan
        del file["data/demo_5/obs"]
    dataset = open_dataset(foreign, skip_bad=True)
    assert (len(dataset.entries), dataset.ids("train")) == (9, ["demo_10"])
    assert [message.split(":")[0] for message in caplog.messages] == [
        "Skipping demo_2",
        "Skipping demo_5",
    ]


def test_skipping_every_episode_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", actions=[[np.nan]])
    with pytest.raises(InputError, match="every episode is bad.* NaN"):
        open_dataset(tmp_path / "a.npz", skip_bad=True)


def test_an_absent_extra_gives_the_install_command(tmp_path, python):
    (tmp_path / "buffer.zarr").mkdir()
    (tmp_path / "buffer.zarr/.zgroup").write_text('{"zarr_format": 2}')
    code = "import sys, imitate; sys.modules['zarr'] = None; imitate.open_dataset('buffer.zarr')"
    assert "needs zarr, which is not installed. In your clone" in python("-c", code).stderr


def test_opening_imports_no_library_that_the_format_does_not_need(foreign, python):
    heavy = "{'av', 'cv2', 'mujoco', 'pyarrow', 'rosbags', 'torch', 'zarr'}"
    code = "import sys, imitate; imitate.open_dataset('theirs.hdf5')"
    code += f"; print({heavy} & set(sys.modules))"
    assert python("-c", code).stdout == "set()\n"


def test_a_folder_of_files_is_one_dataset_with_their_masks(foreign, tmp_path):
    shutil.copy(foreign, tmp_path / "more.hdf5")
    dataset = open_dataset(tmp_path)
    assert len(dataset.entries) == 22
    assert dataset.ids("train")[1:3] == ["more.hdf5/demo_10", "theirs.hdf5/demo_2"]
    assert dataset.read("theirs.hdf5/demo_7").actions[0] == 7


def test_a_folder_of_sheets_has_an_episode_for_each_and_says_things_once(tmp_path, caplog):
    for number in (1, 2, 10):
        (tmp_path / f"{number}.csv").write_text(f"x,who,action\n0,me,{number}\n")
    (tmp_path / "3.csv").write_text("x,who,action\n")
    with caplog.at_level("INFO"):
        dataset = open_dataset(tmp_path, skip_bad=True)
    assert [dataset.read(name).actions.item() for name in dataset.ids()] == [1, 2, 10]
    assert caplog.text.count("passing over 'who'") == caplog.text.count("Skipping 3.csv") == 1


def test_files_that_are_unlike_are_not_mixed(tmp_path):
    np.savez(tmp_path / "a.npz", actions=np.ones((2, 3)))
    np.savez(tmp_path / "b.npz", actions=np.ones((2, 4)))
    with pytest.raises(InputError, match=r"b\.npz is unlike a\.npz: the action has shape \[4\]"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("name", ["d4rl/fetch-push.hdf5", "maniskill/so101"])
def test_a_dataset_can_cross_into_another_process(public_file, name):
    dataset = open_dataset(public_file(name), actions="next:observation[0:2]")
    copy, first = pickle.loads(pickle.dumps(dataset)), dataset.ids()[0]
    np.testing.assert_array_equal(copy.read(first).actions, dataset.read(first).actions)


@pytest.mark.parametrize("name", ["a.hdf5", "a.npz", "a.csv", "a.zip", "a.bag", "main_data.hdf5"])
def test_a_git_lfs_pointer_is_called_one(tmp_path, name):
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    for path in [tmp_path / name] + [tmp_path] * (name != "a.zip"):
        with pytest.raises(InputError, match=f"{name} is a Git LFS pointer.*git lfs pull"):
            open_dataset(path)
