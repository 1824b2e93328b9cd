import cv2
import h5py
import numpy as np
import pytest

from imitate.core.errors import InputError
from imitate.data.opening import open_dataset

COLOURS = np.array([[200, 30, 30], [30, 200, 30], [30, 30, 200]], np.uint8)
PICTURES = np.broadcast_to(COLOURS[:, None, None], (3, 16, 24, 3)).copy()
JPEGS = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in PICTURES]


def padded(jpegs):
    width = max(map(len, jpegs)) + 9
    return np.array([np.frombuffer(jpeg.ljust(width, b"\0"), np.uint8) for jpeg in jpegs])


def ragged(jpegs):
    rows = np.empty(len(jpegs), h5py.vlen_dtype(np.uint8))
    for row, jpeg in enumerate(jpegs):
        rows[row] = np.frombuffer(jpeg, np.uint8)
    return rows


def write(path, number=0, camera=PICTURES):
    with h5py.File(path, "w") as file:
        file["observations/qpos"] = np.full((3, 14), number, np.float32)
        file["observations/images/top"] = camera
        file["action"], file["base_action"] = np.full((3, 14), number + 0.5), np.ones((3, 2))
        file["compress_len"] = np.ones((3, 3))
    return path


def test_a_folder_is_one_dataset_in_numerical_order(tmp_path):
    for number in (10, 2):
        write(tmp_path / f"episode_{number}.hdf5", number)
    dataset = open_dataset(tmp_path)
    assert (dataset.format, dataset.ids()) == ("aloha", ["episode_2", "episode_10"])
    episode = dataset.read("episode_10")
    assert (episode.observations["qpos"][0, 0], episode.actions[0, 0]) == (10, 10.5)
    np.testing.assert_array_equal(episode.observations["images/top"][:], PICTURES)
    assert (dataset.spec.rate, list(episode.extras)) == (None, ["base_action"])


@pytest.mark.parametrize("store", [padded, ragged, lambda jpegs: np.array(jpegs, "S")])
def test_jpeg_frames_come_back_in_the_colours_that_were_recorded(tmp_path, store):
    dataset = open_dataset(write(tmp_path / "episode_0.hdf5", camera=store(JPEGS)))
    assert str(dataset.spec.observations["images/top"]) == "image [16, 24, 3] uint8"
    frames = dataset.read("episode_0").observations["images/top"]
    np.testing.assert_allclose(frames[[2, 0, 2]].astype(int), PICTURES[[2, 0, 2]], atol=3)


def test_a_mobile_base_joins_the_action_on_request(tmp_path):
    dataset = open_dataset(write(tmp_path / "episode_0.hdf5"), actions="action,base_action")
    assert dataset.read("episode_0").actions[0].tolist() == [0.5] * 14 + [1, 1]


def test_a_torn_jpeg_and_a_torn_file_are_named_and_can_be_skipped(tmp_path):
    write(tmp_path / "episode_0.hdf5").write_bytes(b"")
    write(tmp_path / "episode_1.hdf5", camera=padded([JPEGS[0], JPEGS[1][:-20], JPEGS[2]]))
    write(tmp_path / "episode_2.hdf5", camera=padded(JPEGS))
    dataset = open_dataset(tmp_path)
    with pytest.raises(InputError, match=r"episode_0\.hdf5 is empty"):
        dataset.read("episode_0")
    with pytest.raises(InputError, match=r"episode_1\.hdf5: .*top is not a whole JPEG.* step 1"):
        dataset.read("episode_1").observations["images/top"][:]
    assert open_dataset(tmp_path, skip_bad=True).ids() == ["episode_2"]


@pytest.mark.parametrize("speed", [0.0, 0.1])
def test_a_base_that_moves_is_not_left_out_in_silence(tmp_path, caplog, speed):
    with h5py.File(tmp_path / "episode_0.hdf5", "w") as file:
        file["observations/qpos"], file["action"] = np.ones((3, 14)), np.ones((3, 14))
        file["base_action"] = np.full((3, 2), speed)
    open_dataset(tmp_path)
    assert ("--actions action,base_action" in caplog.text) == bool(speed)
