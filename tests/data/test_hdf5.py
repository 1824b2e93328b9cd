import contextlib
import os
from pathlib import Path

import h5py
import numpy as np
import pytest

from imitate.core.errors import InputError
from imitate.data.checks import episode_problem
from imitate.data.opening import open_dataset


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda whole: b"", r"is empty \(0 bytes\)\. Copy"),
        (lambda whole: whole[: len(whole) // 2], r"is truncated: .*download it again"),
        (lambda whole: whole[:20], r"is (truncated|damaged).*download it again"),
        (lambda whole: b"x,y\n1,2\n", r"is not an HDF5 file\. Give"),
    ],
)
def test_a_broken_file_is_named_with_its_cause_and_cure(foreign, spoil, words):
    foreign.write_bytes(spoil(foreign.read_bytes()))
    with pytest.raises(InputError, match=rf"theirs\.hdf5 {words}"):
        open_dataset(foreign)


def test_a_missing_file_suggests_the_nearest(foreign):
    with pytest.raises(InputError, match=r"does not exist\. Did you mean .*theirs\.hdf5"):
        open_dataset(foreign.with_name("their.h5"))


def test_damage_anywhere_in_our_file_is_bad_input_and_never_a_traceback(folder):
    path = min(folder.glob("episodes/*"))
    whole, problems = path.read_bytes(), []
    dataset = open_dataset(folder)
    for start in range(0, len(whole), 211):
        path.write_bytes(whole[:start] + b"\xff" * 4 + whole[start + 4 :])
        with contextlib.suppress(InputError):
            open_dataset(path)
        problems.append(episode_problem(dataset, path.stem))
    assert any(problems)
    assert all(path.stem in problem for problem in filter(None, problems))


def test_a_file_opens_while_the_caller_has_it_open_too(foreign):
    with h5py.File(foreign) as file:
        assert open_dataset(foreign).read("demo_3").actions[0] == 3
        assert file["data/demo_3/actions"][0] == 3


def test_no_file_stays_open(folder):
    before = len(list(Path("/dev/fd").iterdir()))
    dataset = open_dataset(folder)
    episodes = [dataset.read(episode_id) for episode_id in dataset.ids()]
    episodes[0].observations["wrist"][0]
    assert len(list(Path("/dev/fd").iterdir())) == before


@pytest.mark.parametrize(
    "steps",
    [0, -1, slice(None), slice(1, None, 2), slice(0), [3, 0, 0], np.array([[0, 1], [3, 2]])],
)
def test_images_are_indexed_by_step_like_an_array(folder, make_episode, steps):
    dataset = open_dataset(folder)
    frames = dataset.read(dataset.ids()[0]).observations["wrist"]
    expected = make_episode(0, 3).observations["wrist"]
    np.testing.assert_array_equal(frames[steps], expected[steps], strict=True)


def test_frames_that_share_a_compressed_chunk_come_in_the_order_asked(tmp_path):
    pictures = np.random.default_rng(0).integers(0, 256, (11, 4, 6, 3), np.uint8)
    with h5py.File(tmp_path / "packed.hdf5", "w") as file:
        file["data/demo_0/actions"] = np.ones((10, 1))
        for name, values in [("obs", pictures[:-1]), ("next_obs", pictures[1:])]:
            packing = {"chunks": (4, 2, 3, 1), "compression": "gzip"}
            file.create_dataset(f"data/demo_0/{name}/front", data=values, **packing)
    frames = open_dataset(tmp_path / "packed.hdf5").read("demo_0").observations["front"]
    steps = [9, 1, 10, 3, 1, 4, 10]
    np.testing.assert_array_equal(frames[steps], pictures[steps])


def test_images_stay_on_disk_until_they_are_indexed(foreign):
    with h5py.File(foreign, "r+") as file:
        shape, frame = (3, 40_000, 15_000, 3), (1, 100, 100, 3)
        for demo in file["data"].values():
            demo.create_dataset("obs/huge", shape, np.uint8, chunks=frame)
    frames = open_dataset(foreign).read("demo_0").observations["huge"]
    assert frames.shape == shape
    with pytest.raises(InputError, match=": /data.* 5,400,000,000 bytes at once, over the"):
        frames[:]


def external_link(demo, other):
    demo["rewards"] = h5py.ExternalLink(other, "secret")


def soft_link_to_external_link(demo, other):
    demo.file["door"] = h5py.ExternalLink(other, "/")
    demo["rewards"] = h5py.SoftLink("/door/secret")


def external_storage(demo, other):
    demo.create_dataset("rewards", (3,), "f8", external=[(other, 0, 24)])


def virtual_array(demo, other):
    layout = h5py.VirtualLayout((3,), "f8")
    layout[:] = h5py.VirtualSource(other, "secret", (3,))
    demo.create_virtual_dataset("rewards", layout)


@pytest.mark.parametrize(
    "lead_out", [external_link, soft_link_to_external_link, external_storage, virtual_array]
)
def test_values_never_come_from_another_file(foreign, tmp_path, lead_out):
    with h5py.File(tmp_path / "other.hdf5", "w") as other:
        other["secret"] = np.ones(3)
    with h5py.File(foreign, "r+") as file:
        lead_out(file["data/demo_0"], str(tmp_path / "other.hdf5"))
    with pytest.raises(InputError, match=r"rewards .* another file\. Copy its data in"):
        open_dataset(foreign).read("demo_0")


def test_a_linked_file_is_not_even_opened(foreign, tmp_path):
    os.mkfifo(tmp_path / "pipe")  # Opening it would wait for ever.
    with h5py.File(foreign, "r+") as file:
        soft_link_to_external_link(file["data/demo_0"], str(tmp_path / "pipe"))
    with pytest.raises(InputError, match="links to another file"):
        open_dataset(foreign).read("demo_0")


def test_links_within_a_file_are_followed_but_not_in_circles(foreign):
    with h5py.File(foreign, "r+") as file:
        file["paid"] = file["data/demo_1/paid"] = [1, 2, 3]
        file["data/demo_0/rewards"] = h5py.SoftLink("/paid")
        file["data/demo_1/rewards"] = h5py.SoftLink("./paid")
        file["data/demo_2/rewards"] = h5py.SoftLink("rewards")
        file["data/demo_3/obs/again"] = file["data/demo_3/obs"]
    dataset = open_dataset(foreign)
    assert [dataset.read(f"demo_{n}").rewards.tolist() for n in (0, 1)] == [[1, 2, 3]] * 2
    with pytest.raises(InputError, match="demo_2/rewards links to itself"):
        dataset.read("demo_2")
    with pytest.raises(InputError, match="demo_3/obs is nested over 16 deep"):
        dataset.read("demo_3")


def test_an_absurd_size_is_refused_before_it_is_allocated(foreign):
    with h5py.File(foreign, "r+") as file:
        file.create_dataset("data/demo_0/rewards", (2**50,), "f8", chunks=(8,))
    with pytest.raises(InputError, match="over the limit of 4,294,967,296"):
        open_dataset(foreign).read("demo_0")
