import numpy as np
import pytest
from gymnasium import spaces

from imitate.core.errors import InputError
from imitate.core.spec import ActionGroup, Feature
from imitate.envs.gym_spaces import describe, to_space

HALF_OPEN = spaces.Box(np.float32([-1, -np.inf]), np.float32([np.inf, np.inf]))


def observed(space):
    return describe(space, spaces.Discrete(2), None).observations["observation"]


@pytest.mark.parametrize(
    ("space", "feature"),
    [
        (spaces.Discrete(3, start=-1), Feature("discrete", (), "int64", (-1,), (1,))),
        (spaces.MultiDiscrete([2, 5]), Feature("discrete", (2,), "int64", (0, 0), (1, 4))),
        (spaces.Box(0, 255, (4, 6, 3), np.uint8), Feature("image", (4, 6, 3), "uint8")),
        (spaces.Box(0, 255, (1,), np.uint8), Feature("vector", (1,), "uint8", (0,), (255,))),
        (HALF_OPEN, Feature("vector", (2,), "float32", (-1, None), None)),
    ],
)
def test_a_space_becomes_a_feature_and_comes_back(space, feature):
    assert observed(space) == feature
    assert to_space(feature) == space


def test_a_grid_of_small_bytes_is_not_an_image():
    assert observed(spaces.Box(0, 9, (7, 7, 3), np.uint8)).kind == "vector"


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64"])
def test_unbounded_whole_numbers_get_a_space_that_holds_them(dtype):
    space = to_space(Feature("vector", (2,), dtype))
    assert space.contains(np.array([np.iinfo(dtype).min, 255], dtype))


def test_nested_spaces_get_flat_names_and_action_groups():
    nest = spaces.Dict(a=HALF_OPEN, b=spaces.Tuple([spaces.Discrete(3), spaces.MultiBinary(2)]))
    spec = describe(nest, nest, None)
    assert list(spec.observations) == ["a", "b/0", "b/1"]
    assert spec.groups == (
        ActionGroup("a", 0, 2),
        ActionGroup("b/0", 2, 3),
        ActionGroup("b/1", 3, 5),
    )
    assert spec.action.low == (-1, None, 0, 0, 0)
    assert spec.action.high == (None, None, 2, 1, 1)


@pytest.mark.parametrize("space", [spaces.Text(5), spaces.Sequence(spaces.Discrete(2))])
def test_a_space_that_is_no_array_is_refused_with_a_cure(space):
    with pytest.raises(InputError, match=r"not an array of numbers.*wrapper"):
        observed(spaces.Dict(mission=space))
