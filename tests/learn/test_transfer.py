import hashlib
import logging
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import imitate
from imitate.core.episode import Episode
from imitate.core.process import Interrupted
from imitate.core.spec import Feature, Spec
from imitate.data.store import Store
from imitate.learn import trainer
from imitate.policy.file import read_policy, write_policy
from imitate.policy.resnet import ResNet18
from tests.conftest import ROOT
from tests.demos import answers, write_demos
from tests.learn.test_seeing import dots

UNMOVED = {"updates": 1, "learning_rate": 1e-9}
SMALL = {"width": 32, "batch_size": 64}
PROBES = np.random.default_rng(9).uniform(-0.5, 0.5, (20, 3))


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "imitate")


def bend(states):
    return np.c_[np.sin(3 * states[:, 0]) + states[:, 2], states[:, 0] * states[:, 1]]


def demos(path, rule=bend, *, seed=0, scale=1, shift=0, observe=lambda s: {"state": s}, count=12):
    states = np.random.default_rng(seed).uniform(-1, 1, (count, 30, 3)) * scale + shift
    return write_demos(path, [(observe(s), rule(s)) for s in states])


def acts(path, observations=PROBES):
    return answers(imitate.load_policy(path), observations)


def played(path, observations):
    policy = imitate.load_policy(path)
    return np.array([policy.act(seen) for seen in observations])


def error(path):
    return np.abs(acts(path) - bend(PROBES)).mean()


def test_a_few_updates_from_a_parent_beat_as_many_from_scratch():
    imitate.train(demos("old.hdf5"), out="parent", updates=300, **SMALL)
    new = demos("new.hdf5", seed=1, count=2)
    child = imitate.train(new, out="child", init="parent", updates=10, **SMALL)
    scratch = imitate.train(new, out="scratch", updates=10, **SMALL)
    assert child.settings["learning_rate"] < scratch.settings["learning_rate"]
    assert error("child") < error("scratch") / 3


@pytest.mark.parametrize(
    "settings",
    [{}, {"head": "flow", "trunk": "residual", "history": 3, "chunk": 4}, {"obs": "state[0:2]"}],
)
def test_a_child_begins_by_acting_as_its_parent_whatever_its_data(settings):
    first = imitate.train(
        demos("old.hdf5", scale=[1, 1, 0]), out="parent", updates=30, **SMALL, **settings
    )
    new = demos("new.hdf5", seed=1, scale=[0.2, 3, 1], shift=0.3)
    second = imitate.train(new, out="child", init="parent", **UNMOVED)
    limits = safetensors.numpy.load_file("parent")  # The child's own are wider.
    within = played("child", PROBES).clip(limits["codec.low"], limits["codec.high"])
    np.testing.assert_allclose(within, played("parent", PROBES), atol=1e-4)
    for name in ("obs", "head", "trunk", "width", "history", "chunk", "execute"):
        assert second.settings[name] == first.settings[name]


def test_what_was_constant_becomes_usable_and_the_range_of_actions_widens():
    imitate.train(demos("old.hdf5", scale=[1, 1, 0]), out="parent", updates=30, **SMALL)
    imitate.train(demos("new.hdf5", scale=[1, 1, 3]), out="child", init="parent", updates=300)
    far = np.array([[0, 0, 2.5], [0, 0, -2.5]])
    assert np.abs(acts("parent", far)).max() <= 1
    np.testing.assert_allclose(acts("child", far), bend(far), atol=0.3)


def test_a_feature_that_barely_moved_is_rescaled(caplog):
    imitate.train(demos("old.hdf5", scale=[1, 1, 1e-4]), out="parent", updates=30, **SMALL)
    imitate.train(demos("new.hdf5"), out="child", init="parent", updates=300)
    assert "rescaled   1 feature" in caplog.text
    assert error("child") < 0.1


def test_an_echo_stays_out_although_the_new_data_is_too_little_to_show_it(caplog):
    def episodes(count, steps):
        for pushes in np.random.default_rng(0).normal(size=(count, steps, 1)):
            speed = np.vstack([[0], pushes[:-1]])
            yield {"state": np.c_[speed.cumsum(axis=0), speed]}, pushes

    imitate.train(write_demos("old.hdf5", episodes(12, 30)), out="parent", updates=1)
    header, tensors = read_policy(Path("parent"))
    tensors["normaliser.gain"][1] = 0
    write_policy(
        Path("parent"),
        replace(header, origin=replace(header.origin, echoes=("state[1]",))),
        tensors,
    )
    imitate.train(write_demos("new.hdf5", episodes(1, 9)), out="child", init="parent", updates=20)
    slow, fast = acts("child", np.array([[0.0, 0.0], [0.0, 1.0]]))
    assert slow == fast
    assert imitate.load_policy("child").origin.echoes == ("state[1]",)


def test_columns_are_matched_by_their_names(caplog):
    def store(folder, names, columns):
        state = Feature("vector", (len(names),), "float64", names=names)
        writer = Store(
            Path(folder), Spec({"state": state}, Feature("vector", (2,), "float64")), None
        )
        for states in np.random.default_rng(0).uniform(-1, 1, (3, 31, 4)):
            writer.append(
                Episode(observations={"state": states[:, columns]}, actions=bend(states)[:-1])
            )
        return folder

    imitate.train(store("old", ("x", "y", "z"), [0, 1, 2]), out="parent", updates=30, **SMALL)
    imitate.train(
        store("new", ("z", "w", "x", "y"), [2, 3, 0, 1]), out="child", init="parent", **UNMOVED
    )
    shuffled = np.c_[PROBES[:, 2], np.ones(20), PROBES[:, :2]]
    np.testing.assert_allclose(acts("child", shuffled), acts("parent"), atol=1e-4)
    assert "of parent: the weights of 3 features, the trunk, the head" in caplog.text
    assert "fresh      the weights of 1 new feature" in caplog.text


def test_with_another_action_the_head_starts_fresh_and_learns(caplog):
    imitate.train(demos("old.hdf5"), out="parent", updates=30, **SMALL)
    imitate.train(demos("new.hdf5", lambda s: -s), out="child", init="parent", updates=200)
    assert "fresh      the head" in caplog.text
    np.testing.assert_allclose(acts("child"), -PROBES, atol=0.15)


def test_an_encoder_follows_its_camera_and_a_new_camera_changes_nothing_at_first(caplog):
    def both(states):
        return {"above": dots(states[:, 1:]), "front": dots(states[:, :2])}

    old = demos("old.hdf5", observe=lambda s: {"front": both(s)["front"]}, count=3)
    imitate.train(old, out="parent", updates=10, **SMALL)
    new = demos("new.hdf5", observe=both, count=3)
    # One update would move the statistics of batch normalisation, at any learning rate.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer.Trainer, "_update", lambda *_: None)
        imitate.train(new, out="child", init="parent", obs="above,front", updates=1)
    seen = [{name: rows[0] for name, rows in both(row[None]).items()} for row in PROBES]
    np.testing.assert_allclose(acts("child", seen), acts("parent", seen), atol=1e-4)
    assert "fresh      the encoder for above" in caplog.text


def test_a_pretrained_encoder_comes_from_the_parent_and_not_from_the_hub(monkeypatch):
    loads = []
    monkeypatch.setattr(ResNet18, "load_pretrained", lambda _, source: loads.append(source))
    for name in ("front", "wrist"):
        demos(f"{name}.hdf5", observe=lambda s, name=name: {name: dots(s[:, :2])}, count=1)
    quick = {"frozen": True, "updates": 1, "batch_size": 4}
    imitate.train("front.hdf5", out="parent", encoder="resnet18", seed=1, **quick)
    imitate.train("wrist.hdf5", out="child", init="parent", **quick)
    assert len(loads) == 1
    parent, child = map(safetensors.numpy.load_file, ("parent", "child"))
    kept = [name for name in parent if name.startswith("cameras.encoders")]
    assert kept
    assert all(np.array_equal(parent[name], child[name]) for name in kept)


def test_a_version_1_policy_is_a_parent():
    parent, states = ROOT / "datasets/samples/v1-history.safetensors", PROBES[:, :2]
    (name,) = imitate.load_policy(parent).spec.observations
    actions = played(parent, states)
    imitate.train(
        write_demos("d.hdf5", [({name: states}, actions)]), out="c", init=parent, **UNMOVED
    )
    np.testing.assert_allclose(played("c", states), actions, atol=1e-4)


def test_the_origin_names_the_parent_and_the_config_repeats_the_run(tmp_path, monkeypatch):
    imitate.train(demos("old.hdf5"), out="kept/parent", updates=5, held_out=0.25, **SMALL)
    new = demos("new.hdf5", seed=1)
    imitate.train(new, out="runs/child", init=tmp_path / "kept/parent", updates=5)
    origin = imitate.load_policy("runs/child").origin
    assert origin.parent.name == "parent"
    assert origin.parent.sha256 == hashlib.sha256(Path("kept/parent").read_bytes()).hexdigest()
    assert "kept" not in repr(origin)
    assert imitate.evaluate("runs/child", dataset="old.hdf5").episodes == 3

    monkeypatch.chdir("runs")
    imitate.train(config="child.train.toml", out="again")
    np.testing.assert_array_equal(acts("again"), acts("child"))
    shutil.copy("child", "../kept/parent")
    with pytest.raises(imitate.InputError, match="parent has changed since"):
        imitate.train(config="child.train.toml", out="third")


def test_an_unfinished_run_is_resumed_only_from_the_same_parent(monkeypatch):
    data = demos("d.hdf5")
    imitate.train(data, out="parent", updates=1, **SMALL)
    run = trainer.Trainer.run

    def stopped_early(self, stop):
        for done in run(self, stop):
            stop.set()
            yield done

    monkeypatch.setattr(trainer.Trainer, "run", stopped_early)
    with pytest.raises(Interrupted):
        imitate.train(data, out="child", init="parent", updates=5)
    monkeypatch.setattr(trainer.Trainer, "run", run)
    shutil.copy("parent", "original")
    imitate.train(data, out="parent", updates=2, overwrite=True, **SMALL)
    with pytest.raises(imitate.InputError, match="unfinished run where init was"):
        imitate.train(data, out="child", init="parent", updates=5)
    shutil.copy("original", "parent")
    imitate.train(data, out="child", init="parent", updates=5)
    imitate.train(data, out="whole", init="parent", updates=5)
    np.testing.assert_array_equal(acts("child"), acts("whole"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 64}, "width is 64, but that of parent is 32.*--width"),
        ({"out": "./parent", "overwrite": True}, "would lose it"),
        ({"init": "other"}, "is a one-shot policy"),
        ({"init": "parnet"}, "Did you mean parent"),
    ],
)
def test_what_cannot_be_continued_is_refused_and_the_parent_is_untouched(options, message):
    imitate.train(demos("d.hdf5"), out="parent", updates=1, **SMALL)
    header, tensors = read_policy(Path("parent"))
    write_policy(Path("other"), replace(header, kind="one-shot"), tensors)
    before = Path("parent").read_bytes()
    with pytest.raises(imitate.InputError, match=message):
        imitate.train("d.hdf5", **{"out": "child", "init": "parent", "updates": 1} | options)
    assert Path("parent").read_bytes() == before
