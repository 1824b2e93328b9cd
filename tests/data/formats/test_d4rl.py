import h5py
import numpy as np
import pytest

from imitate.core.errors import InputError
from imitate.data.opening import open_dataset

STEPS = np.arange(10)
POSITIONS = STEPS[:, None] * 1.0


@pytest.fixture
def flat(tmp_path):
    def write(**arrays):
        with h5py.File(tmp_path / "flat.hdf5", "w") as file:
            file["metadata/algorithm"] = "SAC"
            for name, values in (
                {"observations": POSITIONS, "actions": -POSITIONS} | arrays
            ).items():
                chunks = (min(3, len(values)), *np.shape(values)[1:])
                file.create_dataset(name, data=values, chunks=chunks, compression="gzip")
        return tmp_path / "flat.hdf5"

    return write


def endings(dataset):
    return [(len(e), e.terminated, e.truncated) for e in map(dataset.read, dataset.ids())]


@pytest.mark.parametrize(
    ("name", "episodes", "steps"), [("fetch-push", 3, 150), ("maze2d-umaze", 137, 10_000)]
)
def test_public_files_have_their_true_counts_and_h5pys_values(public_file, name, episodes, steps):
    path = public_file(f"d4rl/{name}.hdf5")
    dataset = open_dataset(path)
    assert (dataset.format, len(dataset.entries)) == ("d4rl", episodes)
    assert sum(entry.steps for entry in dataset.entries) == steps
    read = [dataset.read(episode_id) for episode_id in dataset.ids()]
    ours = {
        "observations": [e.observations["observation"][: len(e)] for e in read],
        "next_observations": [e.observations["observation"][1:] for e in read],
        "actions": [e.actions for e in read],
        "rewards": [e.rewards for e in read],
        "terminals": [(np.arange(len(e)) == len(e) - 1) & e.terminated for e in read],
    }
    with h5py.File(path) as file:
        for key in filter(file.__contains__, ours):
            np.testing.assert_array_equal(np.concatenate(ours[key]), file[key][:], strict=True)


def test_a_timeout_is_not_a_terminal_and_the_unfinished_tail_is_kept(flat):
    dataset = open_dataset(flat(terminals=STEPS == 2, timeouts=(STEPS == 6)[:, None] * 1.0))
    assert endings(dataset) == [(3, True, False), (4, False, True), (3, False, True)]
    for number, rows in [(2, STEPS[7:]), (0, STEPS[:3]), (1, STEPS[3:7])]:
        np.testing.assert_array_equal(dataset.read(f"episode_{number}").actions[:, 0], -rows)


def test_with_no_flags_it_is_one_episode_and_says_so(flat, caplog):
    with caplog.at_level("INFO"):
        assert endings(open_dataset(flat())) == [(10, None, None)]
    assert "--episode-steps" in caplog.text


def test_a_time_limit_counts_from_the_last_terminal(flat):
    dataset = open_dataset(flat(terminals=STEPS == 1), episode_steps=4)
    assert endings(dataset) == [(2, True, None), (4, False, True), (4, False, True)]


def test_unmarked_timeouts_are_found_where_observations_do_not_follow_on(flat):
    later = np.where(POSITIONS == 5, 99, POSITIONS + 1)
    dataset = open_dataset(flat(terminals=STEPS < 0, next_observations=later))
    assert [entry.steps for entry in dataset.entries] == [6, 4]
    assert dataset.read("episode_0").observations["observation"][-2:, 0].tolist() == [5, 99]


def test_images_end_with_the_next_observation(flat):
    pictures = np.random.default_rng(0).integers(0, 256, (11, 4, 5, 3), np.uint8)
    path = flat(observations=pictures[:-1], next_observations=pictures[1:], timeouts=STEPS == 3)
    frames = open_dataset(path).read("episode_1").observations["observation"]
    np.testing.assert_array_equal(frames[[[6, 0], [2, 6]],], pictures[4:][[[6, 0], [2, 6]],])
    np.testing.assert_array_equal(frames[-1], pictures[-1])


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"rewards": STEPS[:8]}, "'rewards' has 8 rows, but the file has 10 steps"),
        ({"observations": POSITIONS[:9]}, "'observation' has 9 rows"),
        ({"terminals": STEPS * 0.5}, "step 1 has 0.5 for 'terminals', which must be 0 or 1"),
        ({"action": POSITIONS}, "both 'action' and 'actions' could hold the actions"),
        ({"episode_ends": [4, 3]}, "'episode_ends' should be whole numbers that rise"),
    ],
)
def test_arrays_that_disagree_are_named(flat, arrays, words):
    with pytest.raises(InputError, match=rf"flat\.hdf5: {words}"):
        open_dataset(flat(**arrays))


def test_an_absurd_number_of_steps_is_refused_at_once(tmp_path):
    with h5py.File(tmp_path / "vast.hdf5", "w") as file:
        file.create_dataset("actions", (2**50, 2), "f4", chunks=(8, 2))
    with pytest.raises(InputError, match="must have 1 to 100,000,000"):
        open_dataset(tmp_path / "vast.hdf5")


def test_d3rlpy_marks_the_ends_of_episodes_apart_from_terminals(tmp_path):
    with h5py.File(tmp_path / "d.h5", "w") as file:
        file["observations"], file["actions"] = np.ones((7, 2)), np.ones(7)
        file["terminals"], file["episode_terminals"] = [0, 1, 1, 0, 0, 0, 0], [0, 0, 1, 0, 1, 0, 1]
    dataset = open_dataset(tmp_path / "d.h5")
    endings = [(len(e), e.terminated) for e in map(dataset.read, dataset.ids())]
    assert endings == [(3, True), (2, False), (2, False)]
    assert list(dataset.spec.observations) == ["observation"]


def test_a_log_that_names_only_its_clock_takes_actions_from_any_array(tmp_path):
    with h5py.File(tmp_path / "log.hdf5", "w") as file:
        file["timestamp"], file["tool"] = np.arange(3) / 10, np.eye(3)
    episode = open_dataset(tmp_path / "log.hdf5", actions="next:tool").read("episode_0")
    np.testing.assert_array_equal(episode.actions, np.eye(3)[1:])
