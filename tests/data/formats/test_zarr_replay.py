import json
import shutil

import numpy as np
import pytest
import zarr

from imitate.core.errors import InputError
from imitate.data.opening import open_dataset

RANDOM = np.random.default_rng(0)
PIXELS = RANDOM.integers(0, 256, (10, 32, 40, 3), np.uint8)
ACTIONS = RANDOM.normal(size=(10, 2)).astype("f4")


def buffer(path, version=2, ends=(3, 10), **arrays):
    root = zarr.open_group(path, mode="w", zarr_format=version)
    root.create_array("meta/episode_ends", data=np.array(ends))
    for name, values in ({"action": ACTIONS} | arrays).items():
        if values is not None:
            root.create_array(f"data/{name}", data=values, chunks=(4, *values.shape[1:]))
    return path


def describe(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_pusht_equals_what_zarr_reads(public_file):
    path = public_file("zarr/pusht.zarr")
    dataset, theirs = open_dataset(path), zarr.open_group(path, mode="r")
    assert (len(dataset.entries), sum(e.steps for e in dataset.entries)) == (206, 25_650)
    assert str(dataset.spec.observations["img"]) == "image [96, 96, 3] uint8"
    assert dataset.spec.rate is None
    for number in (1, 205):
        rows = slice(*theirs["meta/episode_ends"][number - 1 : number + 1])
        episode = dataset.read(f"episode_{number}")
        np.testing.assert_array_equal(episode.actions, theirs["data/action"][rows])
        for name in ("img", "keypoint", "n_contacts", "state"):
            assert np.array_equal(episode.observations[name][:], theirs["data"][name][rows])


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("zipped", [None, ".", "b.zarr"])
def test_versions_folders_and_zips_read_alike(tmp_path, version, zipped):
    extra = {"arm/pos": ACTIONS * 2, "timestamp": np.arange(10) / 7}
    path = buffer(tmp_path / "in" / "b.zarr", version, img=PIXELS, **extra)
    if zipped:
        root = path if zipped == "." else path.parent
        path = shutil.make_archive(tmp_path / "b", "zip", root, zipped)
    episode = open_dataset(path).read("episode_1")
    np.testing.assert_array_equal(episode.actions, ACTIONS[3:])
    np.testing.assert_array_equal(episode.observations["arm/pos"], ACTIONS[3:] * 2)
    np.testing.assert_array_equal(episode.timestamps, np.arange(3, 10) / 7)
    for steps in (2, -1, [6, 0, 0, 3], slice(1, None, 2), slice(0, 0), np.array([[1, 0], [5, 1]])):
        np.testing.assert_array_equal(episode.observations["img"][steps], PIXELS[3:][steps])


@pytest.mark.parametrize(
    "stored", [PIXELS.astype("f4"), PIXELS.astype("f4") / 255, PIXELS.transpose(0, 3, 1, 2)]
)
def test_bytes_in_disguise_become_bytes(tmp_path, stored):
    frames = open_dataset(buffer(tmp_path / "b", img=stored)).read("episode_0").observations["img"]
    np.testing.assert_array_equal(frames[:], PIXELS[:3], strict=True)


def test_floats_are_never_rounded_in_silence(tmp_path):
    fine, late = PIXELS + 0.25, PIXELS.astype("f4")
    late[8] += 0.5
    episode = open_dataset(buffer(tmp_path / "b", fine=fine, late=late)).read("episode_1")
    np.testing.assert_array_equal(episode.observations["fine"][:], fine[3:])
    with pytest.raises(InputError, match="'data/late' begins as 8-bit.* row 8"):
        episode.observations["late"][:]


def test_without_actions_any_array_can_be_named(tmp_path):
    path = buffer(tmp_path / "b", action=None, pos=ACTIONS)
    assert open_dataset(path).read("episode_1").actions.shape == (7, 0)
    episode = open_dataset(path, actions="next:pos").read("episode_1")
    np.testing.assert_array_equal(episode.actions, ACTIONS[4:])


def test_pickled_array_is_left_unread(tmp_path, caplog):
    path = buffer(tmp_path / "b", pos=ACTIONS, things=ACTIONS)
    describe(path / "data/things/.zarray", filters=[{"id": "pickle"}])
    assert list(open_dataset(path).read("episode_0").observations) == ["pos"]
    assert "'data/things' is left out, since it is stored with the codec pickle" in caplog.text
    describe(path / "meta/episode_ends/.zarray", compressor={"id": "pickle"})
    with pytest.raises(InputError, match="episode_ends' is stored with the codec pickle"):
        open_dataset(path)


def test_pickle_inside_a_shard_is_left_unread(tmp_path):
    path = buffer(tmp_path / "b", 3, things=ACTIONS)
    shard = {
        "name": "sharding_indexed",
        "configuration": {"codecs": [{"name": "numcodecs.pickle"}]},
    }
    describe(path / "data/things/zarr.json", codecs=[shard])
    assert not open_dataset(path).spec.observations


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("data/action", {"chunks": [10**10, 2]}, "a chunk of 'data/action' would take"),
        ("data/action", {"shape": [10, 10**10]}, "one step of 'data/action' would take"),
        ("data/action", {"shape": [9, 2]}, "'data/action' has 9 rows, but .* counts 10"),
        ("meta/episode_ends", {"shape": [10**9]}, "episode_ends' would take"),
    ],
)
def test_false_sizes_are_refused(tmp_path, file, changes, message):
    describe(buffer(tmp_path / "b") / file / ".zarray", **changes)
    with pytest.raises(InputError, match=message):
        open_dataset(tmp_path / "b")


def test_lengths_in_place_of_ends_are_refused(tmp_path):
    with pytest.raises(InputError, match="running total"):
        open_dataset(buffer(tmp_path / "b", ends=(7, 3)))


def test_damaged_chunk_costs_only_its_episode(tmp_path):
    (buffer(tmp_path / "b") / "data/action/2.0").write_bytes(b"torn")
    with pytest.raises(InputError, match="'data/action' in episode_1 is damaged"):
        open_dataset(tmp_path / "b").read("episode_1")
    assert open_dataset(tmp_path / "b", skip_bad=True).ids() == ["episode_0"]


def test_outcomes_and_next_values_are_not_observed(tmp_path):
    root = zarr.open_group(tmp_path / "buffer.zarr", mode="w")
    root.create_array("meta/episode_ends", data=np.array([3]))
    for name in ("action", "state", "next_state", "done"):
        root.create_array(f"data/{name}", data=np.ones((3, 1)))
    episode = open_dataset(tmp_path / "buffer.zarr").read("episode_0")
    assert (list(episode.observations), set(episode.extras)) == (["state"], {"next_state", "done"})
