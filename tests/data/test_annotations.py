import pytest

from imitate.core.errors import InputError
from imitate.data.annotations import annotated
from imitate.data.opening import open_dataset
from imitate.data.store import pack, save_mark, save_mask


def test_marks_are_changed_taken_back_and_packed(folder, tmp_path):
    first, second, third = open_dataset(folder).ids()
    save_mask(folder, "train", [first])
    for episode_id, mark in [(first, "bad"), (first, "good"), (second, "bad"), (third, "bad")]:
        save_mark(folder, episode_id, mark)
    save_mark(folder, third, None)
    dataset = open_dataset(folder)
    assert (dataset.marks, dataset.masks) == ({first: "good", second: "bad"}, {"train": [first]})

    pack(dataset, packed := tmp_path / "packed.hdf5")
    save_mark(packed, second, None)
    assert annotated(open_dataset(packed)).marks == {first: "good"}


def test_another_tools_file_is_left_alone(foreign):
    before = foreign.read_bytes()
    save_mark(foreign, "demo_3", "bad")
    save_mask(open_dataset(foreign), "mine", ["demo_1"])
    dataset = annotated(open_dataset(foreign))
    assert dataset.marks == {"demo_3": "bad"}
    assert (dataset.ids("mine"), dataset.ids("train")) == (["demo_1"], ["demo_2", "demo_10"])
    assert foreign.read_bytes() == before
    assert foreign.with_name("theirs.hdf5.annotations.json").is_file()


@pytest.mark.parametrize(
    ("episode_id", "mark", "words"),
    [("demo_99", "bad", "unknown episode"), ("demo_1", "god", "Did you mean 'good'")],
)
def test_a_bad_mark_is_not_saved(foreign, episode_id, mark, words):
    with pytest.raises(InputError, match=words):
        save_mark(foreign, episode_id, mark)
    assert list(foreign.parent.iterdir()) == [foreign]
