import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace

import h5py
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from imitate.core.errors import InputError
from imitate.data.opening import open_dataset
from imitate.data.store import Store, pack, save_mask

OPTIONAL = [
    *("rewards", "terminated", "truncated", "success", "timestamps", "states"),
    *("acted_by", "proposed_actions", "stop_reason", "seed"),
]


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for name in expected:
            assert_same(found[name], expected[name])
    elif isinstance(expected, np.ndarray):
        assert found.shape == expected.shape
        np.testing.assert_array_equal(found[:], expected, strict=expected.dtype.kind != "U")
    else:
        assert (found, type(found)) == (expected, type(expected))


@settings(max_examples=15)
@given(steps=st.integers(0, 5), final=st.booleans(), unknown=st.sets(st.sampled_from(OPTIONAL)))
@example(steps=3, final=True, unknown=set())
@example(steps=0, final=True, unknown=set())
@example(steps=1, final=False, unknown=set(OPTIONAL))
def test_every_field_comes_back_and_unknown_stays_unknown(
    tmp_path_factory, spec, make_episode, steps, final, unknown
):
    folder = tmp_path_factory.mktemp("round-trip")
    episode = make_episode(7, steps, final, **dict.fromkeys(unknown))
    episode_id = Store(folder, spec, "toy").append(episode)
    pack(open_dataset(folder), folder / "packed.hdf5")
    for dataset in (open_dataset(folder), open_dataset(folder / "packed.hdf5")):
        assert (dataset.format, dataset.task, dataset.spec) == ("imitate", "toy", spec)
        assert list(dataset.spec.observations) == ["wrist", "arm/pose", "cell"]
        (entry,) = dataset.entries
        assert (entry.steps, entry.success, entry.seed) == (steps, episode.success, episode.seed)
        found = dataset.read(episode_id)
        for field in fields(episode):
            assert_same(getattr(found, field.name), getattr(episode, field.name))


def test_packed_file_has_robomimics_layout(folder, tmp_path, make_episode):
    save_mask(folder, "train", open_dataset(folder).ids()[1:])
    save_mask(folder, "valid", [])
    pack(open_dataset(folder), tmp_path / "packed.hdf5")
    with h5py.File(tmp_path / "packed.hdf5") as file:
        assert list(file["data"]) == ["demo_0", "demo_1", "demo_2"]
        assert file["data"].attrs["total"] == 12
        arguments = json.loads(file["data"].attrs["env_args"])
        assert arguments == {"env_name": "toy", "type": 2, "env_kwargs": {}}
        assert file["mask/train"][:].tolist() == [b"demo_1", b"demo_2"]
        assert file["mask/valid"].shape == (0,)
        demo, episode = file["data/demo_1"], make_episode(1, 4)
        assert demo.attrs["num_samples"] == 4
        assert demo["dones"][:].tolist() == [0, 0, 0, 1]
        assert demo["states"].shape == (4, 9)
        assert_same(demo["actions"], episode.actions)
        assert_same(demo["rewards"], episode.rewards)
        assert_same(demo["obs/wrist"], episode.observations["wrist"][:4])
    assert open_dataset(tmp_path / "packed.hdf5").masks == open_dataset(folder).masks


def test_appending_changes_no_finished_file(folder, spec, make_episode):
    before = {path: path.read_bytes() for path in folder.glob("episodes/*")}
    store = Store(folder, spec, "toy")
    store.append(make_episode(9))
    assert [entry.seed for entry in store.earlier] == [0, 1, 2]
    assert [entry.seed for entry in open_dataset(folder).entries] == [0, 1, 2, 9]
    assert {path: path.read_bytes() for path in before} == before


def test_another_task_or_spec_is_not_mixed_in(folder, spec):
    with pytest.raises(InputError, match=r"episodes of toy, not other\. Name a new folder"):
        Store(folder, spec, "other")
    with pytest.raises(InputError, match="Hz"):
        Store(folder, replace(spec, rate=50.0), "toy")


def test_an_episode_that_could_not_be_read_back_is_not_written(folder, spec, make_episode):
    with pytest.raises(InputError, match=r"'actions' has shape \[3\]"):
        Store(folder, spec, "toy").append(make_episode(actions=np.zeros((4, 3))))
    assert len(open_dataset(folder).entries) == 3


def test_a_folder_of_other_files_is_left_alone_but_hidden_ones_do_not_count(tmp_path, spec):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="holds other files"):
        Store(tmp_path, spec, "toy")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]
    (tmp_path / "thesis.tex").rename(tmp_path / ".DS_Store")
    assert Store(tmp_path, spec, "toy").earlier == []


def test_a_full_disk_loses_nothing_and_recording_resumes(
    folder, spec, make_episode, disk_with_room_for
):
    store = Store(folder, spec, "toy")
    with pytest.raises(InputError, match=r"cannot write.*has room"), disk_with_room_for(2000):
        store.append(make_episode(8))
    assert len(list((folder / "episodes").iterdir())) == 3
    store.append(make_episode(9))
    dataset = open_dataset(folder)
    assert [dataset.read(episode_id).seed for episode_id in dataset.ids()] == [0, 1, 2, 9]


def test_an_index_with_no_room_does_not_stop_a_recording(
    folder, spec, make_episode, disk_with_room_for
):
    store = Store(folder, spec, "toy")
    (folder / "index.jsonl").write_text(" " * 99_990)
    with disk_with_room_for(100_000):
        store.append(make_episode(9))
    assert [entry.seed for entry in open_dataset(folder).entries] == [0, 1, 2, 9]


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 1])
def test_packing_onto_a_full_disk_says_so_and_leaves_nothing(
    folder, tmp_path, disk_with_room_for, share
):
    dataset, path = open_dataset(folder), tmp_path / "packed.hdf5"
    pack(dataset, path)
    room = int((path.stat().st_size - 1) * share)
    path.unlink()
    with pytest.raises(InputError, match=r"cannot write.*has room"), disk_with_room_for(room):
        pack(dataset, path)
    assert list(tmp_path.iterdir()) == [folder]


def test_masks_saved_at_once_are_all_kept(folder):
    ids = open_dataset(folder).ids()
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: save_mask(folder, f"m{n}", [ids[n % 3]]), range(12)))
    assert open_dataset(folder).masks == {f"m{n}": [ids[n % 3]] for n in range(12)}


@pytest.mark.parametrize(
    ("name", "ids", "words"), [("good", ["nobody"], "episode nobody"), ("a/b", [], "Use letters")]
)
def test_a_bad_mask_is_not_saved(folder, name, ids, words):
    with pytest.raises(InputError, match=words):
        save_mask(folder, name, ids)
    assert open_dataset(folder).masks == {}
