import shutil
import tomllib
from pathlib import Path

import h5py
import numpy as np
import pytest
import safetensors.numpy

import imitate
from tests.demos import demos_of, steer

ENDLESS = 10**9
"""Updates. A test that asks for this many ends only if the run is refused or cut short."""


@pytest.fixture
def demos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return demos_of(Path("demos.hdf5"), steer, masks={"few": range(3)})


def same_weights(first, second):
    first, second = map(safetensors.numpy.load_file, (first, second))
    return all(np.array_equal(first[name], second[name]) for name in first)


def test_the_seed_decides_the_policy(demos):
    for name, seed in {"a": 1, "b": 1, "c": 2}.items():
        imitate.train(demos, out=name, updates=10, seed=seed)
    assert same_weights("a", "b")
    assert not same_weights("a", "c")


def test_config_repeats_a_run_from_anywhere(demos, monkeypatch):
    imitate.train(demos, out="runs/a.safetensors", updates=10, width=16, mask="few", seed=4)
    monkeypatch.chdir("runs")
    imitate.train(config="a.train.toml", out="b.safetensors")
    imitate.train("../demos.hdf5", config="a.safetensors", out="c.safetensors")
    assert same_weights("a.safetensors", "b.safetensors")
    assert same_weights("a.safetensors", "c.safetensors")


def test_config_repeats_a_run_with_one_thing_changed(demos):
    first = imitate.train(demos, out="a", updates=10, width=16, chunk=8)
    assert imitate.train(config=first.config, out="b", depth=1).settings == first.settings | {
        "depth": 1
    }
    shorter = imitate.train(config=first.config, out="c", chunk=2).settings
    assert shorter == first.settings | {"chunk": 2, "execute": 1}
    assert imitate.train(config=first.config, out="d", minutes=0.005).updates > 10


def test_minutes_limit_the_updates(demos):
    assert imitate.train(demos, out="a", minutes=0.002, updates=ENDLESS).updates < ENDLESS


def test_masks_and_several_datasets_choose_the_episodes(demos):
    shutil.copy(demos, "more.hdf5")
    result = imitate.train(demos, "more.hdf5", out="a", mask="few", updates=1)
    assert (result.episodes, result.steps) == (6, 180)


def test_a_mask_applies_where_it_exists_and_can_be_unset(demos):
    demos_of("plain.hdf5", steer, episodes=2)
    first = imitate.train(demos, "plain.hdf5", out="a", mask="few", updates=1)
    assert first.episodes == 5
    assert imitate.train(config=first.config, out="b", mask="").episodes == 22
    with pytest.raises(imitate.InputError, match="given twice"):
        imitate.train(demos, "./demos.hdf5", out="c", updates=ENDLESS)


def test_two_demonstrators_share_a_task_and_keep_the_gripper_a_class(demos):
    demos_of("a.hdf5", lambda s, _: np.c_[-s[:, 0], s[:, 1] > 0], env_name="FetchReach-v1")
    demos_of("b.hdf5", lambda s, _: np.c_[-s[:, 0], np.sign(s[:, 1]) / 2], env_name="FetchReach-v4")
    assert "softmax over 1" in imitate.train("a.hdf5", "b.hdf5", out="p", updates=1).objective
    assert imitate.load_policy("p").origin.task == "fetch-reach"


def test_columns_that_obs_leaves_out_may_hold_anything(demos):
    with h5py.File(demos, "r+") as file:
        file["data/demo_3/obs/state"][7, 1] = np.nan
    imitate.train(demos, out="a", obs="state[0]", updates=5)
    policy = imitate.load_policy("a")
    assert np.isfinite(policy.act([0.5, np.nan])).all()
    with pytest.raises(imitate.InputError, match="NaN in episode demo_3 at step 7"):
        imitate.train(demos, out="b", updates=ENDLESS)


def test_datasets_that_disagree_are_refused(demos):
    demos_of("wide.hdf5", lambda states, _: states, size=3)
    with pytest.raises(
        imitate.InputError, match=r"wide.hdf5 does not match.*shape \[3\], not \[2\]"
    ):
        imitate.train(demos, "wide.hdf5", out="a", updates=ENDLESS)


@pytest.mark.parametrize(
    ("out", "overwrite", "message"),
    [
        ("demos.hdf5/policy", False, "cannot write"),
        (".", False, "is a folder"),
        ("taken", False, "already exists.*--overwrite"),
        ("demos.hdf5", True, "the dataset itself"),
        ("x" * 300, False, "too long"),
    ],
)
def test_an_unusable_output_is_refused_before_training(demos, out, overwrite, message):
    Path("taken").write_text("mine")
    with pytest.raises(imitate.InputError, match=message):
        imitate.train(demos, out=out, overwrite=overwrite, updates=ENDLESS)
    assert Path("taken").read_text() == "mine"


def test_only_settings_that_the_user_edited_are_protected(demos):
    config = Path(imitate.train(demos, out="a.safetensors", updates=1).config)
    Path("a.safetensors").unlink()
    imitate.train(demos, out="a.safetensors", updates=2)
    assert tomllib.loads(config.read_text())["updates"] == 2

    Path("a.safetensors").unlink()
    config.write_text(config.read_text() + "# my note\n")
    with pytest.raises(imitate.InputError, match="settings of yours"):
        imitate.train(demos, out="a.safetensors", updates=ENDLESS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"widht": 3}, "Did you mean 'width'"),
        ({"head": "mixtrue"}, "Did you mean 'mixture'"),
        ({"mask": "fwe"}, "Did you mean 'few'"),
        ({"updates": 0}, "updates is 0"),
        ({"learning_rate": float("nan")}, "learning_rate is nan"),
        ({"chunk": 2, "execute": 3}, "Lower --execute"),
    ],
)
def test_bad_settings_are_named(demos, settings, message):
    with pytest.raises(imitate.InputError, match=message):
        imitate.train(demos, out="a", **settings)


def test_a_diverged_run_leaves_the_old_policy(demos):
    Path("a").write_text("old")
    with pytest.raises(imitate.InputError, match="diverged.*--learning-rate"):
        imitate.train(
            demos, out="a", overwrite=True, learning_rate=10, weight_decay=10, updates=200
        )
    assert Path("a").read_text() == "old"


def test_a_head_from_another_package_trains_and_loads(demos, python):
    Path("squared.py").write_text(
        "import torch\n"
        "class Squared(torch.nn.Linear):\n"
        "    objective, noise_size = 'squared error', 0\n"
        "    def __init__(self, shape): super().__init__(shape.width, len(shape.classes))\n"
        "    def mode(self, features): return self(features)[:, None]\n"
        "    def loss(self, x, codes): return (self.mode(x) - codes).square().mean()\n"
    )
    Path("squared-1.dist-info").mkdir()
    Path("squared-1.dist-info/METADATA").write_text("Name: squared\nVersion: 1\n")
    Path("squared-1.dist-info/entry_points.txt").write_text(
        "[imitate.heads]\nsquared = squared:Squared"
    )
    done = python(
        "-c",
        "import imitate; imitate.train('demos.hdf5', out='a', head='squared', updates=200);"
        "print(*imitate.load_policy('a').act([0.5, 0.0]))",
    )
    assert [float(word) for word in done.stdout.split()] == pytest.approx([1, 0.25], abs=0.1)
    with pytest.raises(imitate.InputError, match="unknown head 'squared'"):
        imitate.load_policy("a")


def test_the_public_demonstrations_give_a_policy_that_picks_and_places(public_file, tmp_path):
    imitate.train(public_file("robomimic/fetch-pick-place.hdf5"), out=tmp_path / "fetch")
    result = imitate.evaluate(tmp_path / "fetch", episodes=64)
    assert result.task == "fetch-pick-place"
    assert result.success_rate > 0.85
