import logging
from pathlib import Path

import numpy as np
import pytest

import imitate
from imitate.envs.catalogue import find_task
from tests.demos import demos_of, steer, write_demos

STATE = np.array([0.5, 0.0])
STEERED = np.array([1, 0.25])
SMALL = {"width": 32, "batch_size": 64}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "imitate")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two tasks with the very same observations and opposite actions, and a policy of both."""
    folder = tmp_path_factory.mktemp("tasks")
    demos_of(folder / "push.hdf5", steer, env_name="Push-v0")
    demos_of(folder / "pull.hdf5", lambda *given: -steer(*given), env_name="Pull-v0")
    datasets = folder / "push.hdf5", folder / "pull.hdf5"
    imitate.train(*datasets, out=folder / "both", updates=400, held_out=0.3, **SMALL)
    return folder


@pytest.fixture(scope="module")
def reaching(tmp_path_factory):
    """A policy that reaches in fetch-reach, and backs away in a task that is otherwise the same."""
    folder = tmp_path_factory.mktemp("reaching")
    (folder / "flee.toml").write_text('extends = "fetch-reach"\nsuccess = "none"\nhorizon = 20')
    imitate.record("fetch-reach", folder / "reach", episodes=12)
    recorded = imitate.open_dataset(folder / "reach")
    fleeing = [
        ({name: rows[:-1] for name, rows in episode.observations.items()}, -episode.actions)
        for episode in map(recorded.read, recorded.ids())
    ]
    write_demos(folder / "flee.hdf5", fleeing, env_name=str(folder / "flee.toml"))
    imitate.train(folder / "reach", folder / "flee.hdf5", out=folder / "both", updates=400)
    return folder


def act(path, task):
    policy = imitate.load_policy(path)
    (name,) = (name for name in policy.tasks if task in name)
    policy.reset(task=name)
    return policy.act(STATE)


def test_opposite_tasks_are_both_learned(folder):
    np.testing.assert_allclose(act(folder / "both", "Push"), STEERED, atol=0.15)
    np.testing.assert_allclose(act(folder / "both", "Pull"), -STEERED, atol=0.15)


def test_the_task_is_never_a_silent_default(folder):
    policy = imitate.load_policy(folder / "both")
    with pytest.raises(imitate.InputError, match="not been told"):
        policy.act(STATE)
    for forgetful in (policy.reset, lambda: policy.actor(2)):
        with pytest.raises(imitate.InputError, match="one of: Push-v0, Pull-v0"):
            forgetful()
    policy.reset(task="Push-v0")
    with pytest.raises(imitate.InputError, match="Did you mean 'Pull-v0'"):
        policy.reset(task="Pul-v0")
    with pytest.raises(imitate.InputError, match="not been told"):
        policy.act(STATE)
    with pytest.raises(imitate.InputError, match="--task: Push-v0, Pull-v0"):
        imitate.evaluate(folder / "both")
    with pytest.raises(imitate.InputError, match="never learned fetch-reach"):
        imitate.evaluate(folder / "both", task="fetch-reach", episodes=1)


def test_one_task_is_not_conditioned_on_and_an_unnamed_one_among_several_is_refused(folder):
    both, unnamed = [folder / "push.hdf5", folder / "pull.hdf5"], demos_of("d.hdf5", steer)
    imitate.train(both[0], unnamed, out="one", updates=1)
    imitate.train(*both, unnamed, out="told", task="fetch-reach", updates=1)
    assert imitate.load_policy("one").tasks == imitate.load_policy("told").tasks == ()
    with pytest.raises(imitate.InputError, match="learned only Push-v0"):
        imitate.load_policy("one").reset(task="Pull-v0")
    with pytest.raises(imitate.InputError, match="d.hdf5 names no task"):
        imitate.train(*both, unnamed, out="mixed", updates=1)


def test_a_dataset_tells_the_policy_its_task(folder):
    own = imitate.evaluate(folder / "both", dataset=folder / "pull.hdf5")
    other = imitate.evaluate(folder / "both", dataset=folder / "pull.hdf5", task="Push-v0")
    assert own.held_out == list(imitate.load_policy(folder / "both").origin.datasets[1].held_out)
    assert max(own.errors[0].by_component) < 0.2 < 1 < min(other.errors[0].by_component)
    with pytest.raises(imitate.InputError, match="names no task.*--task"):
        imitate.evaluate(folder / "both", dataset=demos_of("d.hdf5", steer))


def test_init_adds_a_task(folder, caplog):
    half = demos_of("half.hdf5", lambda *given: steer(*given) / 2, env_name="Half-v0")
    imitate.train(half, out="start", init=folder / "both", updates=1, learning_rate=1e-9)
    np.testing.assert_allclose(act("start", "Pull"), act(folder / "both", "Pull"), atol=1e-4)
    assert "no dataset shows Push-v0, Pull-v0" in caplog.text
    result = imitate.train(folder / "pull.hdf5", half, out="all", init=folder / "both", updates=150)
    np.testing.assert_allclose(act("all", "Half"), STEERED / 2, atol=0.15)
    np.testing.assert_allclose(act("all", "Pull"), -STEERED, atol=0.15)
    imitate.train(config=result.config, out="again")
    np.testing.assert_array_equal(act("again", "Half"), act("all", "Half"))


def test_tasks_that_observe_different_things_use_what_they_share(caplog):
    rows = np.random.default_rng(0).normal(size=(30, 3))
    for name, extra in {"A": {"cube": rows}, "B": {"cube": rows[:, :2], "peg": rows}}.items():
        episode = {"hand": rows, **extra}, rows**3
        write_demos(f"{name}.hdf5", [episode], env_name=f"{name}-v0")
    imitate.train("A.hdf5", "B.hdf5", out="p", updates=1)
    assert list(imitate.load_policy("p").spec.observations) == ["hand"]
    assert "left out   cube, peg: not alike in every task" in caplog.text


def test_an_exported_model_takes_the_task_as_an_input(folder):
    onnxruntime = pytest.importorskip("onnxruntime", reason="the onnx extra is not installed")
    imitate.export(folder / "both", "both.onnx")
    session = onnxruntime.InferenceSession("both.onnx")
    memory = np.zeros((2, session.get_inputs()[-1].shape[1]), np.float32)
    state = np.array(
        [STATE, STATE], imitate.load_policy(folder / "both").spec.observations["state"].dtype
    )
    actions, *_ = session.run(
        None, {"state": state, "/task": np.eye(2, dtype="f4"), "memory": memory}
    )
    np.testing.assert_allclose(actions, [STEERED, -STEERED], atol=0.15)


def test_a_simulator_tells_the_policy_its_task_or_the_one_that_it_extends(reaching):
    def success(task):
        return imitate.evaluate(reaching / "both", task=str(task), episodes=10).success_rate

    Path("short.toml").write_text('extends = "fetch-reach"\nhorizon = 20')
    Path("shorter.toml").write_text(f"extends = '{reaching / 'flee.toml'}'\nhorizon = 15")
    Path("other.toml").write_text('extends = "fetch-reach"\nsuccess = "something else"')
    assert success("short.toml") > 0.6
    assert success(reaching / "flee.toml") == success("shorter.toml") == 0
    assert imitate.record("short.toml", "d", by=reaching / "both", episodes=4).successes > 2
    with pytest.raises(imitate.InputError, match="never learned .*other.toml"):
        success("other.toml")


def test_rollouts_average_over_the_tasks(reaching):
    datasets, unmoved = [reaching / "reach", reaching / "flee.hdf5"], {"learning_rate": 1e-9}
    result = imitate.train(
        *datasets, out="p", init=reaching / "both", updates=1, rollouts=4, **unmoved
    )
    assert 0.3 < result.chosen_value <= 0.5  # Fleeing never reaches.


def test_dagger_corrects_one_task_and_keeps_the_other(reaching):
    options = {"demos": [reaching / "reach", reaching / "flee.hdf5"], "out": "better"}
    options |= {"rounds": 1, "episodes": 2, "trials": 10, "updates": 150, "active": True}
    with pytest.raises(imitate.InputError, match="Choose one with --task"):
        imitate.dagger(reaching / "both", **options)
    result = imitate.dagger(reaching / "both", task="fetch-reach", **options)
    assert 0 < result.labels <= 100
    assert result.after > 0.6
    flee = find_task(str(reaching / "flee.toml")).name
    assert imitate.evaluate("better", task=flee, episodes=10).success_rate == 0
