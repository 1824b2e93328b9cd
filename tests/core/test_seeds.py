from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from imitate.core.errors import InputError
from imitate.core.seeds import Purpose, starts


def first(purpose, seed, number=50):
    return [start.seed for start in islice(starts(purpose, seed), number)]


@given(st.integers(0, 2**63 - 1))
def test_no_two_purposes_share_a_start_and_all_fit_in_32_bits(seed):
    drawn = [number for purpose in Purpose for number in first(purpose, seed)]
    assert len(set(drawn)) == 50 * len(Purpose)
    assert 0 <= min(drawn) <= max(drawn) < 2**32


def test_neighbouring_seeds_give_separate_starts():
    assert len({n for seed in range(5) for n in first(Purpose.EVALUATION, seed, 1000)}) == 5000


def test_a_fresh_process_draws_the_same_starts(python):
    code = "from imitate.core.seeds import *; print(next(starts(Purpose.EVALUATION, 7)).seed)"
    assert int(python("-c", code).stdout) == first(Purpose.EVALUATION, 7)[0]


def test_a_negative_seed_is_refused_at_once():
    with pytest.raises(InputError, match="seed is -1, but must be between 0 and"):
        starts(Purpose.RECORDING, -1)
