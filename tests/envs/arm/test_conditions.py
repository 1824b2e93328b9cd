import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from imitate.envs.arm.conditions import satisfied
from imitate.envs.arm.settings import Condition


def pose(position, axes, degrees):
    quaternion = Rotation.from_euler(axes, degrees, degrees=True).as_quat(scalar_first=True)
    return np.array([[*position, *quaternion]])


POSES = {"cup": pose((4, 6, 15), "ZX", (90, 90)), "shelf": pose((1, 2, 3), "Z", 0)}
MEASURED = {"x": 3, "y": 4, "z": 12, "horizontal": 5, "distance": 13, "tilt": 90, "angle": 120}


@pytest.mark.parametrize(("name", "value"), MEASURED.items())
def test_a_condition_holds_just_where_its_measure_is_in_range(name, value):
    def holds(low, high):
        return satisfied([Condition("cup", "shelf", **{name: (low, high)})], POSES)[0]

    assert holds(value - 0.01, value + 0.01)
    assert not holds(-np.inf, value - 0.01)
    assert not holds(value + 0.01, np.inf)


def test_every_condition_must_hold():
    high, near = Condition("cup", z=(14, 16)), Condition("shelf", distance=(0, 1))
    assert satisfied([high], POSES)[0]
    assert not satisfied([high, near], POSES)[0]
