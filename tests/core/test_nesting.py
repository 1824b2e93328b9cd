from imitate.core.nesting import leaves


def test_nested_observations_get_flat_names():
    nest = {"arm": {"joints": 1, "tips": (2, 3)}, "goal": [4, 5]}
    assert leaves(nest) == {"arm/joints": 1, "arm/tips/0": 2, "arm/tips/1": 3, "goal": [4, 5]}


def test_a_lone_array_is_called_observation():
    assert leaves([1, 2]) == {"observation": [1, 2]}
