import json
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import imitate
from imitate import InputError
from imitate.core.actor import DISCARDED
from imitate.core.rollout import rollout
from imitate.core.timing import timing
from imitate.data.locks import lock
from imitate.data.store import prepare_folder

TASK = "fetch-reach"


@pytest.fixture
def start_recorder(tmp_path):
    """Starts an `imitate record` that would run for hours, and ends it with the test."""
    started = []

    def start(dataset):
        command = ["-m", "imitate", "record", TASK, dataset, "--episodes", "999999", "--json"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen([sys.executable, *command], text=True, **pipes))
        return started[-1]

    yield start
    for recorder in started:
        recorder.kill()
        recorder.communicate()


def wait_for_episodes(recorder, folder, number=3):
    deadline = time.monotonic() + 120
    while len(finished := list(folder.glob("episodes/[!.]*"))) < number:
        assert recorder.poll() is None, recorder.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return {path.stem for path in finished}


def read_all(path):
    dataset = imitate.open_dataset(path)
    return [dataset.read(episode_id) for episode_id in dataset.ids()]


def test_recording_again_adds_the_starts_that_one_longer_run_would_have(tmp_path):
    first = imitate.record(TASK, tmp_path / "twice", episodes=2)
    second = imitate.record(TASK, tmp_path / "twice", episodes=1)
    imitate.record(TASK, tmp_path / "once", episodes=3)
    assert (first.episodes, first.steps, first.successes, second.episodes) == (2, 100, 2, 1)
    twice, once = read_all(tmp_path / "twice"), read_all(tmp_path / "once")
    assert len({episode.observations["desired_goal"].tobytes() for episode in twice}) == 3
    np.testing.assert_array_equal([e.actions for e in twice], [e.actions for e in once])


@pytest.mark.parametrize(
    ("options", "shapes"),
    [
        ({}, {"wrist": (96, 96, 3), "front": (96, 96, 3)}),
        ({"cameras": "front", "image_size": "32x24"}, {"front": (24, 32, 3)}),
        ({"cameras": "none"}, {}),
    ],
)
def test_cameras_are_the_tasks_own_unless_named(tmp_path, opengl, options, shapes):
    imitate.record("arm-reach", tmp_path / "demos", episodes=1, **options)
    (episode,) = read_all(tmp_path / "demos")
    images = {name: v[-1] for name, v in episode.observations.items() if len(v.shape) == 4}
    assert {name: image.shape for name, image in images.items()} == shapes
    assert all(image.std() > 5 for image in images.values())


def test_driving_reports_late_steps_and_keeps_what_was_under_way(tmp_path, monkeypatch):
    """A script stands in for the page, which has tests of its own."""

    def driven(task, env, starts):
        for reason in ("kept", DISCARDED, None):
            *steps, last = islice(rollout(env, task.make_expert(env.env), [next(starts)]), 3)
            yield from steps
            if reason:
                decision = replace(last.decision, stop_reasons=[reason])
                outcome = replace(last.outcome, truncated=np.array([True]))
                last = replace(last, decision=decision, outcome=outcome)
            yield last

    @contextmanager
    def teleoperation(task, env, starts, **_):
        step = env.env.step
        monkeypatch.setattr(env.env, "step", lambda *given: time.sleep(0.1) or step(*given))
        yield driven(task, env, starts)

    monkeypatch.setattr("imitate.commands.teleop.teleoperation", teleoperation)
    result = imitate.record(TASK, tmp_path / "demos", by="teleop")
    episodes = read_all(tmp_path / "demos")
    assert [(len(e), e.partial) for e in episodes] == [(3, False), (3, True)]
    assert (result.episodes, result.steps, result.partial, result.late_steps) == (1, 3, 1, 6)
    assert result.dropped_frames == sum(timing(e.timestamps, 25).dropped for e in episodes) >= 6


def test_the_default_folder_is_named_after_the_task(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert imitate.record(TASK, episodes=1).dataset == "datasets/fetch-reach"
    assert imitate.open_dataset("datasets/fetch-reach").task == TASK


def test_a_name_ending_in_hdf5_makes_one_file_that_is_never_overwritten(tmp_path):
    imitate.record(TASK, tmp_path / "demos.hdf5", episodes=2)
    with pytest.raises(InputError, match=r"only folders can be added to\. Give a new name"):
        imitate.record(TASK, tmp_path / "demos.hdf5", episodes=1)
    assert [path.name for path in tmp_path.iterdir()] == ["demos.hdf5"]
    assert len(read_all(tmp_path / "demos.hdf5")) == 2


def test_two_recorders_cannot_make_the_same_single_file(tmp_path):
    prepare_folder(tmp_path / "demos.hdf5.parts")
    first_recorder = lock(tmp_path / "demos.hdf5.parts", "packing", wait=False)
    with first_recorder, pytest.raises(InputError, match="another recorder is writing"):
        imitate.record(TASK, tmp_path / "demos.hdf5", episodes=1)


def test_killed_recorder_keeps_finished_episodes_and_needs_no_repair(tmp_path, start_recorder):
    path, parts = tmp_path / "demos.hdf5", tmp_path / "demos.hdf5.parts"
    recorder = start_recorder(path)
    finished = wait_for_episodes(recorder, parts)
    recorder.kill()
    recorder.wait()
    left = imitate.open_dataset(parts)
    kept, whole = left.ids(), left.ids(partial=False)
    assert finished <= set(whole)
    assert [len(episode) for episode in read_all(parts)] == [entry.steps for entry in left.entries]

    assert imitate.record(TASK, path, episodes=1).recovered == len(kept) - len(whole)
    assert imitate.open_dataset(path).entries[:-1] == left.entries
    assert len({e.seed for e in read_all(path) if not e.partial}) == len(whole) + 1


@pytest.mark.parametrize(
    ("number", "name", "folder"),
    [(signal.SIGINT, "demos", "demos"), (signal.SIGTERM, "demos.hdf5", "demos.hdf5.parts")],
)
def test_interrupted_recorder_exits_130_with_its_work_saved(
    tmp_path, start_recorder, number, name, folder
):
    recorder = start_recorder(tmp_path / name)
    wait_for_episodes(recorder, tmp_path / folder)
    recorder.send_signal(number)
    output, errors = recorder.communicate(timeout=120)
    assert recorder.returncode == 130, errors
    assert json.loads(output)["episodes"] == len(read_all(tmp_path / name)) >= 3


def test_two_recorders_share_a_folder_and_record_different_starts(tmp_path, start_recorder):
    folder = tmp_path / "demos"
    other = start_recorder(folder)
    wait_for_episodes(other, folder, 1)
    # Held here, it has 31 more starts under way that the folder does not show yet.
    other.send_signal(signal.SIGSTOP)
    imitate.record(TASK, folder, episodes=40)
    other.send_signal(signal.SIGCONT)
    wait_for_episodes(other, folder, 40 + 33)
    other.terminate()
    total = 40 + json.loads(other.communicate(timeout=120)[0])["episodes"]
    seeds = [episode.seed for episode in read_all(folder)]
    assert len(seeds) == len(set(seeds)) == total


def test_a_full_disk_says_where_the_finished_episodes_are(tmp_path):
    imitate.record(TASK, tmp_path / "one.hdf5", episodes=1)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    room_for_two = 2 * (tmp_path / "one.hdf5").stat().st_size
    resource.setrlimit(resource.RLIMIT_FSIZE, (room_for_two, before[1]))
    try:
        with pytest.raises(InputError, match=r"has room\. The 4 episodes .*demos\.hdf5\.parts"):
            imitate.record(TASK, tmp_path / "demos.hdf5", episodes=4)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert len(read_all(tmp_path / "demos.hdf5.parts")) == 4


@pytest.mark.parametrize(
    ("task", "name", "options", "words"),
    [
        ("fetch-raech", "demos", {}, "Did you mean 'fetch-reach'"),
        (TASK, "demos", {"episodes": 0}, "episodes is 0"),
        (TASK, "demos", {"seed": -1}, "seed is -1"),
        (TASK, "demos", {"by": "exprt"}, "Did you mean expert"),
        (TASK, "demos", {"cameras": "frnot"}, "Did you mean 'front'"),
        (TASK, "demos", {"image_size": "big"}, "as in 96 or 160x120"),
        (TASK, "demos", {"cameras": "front", "image_size": 0}, "height is 0"),
        (TASK, "demos", {"spacemouse": True}, "Add --by teleop"),
        (TASK, "notes.txt/demos", {}, "cannot write"),
        pytest.param(TASK, "x" * 300, {}, "cannot write", id="long"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(tmp_path, task, name, options, words):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match=words):
        imitate.record(task, tmp_path / name, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_without_opengl_the_error_gives_a_way_on_that_works(tmp_path, python):
    command = "-m", "imitate", "record", "arm-lift", "demos", "--episodes", "1"
    assert "add --cameras none" in python(*command, MUJOCO_GL="disable").stderr
    assert python(*command, "--cameras", "none", MUJOCO_GL="disable").returncode == 0
    assert len(read_all(tmp_path / "demos")) == 1
