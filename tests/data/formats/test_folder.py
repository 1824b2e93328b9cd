import shutil

import h5py
import pytest

from imitate.core.errors import InputError
from imitate.data import hdf5
from imitate.data.opening import open_dataset
from imitate.data.store import Store, pack


def summary(folder):
    return [(entry.seed, entry.steps, entry.success) for entry in open_dataset(folder).entries]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda index: index.unlink(),
        lambda index: index.write_bytes(index.read_bytes()[:-9]),
        lambda index: index.write_bytes(b'\0\xff\n[]\n{"id": 3}\n{"id": "gone", "steps": 1}'),
    ],
    ids=["lost", "torn", "nonsense"],
)
def test_a_bad_index_loses_nothing_and_the_next_recording_mends_it(
    folder, spec, make_episode, monkeypatch, spoil
):
    spoil(folder / "index.jsonl")
    assert summary(folder) == [(0, 3, True), (1, 4, False), (2, 5, True)]
    Store(folder, spec, "toy").append(make_episode(3, steps=6))

    opened, open_for_real = [], hdf5.opened
    monkeypatch.setattr(hdf5, "opened", lambda path: opened.append(path) or open_for_real(path))
    assert summary(folder) == [(0, 3, True), (1, 4, False), (2, 5, True), (3, 6, False)]
    assert len(opened) == 1


@pytest.mark.parametrize("keep_index", [True, False])
@pytest.mark.parametrize("position", [0, 1])
def test_one_damaged_file_is_named_and_the_others_stay_usable(
    folder, spec, make_episode, position, keep_index
):
    path = sorted(folder.glob("episodes/*"))[position]
    whole = path.read_bytes()
    path.write_bytes(whole[:500])
    if not keep_index:
        (folder / "index.jsonl").unlink()
    Store(folder, spec, "toy").append(make_episode(3, steps=6))
    dataset = open_dataset(folder)
    with pytest.raises(InputError, match=rf"{path.name} is truncated.*move that file out"):
        dataset.read(path.stem)
    others = [dataset.read(name).seed for name in dataset.ids() if name != path.stem]
    assert others == [1 - position, 2, 3]

    path.write_bytes(whole)
    assert [steps for _, steps, _ in summary(folder)] == [3, 4, 5, 6]


def test_deleting_a_file_removes_its_episode_and_unfinished_files_do_not_count(folder):
    min(folder.glob("episodes/*")).rename(folder / "episodes" / ".3fa9.partial.hdf5")
    assert summary(folder) == [(1, 4, False), (2, 5, True)]


def test_a_file_of_another_task_or_of_many_episodes_is_not_misread(
    folder, foreign, tmp_path, spec, make_episode
):
    pack(open_dataset(folder), folder / "episodes" / "packed.hdf5")
    stranger = Store(tmp_path / "other", spec, "juggling").append(make_episode())
    shutil.copy(tmp_path / "other" / "episodes" / f"{stranger}.hdf5", folder / "episodes")
    shutil.copy(foreign, folder / "episodes")
    with pytest.raises(InputError, match="its task is juggling, but the folder's is toy"):
        open_dataset(folder).read(stranger)
    with pytest.raises(InputError, match="Imitate did not write it"):
        open_dataset(folder).read("theirs")
    with pytest.raises(InputError, match="holds 3 episodes, not one"):
        open_dataset(folder).read("packed")


def test_an_id_is_not_a_path(folder, foreign):
    with pytest.raises(InputError, match="unknown episode"):
        open_dataset(folder).read("../../theirs")


def test_a_folder_from_a_newer_release_asks_for_an_upgrade(folder):
    for path in folder.glob("episodes/*"):
        with h5py.File(path, "r+") as file:
            file.attrs["imitate_format"] = 2
    with pytest.raises(InputError, match=r"format version 2.*Upgrade"):
        open_dataset(folder)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"masks": ', "is not JSON"),
        ('{"mask": {}}', "Did you mean 'masks'"),
        ('{"imitate_format": 2, "marks": {}}', "format version 2.*Upgrade"),
    ],
)
def test_bad_annotations_are_explained(folder, text, words):
    (folder / "annotations.json").write_text(text)
    with pytest.raises(InputError, match=rf"annotations\.json.*{words}"):
        open_dataset(folder)


def test_the_wrong_folder_points_to_the_dataset_nearby(folder):
    with pytest.raises(InputError, match=r"no episodes.*Did you mean .*demos\?"):
        open_dataset(folder / "episodes")
