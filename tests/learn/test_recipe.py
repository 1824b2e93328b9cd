import numpy as np
import pytest

from imitate.learn.recipe import Recipe


def rates(updates, cooldown):
    recipe = Recipe(None, 1.0, 1, learning_rate=1.0, weight_decay=0, cooldown=cooldown)
    return np.array([recipe.rate(update / updates, update) for update in range(updates)])


@pytest.mark.parametrize("updates", [1000, 20_000])
def test_the_cooldown_takes_the_same_updates_however_many_the_minutes_allow(updates):
    found = rates(updates, cooldown=200)
    assert (found[updates // 10 : -200] == 1).all()
    np.testing.assert_allclose(found[-200:], np.arange(200, 0, -1) / 200)


def test_a_run_shorter_than_its_cooldown_falls_throughout():
    np.testing.assert_array_equal(rates(100, cooldown=200), rates(100, cooldown=0))
    assert rates(100, cooldown=0)[[5, 24, 81]] == pytest.approx([1, 0.8, 0.2])
