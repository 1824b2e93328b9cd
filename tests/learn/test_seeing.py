import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import imitate
from imitate.learn.augmentation import shifted
from imitate.policy.pictures import shrunk
from tests.demos import answers, write_demos

PLACES = np.random.default_rng(1).uniform(-0.7, 0.7, (20, 2))


def dots(places, side=32):
    """A bright square on grey, at each (x, y) between −1 and 1."""
    centres = np.linspace(-1.3, 1.3, side)
    near = np.abs(centres - places[..., None]) < 0.25
    inside = near[:, 1, :, None] & near[:, 0, None, :]
    return np.where(inside[..., None], [250, 60, 20], 90).astype(np.uint8)


def demos_with(path, observe):
    places = np.random.default_rng(0).uniform(-1, 1, (20, 30, 2))
    return write_demos(path, [(observe(episode), episode) for episode in places])


@pytest.mark.parametrize(
    "observe",
    [
        lambda p: {"front": dots(p)},
        lambda p: {"front": dots(p * [1, 0]), "side": dots(p * [0, 1], side=24)},
        lambda p: {"front": dots(p * [1, 0]), "height": 100 * p[:, 1:]},
        lambda p: {"depth": np.where(dots(p)[..., :1] > 100, 700.0, np.nan)},
        lambda p: {"large": dots(p, side=97)},
    ],
    ids=["one camera", "two cameras", "camera and vector", "depth with holes", "shrunk"],
)
def test_a_policy_learns_where_things_are(learn, tmp_path, observe):
    demos = demos_with(tmp_path / "d.hdf5", observe)
    policy, _ = learn(demos, updates=120, batch_size=32, image_size=40, width=64, depth=1)
    seen = observe(PLACES)
    probes = [{name: rows[row] for name, rows in seen.items()} for row in range(len(PLACES))]
    assert np.abs(answers(policy, probes) - PLACES).mean() < 0.1


def test_a_picture_scaled_to_fractions_is_refused(learn, tmp_path):
    policy, _ = learn(demos_with(tmp_path / "d.hdf5", lambda p: {"front": dots(p)}), updates=1)
    with pytest.raises(imitate.InputError, match="float64, but the policy learned from uint8"):
        policy.act(dots(PLACES)[0] / 255)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"frozen": True}, "'small' is not pretrained"),
        ({"encoder": "smal"}, "Did you mean 'small'"),
        ({"image_size": 4}, "Raise --image-size"),
        ({"encoder": "resnet18", "obs": "place"}, "no camera is used"),
    ],
)
def test_camera_settings_that_cannot_be_met_are_named(learn, tmp_path, settings, message):
    demos = demos_with(tmp_path / "d.hdf5", lambda p: {"front": dots(p), "place": 2 * p})
    with pytest.raises(imitate.InputError, match=message):
        learn(demos, **settings)


def test_shrinking_agrees_with_opencv():
    picture = np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8)
    ours = shrunk(torch.from_numpy(picture)[None], 128)[0].numpy()
    np.testing.assert_array_equal(
        ours, cv2.resize(picture, (128, 96), interpolation=cv2.INTER_AREA)
    )


@given(st.integers(8, 60), st.integers(8, 60), st.floats(0, 3))
def test_a_shifted_picture_is_a_window_on_the_padded_one(height, width, strength):
    picture = np.arange(height * width * 3).reshape(height, width, 3)
    up, left = (round(strength * side / 24) for side in (height, width))
    padded = np.pad(picture, [(up, up), (left, left), (0, 0)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, picture.shape)
    moved = shifted(torch.from_numpy(picture)[None], strength)[0].numpy()
    assert (windows == moved).all(axis=(3, 4, 5)).any()


@pytest.mark.parametrize("change", [{"chunk": 1}, {"execute": 4}, {"obs": "place"}])
def test_a_camera_run_can_be_repeated_with_one_thing_changed(learn, tmp_path, change):
    demos = demos_with(tmp_path / "d.hdf5", lambda p: {"front": dots(p), "place": 2 * p})
    _, first = learn(demos, updates=1, chunk=4, blend=2)
    _, second = learn(demos, updates=1, config=first.config, **change)
    assert change.items() <= second.settings.items()
