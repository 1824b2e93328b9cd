import io
import zipfile

import numpy as np
import pytest

from imitate.core.errors import InputError
from imitate.data.opening import open_dataset

SEEN = np.arange(24.0).reshape(8, 3)
DONE = np.arange(6.0).reshape(6, 1)


class Trap:
    """Unpickling one makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (self.path, "w")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("store", [np.asarray, np.asfortranarray, lambda a: a.astype(">f4")])
@pytest.mark.parametrize(
    "marks",
    [
        {"dones": [0, 1, 0, 0, 0, 1]},
        {"episode_starts": [1, 0, 1, 0, 0, 0]},
        {"episode_ends": [2, 6]},
        {"traj_lengths": [2, 4]},
        {"episode": [7, 7, 3, 3, 3, 3]},
        {"step": [0, 1, 0, 1, 2, 3]},
    ],
)
def test_episodes_are_parted_by_whatever_marks_them(tmp_path, save, store, marks):
    save(tmp_path / "a.npz", obs=store(SEEN[:6]), actions=DONE, **marks)
    dataset = open_dataset(tmp_path / "a.npz")
    assert (dataset.format, [entry.steps for entry in dataset.entries]) == ("npz", [2, 4])
    episode = dataset.read("episode_1")
    np.testing.assert_array_equal(episode.observations["observation"], SEEN[2:6])
    np.testing.assert_array_equal(episode.actions, DONE[2:])
    assert (list(episode.observations), episode.terminated) == (["observation"], None)


def test_stacked_episodes_keep_their_final_observations(tmp_path):
    np.savez(
        tmp_path / "a.npz", obs=SEEN.reshape(2, 4, 3), acs=DONE.reshape(2, 3, 1), ep_rets=[1, 2]
    )
    episode = open_dataset(tmp_path / "a.npz").read("episode_1")
    np.testing.assert_array_equal(episode.observations["observation"], SEEN[4:])
    np.testing.assert_array_equal(episode.actions, DONE[3:])


def test_objects_are_never_unpickled(tmp_path, caplog):
    traps = np.array([Trap(str(tmp_path / "sprung"))] * 6)
    np.savez(tmp_path / "a.npz", obs=SEEN[:6], actions=DONE, infos=traps)
    with caplog.at_level("INFO"):
        assert len(open_dataset(tmp_path / "a.npz").read("episode_0")) == 6
    assert "passing over 'infos'" in caplog.text
    np.savez(tmp_path / "b.npz", obs=traps, actions=DONE)
    with pytest.raises(InputError, match=r"b\.npz: 'obs' .* never unpickled\. Save it as plain"):
        open_dataset(tmp_path / "b.npz")
    assert not (tmp_path / "sprung").exists()


def test_a_size_that_the_file_does_not_hold_is_refused(tmp_path):
    header = io.BytesIO()
    described = {"descr": "<f8", "fortran_order": False, "shape": (10, 2**40)}
    np.lib.format.write_array_header_1_0(header, described)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("actions.npy", header.getvalue())
    with pytest.raises(InputError, match=r"actions\.npy declares the shape \[10, 1099511627776\]"):
        open_dataset(tmp_path / "a.npz")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damage_anywhere_is_reported_or_harmless(tmp_path, save):
    save(tmp_path / "a.npz", actions=SEEN)
    whole, refused = (tmp_path / "a.npz").read_bytes(), 0
    for place in range(0, len(whole), 3):
        path = tmp_path / f"{place}.npz"
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            np.testing.assert_array_equal(open_dataset(path).read("episode_0").actions, SEEN)
        except InputError:
            refused += 1
    assert refused > len(whole) / 6


@pytest.mark.parametrize(("indices", "terminal"), [([2], [False, True]), ([], [True])])
def test_the_imitation_library_marks_episodes_by_where_to_split(tmp_path, indices, terminal):
    seen = SEEN[: 6 + len(terminal)]
    np.savez(tmp_path / "a.npz", obs=seen, acts=DONE, indices=indices, terminal=terminal)
    dataset = open_dataset(tmp_path / "a.npz")
    episodes = list(map(dataset.read, dataset.ids()))
    assert [episode.terminated for episode in episodes] == terminal
    assert [len(episode) for episode in episodes] == np.diff([0, *indices, 6]).tolist()
    assert np.vstack([e.observations["observation"] for e in episodes]).tolist() == seen.tolist()


@pytest.mark.parametrize(
    ("now", "later"),
    [("obs", "obs_next"), ("obs_old", "obs_new"), ("state", "new_state"), ("obs/a", "obs_next/a")],
)
def test_the_next_observation_is_never_an_input_whatever_its_name(tmp_path, now, later):
    np.savez(tmp_path / "a.npz", act=DONE, rew=np.ones(6), **{now: SEEN[:6], later: SEEN[1:7]})
    (seen,) = open_dataset(tmp_path / "a.npz").read("episode_0").observations.values()
    np.testing.assert_array_equal(seen, SEEN[:7])


def test_padding_is_not_taken_for_steps(tmp_path):
    np.savez(tmp_path / "a.npz", acs=DONE.reshape(2, 3, 1), ep_lens=[3, 2])
    with pytest.raises(InputError, match=r"add up to 6, the number of steps, not 5\. .* padding"):
        open_dataset(tmp_path / "a.npz")


@pytest.mark.parametrize("times", [[5, 4, 3, 2, 1, 0], [0, 1, 2, 4, 3, 5]])
def test_rows_out_of_order_are_not_taken_for_new_episodes(tmp_path, times):
    np.savez(tmp_path / "a.npz", actions=DONE, time=times)
    with pytest.raises(InputError, match=r"goes back, but not to its start\. Sort the rows"):
        open_dataset(tmp_path / "a.npz")


def test_milliseconds_since_1970_are_not_taken_for_seconds(tmp_path):
    np.savez(tmp_path / "a.npz", actions=DONE, timestamp=1.7e12 + 50 * np.arange(6))
    episode = open_dataset(tmp_path / "a.npz").read("episode_0")
    assert (episode.timestamps, list(episode.extras)) == (None, ["time"])
