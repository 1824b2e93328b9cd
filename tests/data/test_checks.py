import h5py
import numpy as np
import pytest

from imitate.data.checks import episode_problem, mask_problems
from imitate.data.opening import open_dataset


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("obs/pos", [[0, 0], [0, np.nan], [0, 0]], "'pos' is NaN in episode demo_4 at step 1"),
        ("next_obs/pos", [[0, 0], [0, 0], [np.nan, 0]], "'pos' is NaN in episode demo_4 at step 3"),
        ("actions", [[0], [0], [-np.inf]], "'actions' is -inf in episode demo_4 at step 2"),
        ("rewards", [1e30, 0, 0], "'rewards' is 1e+30 in episode demo_4 at step 0"),
        ("obs/pos", np.zeros((3, 5)), "in episode demo_4, each step of 'pos' has shape [5], but"),
        ("obs/pos", np.zeros((2, 2)), "in episode demo_4, 'pos' has 2 rows for 3 actions"),
        ("actions", np.zeros((3, 2)), "in episode demo_4, each step of 'actions' has shape [2]"),
        ("rewards", np.zeros(7), "in episode demo_4, there are 7 rewards for 3 actions"),
        ("obs/pos", None, "in episode demo_4, 'pos' is missing"),
        ("actions", None, "demo_4 has no 'actions'"),
        ("actions", "left", "demo_4/actions should be an array of numbers"),
        ("obs", np.zeros((3, 2)), "in episode demo_4, 'pos' is missing"),
    ],
)
def test_one_bad_episode_is_named_and_the_rest_are_sound(foreign, name, values, words):
    with h5py.File(foreign, "r+") as file:
        file["data/demo_4"].pop(name, None)
        if values is not None:
            file["data/demo_4"][name] = values
    dataset = open_dataset(foreign)
    (problem,) = filter(None, (episode_problem(dataset, name) for name in dataset.ids()))
    assert str(foreign) in problem
    assert words in problem


def test_a_mask_that_lists_an_absent_episode_is_a_problem(foreign):
    with h5py.File(foreign, "r+") as file:
        del file["data/demo_2"]
    (problem,) = mask_problems(open_dataset(foreign))
    assert "the mask 'train' lists the episode demo_2" in problem
