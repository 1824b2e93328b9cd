import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from imitate.learn.demonstrations import Demonstrations


@given(st.lists(st.integers(1, 6), min_size=1, max_size=5), st.integers(-4, 0), st.integers(1, 5))
def test_windows_never_cross_into_another_episode(lengths, first, stop):
    data = Demonstrations(None, (), {}, np.zeros((sum(lengths), 1)), np.array(lengths))
    expected, start = [], 0
    for length in lengths:
        for step in range(length):
            expected.append([start + min(max(step + k, 0), length - 1) for k in range(first, stop)])
        start += length
    assert data.windows(range(first, stop)).tolist() == expected
