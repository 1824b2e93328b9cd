import gc
import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from imitate.core.env import Start
from imitate.envs.catalogue import find_task

pytestmark = pytest.mark.usefixtures("opengl")
ONE = np.array([0])


def red_spot(picture):
    """The mean row and column of the goal marker."""
    red, green, blue = np.moveaxis(picture.astype(int), -1, 0)
    pixels = np.argwhere(red > 60 + 2 * np.maximum(green, blue))
    assert len(pixels) > 10
    return pixels.mean(axis=0)


@pytest.mark.parametrize(
    "name", ["fetch-pick-place", "adroit-door", "adroit-hammer", "adroit-pen", "adroit-relocate"]
)
def test_each_world_is_drawn_with_its_own_start(name, make):
    env = make(name, 3)
    env.reset(np.arange(3), [Start(1), Start(2), Start(1)])
    first, other, again = map(env.render, range(3))
    assert (first.shape, first.dtype) == ((360, 480, 3), np.uint8)
    assert (first != other).any(axis=-1).sum() > 100
    assert_array_equal(first, again)


@pytest.mark.parametrize(
    ("name", "xs", "ys", "zs"),
    [
        ("fetch-slide", (1.12, 1.71), (0.45, 1.05), (0.42, 0.5)),
        ("fetch-pick-place", (1.51,), (0.6, 0.9), (0.425, 0.875)),
    ],
)
def test_the_farthest_goals_are_in_view_and_higher_ones_are_higher(name, xs, ys, zs, make):
    env = make(name)

    def row_of(goal):
        env.reset(ONE, [Start(0, {"goal": np.array(goal)})])
        return red_spot(env.render(0))[0]

    for x, y in itertools.product(xs, ys):
        low, high = (row_of((x, y, z)) for z in zs)
        assert high < low - 10


def test_drawing_does_not_disturb_the_simulation(make):
    env, both = make("fetch-push", 2), np.arange(2)
    env.reset(both, [Start(0), Start(0)])
    for _ in range(3):
        env.render(0)
        states = env.step(both, np.ones((2, 4))).after.states
    for rows in states.values():
        assert_array_equal(*rows)


def test_an_env_that_was_never_closed_does_not_spoil_anothers_pictures(make):
    forgotten, kept = find_task("fetch-reach").make(1), make("fetch-reach")
    for env in (forgotten, kept):
        env.reset(ONE, [Start(0)])
        before = env.render(0)
    del forgotten
    gc.collect()
    assert_array_equal(kept.render(0), before)
