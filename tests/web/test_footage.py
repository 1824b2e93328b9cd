import numpy as np
import pytest

from imitate.web.footage import Footage


@pytest.mark.parametrize(
    ("dtype", "channels", "black", "white"),
    [
        ("uint8", 4, 0, 255),
        ("float32", 3, 0, 1),
        ("float32", 3, 0, 255),
        ("float64", 3, -1, 1),
        ("uint16", 1, 500, 4000),
    ],
)
def test_any_range_of_values_runs_from_black_to_white(dtype, channels, black, white):
    levels = np.array([black, black + (white - black) / 5, white]).astype(dtype)
    frames = np.tile(levels[:, None, None, None], (1, 40, 200, channels))
    pictures = np.array(Footage(frames, longest_side=100).pictures(slice(None)))
    assert pictures.shape == (3, 20, 100, 3)
    assert pictures[:, 0, 0].tolist() == [[0] * 3, [51] * 3, [255] * 3]


def test_missing_depth_does_not_spoil_the_rest():
    frames = np.array([[[[np.nan], [1.0], [3.0], [np.inf]]]])
    (picture,) = Footage(frames, longest_side=100).pictures(slice(None))
    assert picture[0, :, 0].tolist() == [0, 0, 255, 255]
