import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

import imitate
from imitate.data.dataset import Dataset
from tests.drifting import sound, write

SAMPLE = Path(__file__).parents[2] / "datasets" / "samples" / "v1"


def test_public_file_has_its_true_counts_and_no_problems(public_file):
    info = imitate.data_info(public_file("robomimic/fetch-pick-place.hdf5"))
    assert (info.format, info.episodes, info.steps, info.problems) == ("robomimic", 100, 5008, [])
    assert info.masks == {"first_10": 10, "first_25": 25}
    assert (info.action.shape, info.observations["observation"].shape) == ((4,), (25,))
    assert (info.successes, info.rate) == (None, None)


def test_a_damaged_episode_is_named_and_the_rest_are_described(tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "demos")
    damaged = folder / "episodes" / "0-first.hdf5"
    damaged.write_bytes(b"")
    info = imitate.data_info(folder)
    assert (info.task, info.episodes, info.steps) == ("fetch-reach", 2, 50)
    (problem,) = info.problems
    assert f"{damaged} is empty" in problem


def test_it_answers_without_importing_a_simulator_or_torch(python):
    run = python("-X", "importtime", "-m", "imitate", "data", "info", SAMPLE, "--json")
    result = json.loads(run.stdout)
    assert (result["episodes"], result["steps"], result["successes"]) == (1, 50, 1)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "h5py" in imported
    assert not imported & {"torch", "mujoco", "gymnasium", "cv2", "scipy"}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("d4rl/fetch-push.hdf5", None),
        ("minari/door-human", "the task failed in 19 of 25 episodes"),
        ("lerobot/so101-v3.0", "the actions are constant"),
        ("robomimic/robosuite-lift-raw.hdf5", "has no observations"),
        ("robomimic/robosuite-no-actions.hdf5", "has no actions"),
    ],
)
def test_public_files_have_the_problems_that_they_are_known_for(public_file, name, words):
    problems = imitate.data_info(public_file(name)).problems
    assert [words in problem for problem in problems] == [True] * bool(words)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda a: np.vstack([a[:1], a[:-1]]), "--shift-actions -1"),
        (lambda a: np.vstack([a[1:], a[-1:]]), "--shift-actions 1"),
        (lambda a: a * [1, 1, 0, 1], "action[2] at 0"),
        (lambda a: np.clip(200 * a, -1, 1), "saturated"),
    ],
)
def test_faults_put_into_a_public_file_are_found(public_file, tmp_path, change, words):
    path = shutil.copyfile(public_file("robomimic/fetch-pick-place.hdf5"), tmp_path / "d.hdf5")
    with h5py.File(path, "r+") as file:
        for demo in file["data"].values():
            demo["actions"][:] = change(demo["actions"][:])
    assert [words in problem for problem in imitate.data_info(path).problems] == [True]


@pytest.mark.parametrize("task", ["fetch-push", "arm-insert"])
def test_an_experts_recording_gets_no_complaint(tmp_path, task):
    imitate.record(task, tmp_path / "demos", by="expert", episodes=20, cameras="none")
    assert imitate.data_info(tmp_path / "demos").problems == []


@pytest.fixture
def flawed(tmp_path):
    """e1 is a copy of e0, and the index tells that e2 failed."""
    first, second, third = sound(3)
    return write(tmp_path / "d.hdf5", [first, first, replace(second, success=False), third])


def test_quick_reads_no_episode(flawed, monkeypatch):
    monkeypatch.delattr(Dataset, "read")
    info = imitate.data_info(flawed, quick=True)
    assert (info.episodes, info.checked, info.flagged) == (4, None, {"failed": ["e2"]})


def test_the_summary_comes_first_and_ctrl_c_keeps_what_was_found(flawed, python):
    run = python(
        "-c",
        f"""
import sys
from imitate.cli.main import main
from imitate.data.dataset import Dataset

def read(dataset, name, read=Dataset.read):
    print("reading", name, file=sys.stderr)
    if name == "e3":
        raise KeyboardInterrupt
    return read(dataset, name)

Dataset.read = read
sys.exit(main(["data", "info", "{flawed}"]))
""",
    )
    assert run.returncode == 130
    assert run.stderr.index("4 (3 successful)") < run.stderr.index("reading e0")
    assert "2 in the first 3 episodes" in run.stdout
    assert "e1 (a copy of e0)" in run.stdout


def test_one_screen_gets_the_summary_once(flawed):
    command = [sys.executable, "-m", "imitate", "data", "info", flawed]
    shown = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True)
    assert shown.count("4 (3 successful)") == shown.count("a copy of e0") == 1
