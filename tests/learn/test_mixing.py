import logging
from dataclasses import replace

import numpy as np
import pytest
import torch

import imitate
from imitate import InputError
from imitate.commands.course import gather_course, simulated_tasks
from imitate.core.episode import Episode
from imitate.core.spec import Feature, Spec
from imitate.data.store import Store
from imitate.learn.batches import Batches
from imitate.learn.cloning import Cloning
from imitate.learn.defaults import resolve
from imitate.learn.settings import TrainSettings
from imitate.policy.condition import tasks_of

NUMBER = Feature("vector", (1,), "float64")


def toy(path, task, *, real, episodes=2, action=0.0, names=("state",)):
    spec, random = Spec(dict.fromkeys(names, NUMBER), NUMBER), np.random.default_rng(episodes)
    store = Store(path, spec, task)
    for _ in range(episodes):
        seen = {name: random.normal(size=(11, 1)) for name in names}
        actions = random.normal(action, 0.01, (10, 1))
        store.append(Episode(seen, actions, rewards=None if real else np.zeros(10)))
    return imitate.open_dataset(path)


def stripped(source, path, task=None):
    """What a robot would have recorded, with pictures twice as tall and a border at each side."""
    dataset = imitate.open_dataset(source)
    features = {n: f for n, f in dataset.spec.observations.items() if f.source == "sensed"}
    features["front"] = replace(features["front"], shape=(64, 96, 3))
    store = Store(path, replace(dataset.spec, observations=features), task)
    episode = dataset.read(dataset.ids()[0])
    seen = {name: episode.observations[name][:] for name in features}
    larger = seen["front"].repeat(2, axis=1).repeat(2, axis=2)
    seen["front"] = np.pad(larger, [(0, 0), (0, 0), (16, 16), (0, 0)])
    times = 1.8e9 + np.arange(len(episode) + 1) / 20
    store.append(Episode(seen, episode.actions, timestamps=times))
    return path


@pytest.fixture(scope="module")
def arm(tmp_path_factory, opengl):
    folder = tmp_path_factory.mktemp("mixed")
    options = {"by": "expert", "cameras": "front", "image_size": 32}
    imitate.record("arm-reach", folder / "sim", episodes=6, **options)
    return folder / "sim", stripped(folder / "sim", folder / "real", "touch the red ball")


def test_a_robots_episode_becomes_the_same_steps_as_the_simulated_one_that_it_copies(arm):
    sim, real = map(imitate.open_dataset, arm)
    data = gather_course([real, sim], TrainSettings(), None)
    steps = data.lengths[0]
    assert np.array_equal(data.pictures["front"][:steps], data.pictures["front"][steps : 2 * steps])
    assert data.spec == gather_course([sim], TrainSettings(), None).spec
    assert (data.task, data.from_robot) == ("arm-reach", (True, False))


def test_a_mixed_policy_is_evaluated_and_continued_in_the_simulated_task(arm, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "imitate"):
        trained = imitate.train(*arm[::-1], out=tmp_path / "p", updates=2, robot_share=0.4)
    assert "1 episode, making 40% of every batch" in caplog.text
    assert "warning" not in caplog.text
    assert imitate.evaluate(trained.policy, episodes=1).episodes == 1
    child = imitate.train(*arm, init=trained.policy, out=tmp_path / "q", updates=1)
    assert child.settings["obs"] == trained.settings["obs"]
    assert imitate.load_policy(child.policy).origin.task == "arm-reach"


@pytest.mark.parametrize(("share", "expected"), [(None, 0.25), (0.5, 0.5), (0, 1 / 31)])
def test_the_robots_share_is_its_part_of_the_steps_that_are_drawn(tmp_path, share, expected):
    sim = toy(tmp_path / "sim", "arm-lift", real=False, episodes=30)
    real = toy(tmp_path / "real", None, real=True, episodes=1, action=1.0)
    data = gather_course([sim, real], TrainSettings(), None)
    settings, architecture, recipe = resolve(TrainSettings(robot_share=share, held_out=0), data)
    batches = Cloning(data, settings, architecture, recipe).batches
    actions = batches.at(torch.arange(batches.steps))["actions"][:, 0]
    assert actions.mean().item() == pytest.approx(expected, abs=0.005)


def test_a_robots_few_episodes_are_never_held_out(tmp_path):
    sim = toy(tmp_path / "sim", "arm-lift", real=False, episodes=4)
    real = toy(tmp_path / "real", None, real=True, episodes=6)
    trained = imitate.train(sim.path, real.path, out=tmp_path / "p", updates=1, held_out=0.8)
    simulated, robot = imitate.load_policy(trained.policy).origin.datasets
    assert simulated.held_out
    assert not robot.held_out


@pytest.mark.parametrize(
    ("simulated", "real", "expected"),
    [
        (["arm-lift"], [None], ["arm-lift"]),
        (["arm-lift"], ["pick it up", None], ["arm-lift"]),
        (["FILE"], ["arm-lift"], ["FILE"]),
        (["arm-lift"], ["FILE"], ["arm-lift"]),
        (["FILE", "arm-stack"], ["arm-lift"], ["FILE", "arm-stack"]),
        (["arm-lift"], ["arm-stack"], ["arm-lift", "arm-stack"]),
        (["arm-lift"], ["pour", "wipe"], ["arm-lift", "pour", "wipe"]),
        ([], ["pour", "wipe"], ["pour", "wipe"]),
    ],
)
def test_a_robot_shows_the_simulated_task_unless_it_plainly_shows_another(
    tmp_path, simulated, real, expected
):
    (file := tmp_path / "varied.toml").write_text('extends = "arm-lift"')
    path = {"FILE": str(file)}
    datasets = [
        toy(tmp_path / str(place), path.get(task, task), real=place >= len(simulated))
        for place, task in enumerate([*simulated, *real])
    ]
    data, expected = (
        gather_course(datasets, TrainSettings(), None),
        [path.get(t, t) for t in expected],
    )
    assert list(tasks_of(data.spec) or [data.task]) == expected
    if "pour" not in expected:
        assert [task.name for task in simulated_tasks(datasets, None)] == expected


def test_what_a_robot_lacks_is_left_out_with_a_warning(tmp_path, caplog):
    sim = toy(tmp_path / "sim", "arm-lift", real=False, names=("state", "cube"))
    data = gather_course([sim, toy(tmp_path / "real", None, real=True)], TrainSettings(), None)
    assert list(data.observations) == ["state"]
    assert "does without cube" in caplog.text
    other = toy(tmp_path / "other", None, real=True, names=("joints",))
    with pytest.raises(InputError, match="no observation in common.*state, cube"):
        gather_course([sim, other], TrainSettings(), None)


def test_windows_stay_within_a_repeated_run():
    batches = Batches(
        {"a": np.arange(6)}, {"a": range(2)}, np.array([2, 1, 3]), torch.device("cpu")
    )
    part = batches.within(np.array([2, 0, 1]))
    windows = part.at(torch.arange(part.steps))["a"].tolist()
    assert windows == [[0, 1], [1, 1], [0, 1], [1, 1], [3, 4], [4, 5], [5, 5]]
