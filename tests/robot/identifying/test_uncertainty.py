import numpy as np
import pytest

from imitate.robot.identifying.fitting import Problem, fit
from imitate.robot.identifying.uncertainty import FLAT, Surroundings


def test_of_a_sum_its_terms_and_an_idle_unknown_only_what_is_told_is_vouched_for():
    """The misses depend on a and on b + c. The last unknown only stirs up noise."""
    random = np.random.default_rng(0)
    inputs, noise = random.normal(size=(2, 400)), random.normal(0, 0.05, 400)
    noise[::20] += 30

    def misses(guesses):
        a, b, c, _ = guesses.T
        errors = np.column_stack([a - 0.8, b + c + 0.6]) @ inputs + noise
        return (errors + random.normal(0, 0.02, errors.shape))[..., None]

    bound, owners = np.full(4, 5.0), np.arange(400) // 20
    problem = Problem(misses, np.zeros(4), -bound, bound, np.array([1e-3]), owners)
    found, curvature = fit(problem, lambda: None)
    around = Surroundings(problem, found)
    doubts = around.covariance(curvature)
    assert (found[0], found[1] + found[2]) == pytest.approx((0.8, -0.6), abs=0.02)
    a, b, c, idle = np.sqrt(np.diagonal(doubts))
    assert a < 0.05
    assert min(b, c) > 0.2
    assert idle == FLAT
    assert doubts[1, 2] / (b * c) < -0.95
    moves = np.array([(0.2, 0, 0, 0), (0, 0.2, -0.2, 0), (0, 0, 0, 1)])
    assert around.are_worse(found + moves).tolist() == [True, False, False]

    stuck = found + np.array([0.28, 0, 0, 0])
    moved, doubts = Surroundings(problem, stuck).slide(np.array([1, 0, 0, 0]))
    assert moved == pytest.approx(found)
    assert doubts[0, 0] < 0.05**2
    moved, doubts = around.slide(np.array([0, 1, -1, 0]))
    assert moved == pytest.approx(found)
    assert doubts[1, 1] > 0.1**2
