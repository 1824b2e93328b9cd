import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from imitate.learn import demonstrations
from imitate.learn.batches import Batches
from imitate.learn.demonstrations import Demonstrations

run_lengths = st.lists(st.integers(1, 6), min_size=1, max_size=6).map(np.array)


def numbered(lengths):
    rows = np.arange(lengths.sum())[:, None]
    return Demonstrations(None, (), {"x": -rows}, rows, lengths, np.arange(len(lengths)))


@given(run_lengths, st.integers(-4, 0), st.integers(1, 5))
def test_windows_never_cross_into_another_episode(lengths, first, stop):
    expected, start = [], 0
    for length in lengths:
        for step in range(length):
            expected.append([start + min(max(step + k, 0), length - 1) for k in range(first, stop)])
        start += length
    data = numbered(lengths)
    batches = Batches({"a": data.actions}, {"a": range(first, stop)}, lengths, torch.device("cpu"))
    assert batches.at(torch.arange(batches.steps))["a"][..., 0].tolist() == expected
    assert data.shifted(first).tolist() == [window[0] for window in expected]


@given(run_lengths, st.data())
def test_blocks_and_samples_hold_only_the_chosen_runs(lengths, drawn):
    flags = st.lists(st.booleans(), min_size=len(lengths), max_size=len(lengths)).filter(any)
    runs, data = np.array(drawn.draw(flags)), numbered(lengths)
    expected = np.flatnonzero(runs.repeat(lengths)).tolist()
    assert data.sample(runs).actions[:, 0].tolist() == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(demonstrations, "MOST_SAMPLED", 8)
        blocks, sample = list(data.blocks(runs)), data.sample(runs)
    assert np.concatenate(blocks).tolist() == expected
    assert max(map(len, blocks)) <= 4
    assert set(sample.actions[:, 0]) <= set(expected)
    assert sample.lengths.sum() == len(sample.actions) < 8
