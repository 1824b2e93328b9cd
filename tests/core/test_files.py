import os

import pytest

from imitate.core.errors import InputError
from imitate.core.files import require_exists, require_writable, write_bytes, written_aside


def test_the_old_file_stays_whole_until_the_new_one_is(tmp_path):
    path = tmp_path / "policy.bin"
    write_bytes(path, b"old")
    with written_aside(path) as aside:
        aside.write_bytes(b"new")
        assert path.read_bytes() == b"old"
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"policy.bin": b"new"}


def test_an_interrupted_write_leaves_the_old_file_and_no_litter(tmp_path):
    def write_half(path):
        with written_aside(path) as aside:
            aside.write_bytes(b"ne")
            raise KeyboardInterrupt

    write_bytes(tmp_path / "policy.bin", b"old")
    with pytest.raises(KeyboardInterrupt):
        write_half(tmp_path / "policy.bin")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == {"policy.bin": b"old"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("taken", "already exists.*--overwrite"),
        ("folder", "is a folder"),
        ("pipe", "not an ordinary file"),
        ("taken/out", "is a file, not a folder"),
        pytest.param("x" * 300, "too long", id="long"),
    ],
)
def test_a_path_that_cannot_be_written_is_found_early(tmp_path, name, words):
    (tmp_path / "taken").write_text("mine")
    (tmp_path / "folder").mkdir()
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match=words):
        require_writable(tmp_path / name, overwrite=False)


def test_checking_a_path_makes_its_folder_and_nothing_else(tmp_path):
    require_writable(tmp_path / "runs" / "out", overwrite=False)
    assert list(tmp_path.rglob("*")) == [tmp_path / "runs"]


def test_a_missing_file_suggests_its_nearest_neighbour(tmp_path):
    (tmp_path / "demos.hdf5").touch()
    with pytest.raises(InputError, match=r"does not exist\. Did you mean .*demos\.hdf5\?"):
        require_exists(tmp_path / "demo.hdf5", "dataset")


def test_a_path_that_the_system_refuses_is_bad_input(tmp_path):
    with pytest.raises(InputError, match=r"cannot read .*too long"):
        require_exists(tmp_path / ("x" * 300), "dataset")
