import numpy as np
import pytest

from imitate.core.timing import Timing, timing


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        ([], Timing(0, 0, 0)),
        ([0.1, 0.12, 0.08], Timing(3, 0, 0)),
        ([0.1, 0.14], Timing(2, 1, 0)),
        ([0.2, 0.1, 0.49], Timing(3, 2, 5)),
        ([0.2, np.inf], Timing(2, 1, 1)),
    ],
)
def test_late_steps_and_dropped_frames_at_10_hz(gaps, expected):
    assert timing(np.cumsum([7, *gaps]), 10) == expected
