import json
import signal

import numpy as np
import pytest

import imitate
from imitate.cli.main import main
from imitate.core import seeds
from imitate.data.recorder import Recorder
from imitate.data.store import save_mark
from tools.benchmarks.unsteady import record_unsteady


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    return record_unsteady("arm-lift", tmp_path_factory.mktemp("one"), cameras=())


def test_only_successes_are_kept_and_a_second_run_adds_new_starts(one, tmp_path, lift_with):
    half_fail = lift_with('conditions = [{ of = "cube", y = [0, 1], z = [0.12, 1] }]')
    many = tmp_path / "many"
    results = [
        imitate.multiply(one, many, episodes=5, task=half_fail, cameras="none") for _ in "12"
    ]
    assert [result.episodes for result in results] == [5, 5]
    assert results[0].attempts > 5
    entries = imitate.open_dataset(many).entries
    assert all(entry.success and not entry.partial for entry in entries)
    assert len({entry.seed for entry in entries}) == len(entries) == 10
    assert {entry.seed // seeds.RANGE for entry in entries} == {seeds.Purpose.RECORDING}


def test_a_clone_of_one_multiplied_demonstration_recovers_from_a_nudge(one, tmp_path, lift_with):
    imitate.multiply(one, tmp_path / "many", episodes=100, cameras="none")
    policy = tmp_path / "clone.safetensors"
    imitate.train(
        tmp_path / "many", out=policy, obs="ee_pose,gripper,cube_from_gripper", updates=400
    )
    nudged = lift_with('nudge = { object = "cube" }')
    assert imitate.evaluate(policy, task=nudged, episodes=30).success_rate >= 0.8

    again = imitate.multiply(policy, tmp_path / "again", episodes=4, cameras="none")
    assert (again.episodes, again.task) == (4, "arm-lift")


@pytest.mark.usefixtures("opengl")
def test_the_command_records_the_tasks_cameras_and_reports(one, tmp_path, capsys):
    words = ["multiply", str(one), str(tmp_path / "many"), "--episodes", "1", "--image-size", "16"]
    assert main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out).items() >= {"episodes": 1, "attempts": 1}.items()
    assert main(words) == 0
    assert "added 1 episode (" in capsys.readouterr().out
    observed = imitate.open_dataset(tmp_path / "many").spec.observations
    assert observed["wrist"].shape == observed["front"].shape == (16, 16, 3)


def test_without_noise_the_recorded_actions_are_the_labels(tmp_path):
    imitate.multiply("expert", tmp_path / "many", task="fetch-pick-place", episodes=3, noise=0)
    dataset = imitate.open_dataset(tmp_path / "many")
    for episode in map(dataset.read, dataset.ids()):
        labels, taught = episode.teaching()
        assert taught.all()
        assert np.allclose(labels, episode.actions)


def test_ctrl_c_keeps_the_finished_episodes(one, tmp_path, monkeypatch):
    add = Recorder.add

    def add_then_interrupt(recorder, step):
        add(recorder, step)
        if step.ended.any():
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Recorder, "add", add_then_interrupt)
    with pytest.raises(imitate.Interrupted) as stopped:
        imitate.multiply(one, tmp_path / "many", episodes=10, cameras="none")
    entries = imitate.open_dataset(tmp_path / "many").entries
    assert 0 < len(entries) == stopped.value.result.episodes < 10
    assert all(entry.success for entry in entries)


@pytest.mark.parametrize(
    ("source", "message"),
    [(None, r"only 0 of 6\d attempts succeeded"), ("expert", "expert failed all 20 tries")],
)
def test_it_gives_up_when_nothing_succeeds(source, message, one, tmp_path, lift_with):
    too_high = lift_with('conditions = [{ of = "cube", z = [2, 3] }]')
    with pytest.raises(imitate.InputError, match=message):
        imitate.multiply(source or one, tmp_path / "many", task=too_high, cameras="none", noise=0)


def test_starts_that_are_solved_already_are_not_passed_off_as_demonstrations(
    one, tmp_path, lift_with
):
    solved = lift_with('conditions = [{ of = "cube", z = [-1, 1] }]')
    with pytest.raises(imitate.InputError, match="only 0 of"):
        imitate.multiply(one, tmp_path / "many", task=solved, cameras="none", noise=0)


def test_sources_and_tasks_that_will_not_do_are_refused_before_anything_is_made(
    one, tmp_path, lift_with
):
    bad = record_unsteady("arm-reach", tmp_path / "bad", cameras=())
    save_mark(bad, imitate.open_dataset(bad).ids()[0], "bad")
    for source, task, message in [
        (one, "arm-stack", "lacks arm-stack's observation 'base_pose'"),
        (one, "gym:CartPole-v1", "does not say where its hand and objects are"),
        (one, lift_with('control = "joints"'), "is driven by its joints"),
        (bad, None, "failed, is unfinished or is marked bad"),
    ]:
        with pytest.raises(imitate.InputError, match=message):
            imitate.multiply(source, tmp_path / "many", task=task, cameras="none")
    assert not (tmp_path / "many").exists()
