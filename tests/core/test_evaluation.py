import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.stats import binomtest, sem

from imitate.core.evaluation import paired_p_value, standard_error, wilson_interval

COUNTS = st.integers(0, 600)


@given(COUNTS, COUNTS)
@example(0, 1)
@example(500, 0)
def test_wilson_interval_is_scipys(successes, failures):
    trials = max(1, successes + failures)
    expected = binomtest(successes, trials).proportion_ci(0.95, "wilson")
    assert wilson_interval(successes, trials) == pytest.approx(tuple(expected), abs=1e-12)


@given(COUNTS, COUNTS.filter(bool), COUNTS)
@example(7, 7, 0)
@example(7, 8, 0)
@example(7, 9, 0)
@example(50_000, 50_500, 3)
def test_mcnemar_is_a_binomial_test_of_the_episodes_that_differ(wins, losses, ties):
    first = np.repeat([True, False, True, False], [wins, losses, ties, ties])
    second = np.repeat([False, True, True, False], [wins, losses, ties, ties])
    expected = binomtest(wins, wins + losses).pvalue
    assert paired_p_value(first, second) == pytest.approx(expected, rel=1e-8, abs=1e-300)


def test_actors_that_always_agree_do_not_differ():
    assert paired_p_value(np.array([True, False]), np.array([True, False])) == 1


def test_standard_error_is_scipys_and_one_value_has_none():
    values = np.array([0.1, 0.9, 1.0, 0.4])
    assert standard_error(values) == pytest.approx(sem(values))
    assert standard_error(values[:1]) is None
