from contextlib import closing

import numpy as np
import pytest

from imitate.robot.driving.homing import go_home
from imitate.robot.profile import find_profile
from tests.robot.lockstep import WORLD, Simulated

SIM_ARM = find_profile("sim-arm")
HOME = SIM_ARM.arms["arm"].home[-1][:3]


def way_home(heading, steps=30):
    """The hand's positions, from where so many steps of that action leave it."""
    wire = Simulated("arm-reach")
    with closing(wire.robot), wire.engaged(SIM_ARM, {}) as robot:
        for _ in range(steps):
            robot.step(WORLD, np.r_[heading, 0, 0, 0, 1][None])
        robot.guard.rest()
        first = len(wire.truth("ee_pose"))
        go_home(robot.guard, SIM_ARM.rate)
    assert robot.guard.reason is None
    return wire.truth("ee_pose")[first:, :3]


@pytest.mark.parametrize("heading", [(0.6, 0, -0.3), (0.6, 0.3, -0.3)])
def test_an_arm_at_full_stretch_goes_home_though_it_cannot_rise(heading):
    assert way_home(heading, 40)[-1] == pytest.approx(HOME, abs=0.002)


def test_a_low_hand_rises_clear_before_it_moves_across():
    way = way_home((0.2, 0.2, -0.55))
    low = way[way[:, 2] < 0.24]
    assert np.ptp(low[:, 2]) > 0.15
    assert np.ptp(low[:, :2], axis=0).max() < 0.01
    assert way[-1] == pytest.approx(HOME, abs=0.002)
