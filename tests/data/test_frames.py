import zlib
from dataclasses import replace

import h5py
import numpy as np
import pytest

from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.spec import Feature, Spec
from imitate.data.opening import open_dataset
from imitate.data.store import Store

ACTION = Feature("vector", (1,), "float64")


def stored(folder, images):
    spec = Spec({"eye": Feature("image", images.shape[1:], images[:1].dtype.name)}, ACTION)
    episode = Episode({"eye": images}, np.zeros((images.shape[0] - 1, 1)))
    episode_id = Store(folder, spec, None).append(episode)
    return open_dataset(folder).read(episode_id).observations["eye"]


def ramps(height, width):
    """Red rises to the right, green downwards, and blue from frame to frame."""
    frame, y, x = np.mgrid[:3, :height, :width]
    return np.stack([255 * x / width, 255 * y / height, 100 * frame], -1).astype(np.uint8)


@pytest.mark.parametrize("steps", [0, -1, slice(None), slice(30, 2, -3), [[3, 3], [39, 0]], []])
@pytest.mark.parametrize(("channels", "dtype"), [(3, np.uint8), (1, np.float32)])
def test_small_frames_are_exact_however_they_are_indexed(tmp_path, steps, channels, dtype):
    images = np.random.default_rng(0).uniform(0, 255, (40, 5, 7, channels)).astype(dtype)
    np.testing.assert_array_equal(stored(tmp_path, images)[steps], images[steps], strict=True)


def test_large_frames_keep_their_colours_and_lose_no_more_when_copied(tmp_path):
    images = ramps(240, 320)
    first = stored(tmp_path / "first", images)
    assert 0 < np.abs(first[:].astype(int) - images).mean() < 1
    assert next(tmp_path.glob("first/episodes/*")).stat().st_size < images.nbytes / 10
    np.testing.assert_array_equal(stored(tmp_path / "copy", first)[:], first[:])


def test_frames_can_be_read_as_the_format_describes(tmp_path):
    stored(tmp_path, images := ramps(8, 8))
    with h5py.File(next(tmp_path.glob("episodes/*"))) as file:
        demo = file["data/demo_0"]
        pieces = np.split(demo["frames/eye"][:], demo["frame_sizes/eye"][:-1].cumsum())
    assert [zlib.decompress(piece) for piece in pieces] == [image.tobytes() for image in images]


@pytest.mark.parametrize("size", [(8, 8), (240, 320)])
def test_a_damaged_frame_is_named_and_the_others_can_be_read(tmp_path, size):
    frames = stored(tmp_path, ramps(*size))
    with h5py.File(frames.content.path, "r+") as file:
        file["data/demo_0/frames/eye"][:10] = 7
    with pytest.raises(InputError, match=rf"{frames.content.path.name} has a damaged image"):
        frames[0]
    assert frames[1].shape == (*size, 3)


def test_a_frame_larger_than_its_spec_and_an_absurd_spec_are_refused(tmp_path):
    frames = stored(tmp_path, ramps(8, 8))
    with pytest.raises(InputError, match="damaged image"):
        replace(frames, feature=Feature("image", (4, 8, 3), "uint8"))[0]
    with pytest.raises(InputError, match="over the limit"):
        replace(frames, feature=Feature("image", (10**6, 10**6, 3), "uint8"))[0]
