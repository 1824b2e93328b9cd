import json
import shutil
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imitate
from imitate.cli.layout import report
from imitate.cli.main import main
from imitate.coarse_to_fine.acting import PHASE, Phase
from imitate.coarse_to_fine.gathering import Volume, gather
from imitate.coarse_to_fine.learning import as_demonstrated
from imitate.coarse_to_fine.stored import restore_routine
from imitate.commands.one_shot_material import read_views
from imitate.commands.one_shot_trials import run_trials
from imitate.core import seeds
from imitate.core.env import Snapshot, Start
from imitate.core.episode import collect
from imitate.core.rollout import rollout
from imitate.core.spec import ActionGroup
from imitate.data.store import Store, pack
from imitate.envs.cameras import with_cameras
from imitate.envs.catalogue import find_task
from imitate.envs.overtime import allowing
from imitate.policy.file import read_policy, write_policy
from tools.benchmarks.unsteady import record_unsteady

IMAGES, UPDATES = 400, 400
SENSES = ("wrist", "ee_pose", "gripper", "force")


@pytest.fixture(scope="module")
def one(opengl, tmp_path_factory):
    return record_unsteady("arm-lift", tmp_path_factory.mktemp("one"), 10, ["wrist"])


@pytest.fixture(scope="module")
def run(one, tmp_path_factory):
    out = tmp_path_factory.mktemp("run") / "lift.safetensors"
    picture = out.with_suffix(".png")
    return imitate.one_shot(one, out=out, images=IMAGES, updates=UPDATES, picture=picture, trials=4)


def starts(count):
    return list(islice(seeds.starts(seeds.Purpose.TUNING, 1), count))


def episodes(run, task, count):
    with closing(with_cameras(find_task(task).make(count), ["wrist"])) as env:
        actor = imitate.load_policy(run.policy).actor(count)
        return list(collect(rollout(allowing(env, 300), actor, starts(count))))


class Robot:
    """One world that offers what a real arm does, and nothing else: no state, model or reward."""

    size = 1

    def __init__(self, start):
        env = allowing(with_cameras(find_task("arm-lift").make(1), ["wrist"]), 10_000)
        self.spec = replace(env.spec, observations={n: env.spec.observations[n] for n in SENSES})
        self.close, self.successes = env.close, []

        def sensed(snapshot):
            return Snapshot({name: snapshot.observations[name] for name in SENSES})

        def step(worlds, actions):
            outcome = env.step(worlds, actions)
            self.successes.append(outcome.success.item())
            return replace(outcome, after=sensed(outcome.after), rewards=None, success=None)

        self.reset, self.step = lambda worlds, _: sensed(env.reset(worlds, [start])), step


def test_one_unsteady_demonstration_carries_over_to_new_poses(run):
    material, routine = read_views(imitate.open_dataset(run.views)), restore(run)
    with closing(find_task("arm-lift").make(8)) as env:
        trials = run_trials(env, material, routine, starts(8))
    assert all(trial.success for trial in trials)
    metres, radians = np.median([trial.approaches[0].arrival for trial in trials], axis=0)
    assert metres < 0.004
    assert radians < np.radians(3)


def restore(run):
    return restore_routine(*read_policy(Path(run.policy)))


def test_the_run_is_reported_and_drawn(run):
    assert [stage.symmetry for stage in run.stages] == [4]
    assert run.arm_seconds == imitate.open_dataset(run.views).entries[1].steps / 20
    assert "4-fold" in report(run)
    assert f"{run.successes} of 4 trials succeed" in report(run)
    assert np.std(Image.open(run.picture)) > 5


def test_a_robot_with_only_a_wrist_camera_pose_and_force_gathers_the_same_views(run):
    views = imitate.open_dataset(run.views)
    material = read_views(views)
    assert set(views.spec.observations) == set(SENSES)
    shown = replace(material.demonstration, states=None, seed=None)
    with closing(Robot(Start(material.demonstration.seed))) as robot:
        volume = Volume(0.3, 0.4, 0.01)
        again = gather(robot, material.arm, shown, material.stages(), volume, IMAGES, 0)
    for name in SENSES:
        assert np.array_equal(again.observations[name], material.gathered.observations[name][:])


def test_such_a_robot_succeeds_through_act(run):
    policy, world = imitate.load_policy(run.policy), np.array([0])
    with closing(Robot(starts(1)[0])) as robot:
        seen = robot.reset(world, None).observations
        for _ in range(80):
            action = policy.act({name: rows[0] for name, rows in seen.items()})
            seen = robot.step(world, action[None]).after.observations
    assert robot.successes[-1]


def test_distractors_and_new_light_do_no_harm(run, lift_with):
    task = lift_with("distractors.count = 2\nlight = { azimuth = 140, strength = 0.7, blue = 0.8 }")
    assert imitate.evaluate(run.policy, task=task, episodes=6).success_rate > 0.8


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ("objects.cube = { x = [0.5, 0.5], y = [3, 3] }", "the object is not seen"),
        ('nudge = { object = "cube", distance = 0.015, within = 0.075 }', "the estimates disagree"),
    ],
)
def test_the_replay_is_refused_with_a_reason(run, lift_with, parameters, reason):
    (episode,) = episodes(run, lift_with(parameters), 1)
    assert episode.stop_reason.startswith(f"stage 1: {reason}")
    assert Phase.REPLAY not in episode.extras[PHASE]


def test_eval_counts_the_reasons_and_allows_a_slow_replay_its_time(run, tmp_path):
    (tmp_path / "hasty.toml").write_text('extends = "arm-lift"\nhorizon = 10')
    result = imitate.evaluate(run.policy, task=str(tmp_path / "hasty.toml"), episodes=2)
    assert (result.stop_reasons, result.success_rate) == ({"finished": 2}, 1)


def test_an_object_that_was_put_back_badly_is_allowed_for(run):
    material, skill = read_views(imitate.open_dataset(run.views)), restore(run).skills[0]
    cube = np.append(material.demonstration.state_at(0)["cube_pose"][:2], 0)
    steps = np.arange(material.stages()[0].entry + 1)
    found = as_demonstrated(skill, cube + np.array([0.008, 0, 0]), material, steps)
    assert found[:2] == pytest.approx(cube[:2], abs=0.003)


def test_training_is_repeated_from_the_views_with_no_simulator(run, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("imitate.commands.recorded_task.recorded_task", None)
    out = tmp_path / "again.safetensors"
    options = ["--updates", "1", "--symmetry", "2", "--json"]
    assert main(["one-shot", run.views, "--out", str(out), *options]) == 0
    (stage,) = json.loads(capsys.readouterr().out)["stages"]
    assert stage == vars(run.stages[0]) | {"symmetry": 2}
    assert (
        imitate.load_policy(out).origin.datasets == imitate.load_policy(run.policy).origin.datasets
    )


def test_a_policy_that_lacks_a_tensor_is_refused(run, tmp_path):
    header, tensors = read_policy(Path(run.policy))
    del tensors["0.poses"]
    write_policy(damaged := tmp_path / "damaged.safetensors", header, tensors)
    with pytest.raises(imitate.InputError, match="weights and settings disagree"):
        imitate.load_policy(damaged)


def without(name):
    def change(spec, episode):
        kept = {key: feature for key, feature in spec.observations.items() if key != name}
        observations = {key: episode.observations[key] for key in kept}
        return replace(spec, observations=kept), [replace(episode, observations=observations)]

    return change


def with_groups(*groups):
    return lambda spec, episode: (replace(spec, groups=groups), [episode])


def with_fields(**fields):
    return lambda spec, episode: (spec, [replace(episode, **fields)])


LEFT, RIGHT = (ActionGroup(n, i, i + 3, "delta", "cartesian") for n, i in (("l", 0), ("r", 3)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (without("wrist"), "no colour camera named 'wrist'.*--cameras wrist"),
        (without("ee_pose"), "no end-effector pose.*Record with an arm that reports it"),
        (with_groups(LEFT, RIGHT), "drives 2 arms.*Record with one arm"),
        (with_groups(ActionGroup("arm", 0, 6, "absolute", "joints")), "Cartesian control"),
        (lambda spec, episode: (spec, [episode] * 2), "has 2 episodes.*--episode"),
        (with_fields(success=False), "failed.*Record one that succeeds"),
        (with_fields(seed=None, states=None), "does not say where its objects stood"),
    ],
)
def test_a_demonstration_that_will_not_do_is_named_with_the_cure(one, tmp_path, change, message):
    dataset = imitate.open_dataset(one)
    spec, changed = change(dataset.spec, dataset.read(dataset.ids()[0]))
    store = Store(tmp_path / "bad", spec, dataset.task)
    for episode in changed:
        store.append(episode)
    with pytest.raises(imitate.InputError, match=message):
        imitate.one_shot(store.folder, out=tmp_path / "never.safetensors")
    assert [path.name for path in tmp_path.iterdir()] == ["bad"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"episode": "1"}, "unknown episode '1'"),
        ({"bottlenecks": "soon"}, "Give a whole number for each stage"),
        ({"bottlenecks": "9999"}, "must be rising steps"),
        ({"symmetry": "4,4"}, "2 numbers, but the demonstration has 1 stage"),
        ({"clearance": 0.2}, "clearance is 0.2"),
        ({"picture": "run.jpg"}, "ends in .png"),
        ({"task": "fetch-push"}, "does not fit fetch-push"),
    ],
)
def test_bad_options_are_refused(one, tmp_path, options, message):
    with pytest.raises(imitate.InputError, match=message):
        imitate.one_shot(one, out=tmp_path / "never.safetensors", **options)


def test_earlier_views_are_kept_and_refused_before_the_arm_moves(one, run, tmp_path, monkeypatch):
    monkeypatch.setattr("imitate.commands.one_shot_material.gather", None)
    with pytest.raises(imitate.InputError, match="already exists"):
        imitate.one_shot(one, out=tmp_path / "new.safetensors", views=run.views)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": "one.hdf5"}, "is the dataset already"),
        ({"out": "a.png", "picture": "a.png"}, "is --out already"),
        ({"out": "a.safetensors", "views": "a.safetensors"}, "is --out already"),
        ({"out": "a.safetensors", "views": "recorded"}, "not of views"),
    ],
)
def test_overwriting_spares_demonstrations_and_the_runs_own_files(
    one, tmp_path, monkeypatch, options, message
):
    monkeypatch.chdir(tmp_path)
    pack(imitate.open_dataset(one), Path("one.hdf5"))
    shutil.copytree(one, "recorded")
    with pytest.raises(imitate.InputError, match=message):
        imitate.one_shot("one.hdf5", overwrite=True, **options)


def test_a_picture_in_the_wrong_task_is_refused_before_training(run, tmp_path):
    out, picture = tmp_path / "never.safetensors", tmp_path / "never.png"
    with pytest.raises(imitate.InputError, match="does not fit fetch-push"):
        imitate.one_shot(run.views, out=out, task="fetch-push", picture=picture, updates=1)
    assert not out.exists()


def test_the_stages_are_told_before_the_arm_moves(one, run, tmp_path, caplog):
    with caplog.at_level("INFO", "imitate"), pytest.raises(imitate.InputError):
        imitate.one_shot(one, out=tmp_path / "new.safetensors", views=run.views)
    assert f"1 stage, as with --bottlenecks {run.stages[0].step}" in caplog.messages
