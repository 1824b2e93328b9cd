import json
import shutil
from pathlib import Path

import imitate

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
