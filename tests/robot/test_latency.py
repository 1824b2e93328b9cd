"""The leash on a robot that answers later than its profile's `lag`."""

from contextlib import closing, contextmanager

import numpy as np
import pytest

import imitate
from imitate.robot.driving.governor import BreachError
from imitate.robot.driving.homing import go_home
from imitate.robot.driving.latency import Latency
from imitate.robot.profile import find_profile
from tests.robot.lockstep import WORLD, Simulated, with_arm
from tests.robot.plugging import plug  # noqa: F401
from tests.robot.test_governor import DOWN, HOME, governor

SIM_ARM = find_profile("sim-arm")


@contextmanager
def homed(delay, profile=SIM_ARM):
    wire = Simulated("arm-reach", delay=delay)
    with closing(wire.robot), wire.engaged(profile, {}) as robot:
        go_home(robot.guard, SIM_ARM.rate)
        yield wire, robot
    assert robot.guard.reason is None


def move(robot, twist, steps):
    for _ in range(steps):
        robot.step(WORLD, np.r_[twist, 1][None])


@pytest.mark.parametrize("delay", [0, 0.06, 0.1])
def test_a_late_arm_goes_as_far_as_its_actions_say(delay):
    with homed(delay) as (wire, robot):
        assert robot.guard.arms["arm"].latency.seconds == pytest.approx(delay, abs=0.015)
        start = wire.truth("ee_pose")[-1]
        move(robot, DOWN, 12)
        move(robot, 0 * DOWN, 6)
        assert start[2] - wire.truth("ee_pose")[-1, 2] == pytest.approx(0.24, abs=0.002)


def test_a_late_arm_settles_to_press_no_harder_than_a_prompt_one():
    forces, into_the_table = [], with_arm(SIM_ARM, {"workspace_low": (0.2, -0.45, -0.01)})
    for delay in (0, 0.1):
        with homed(delay, into_the_table) as (wire, robot):
            move(robot, DOWN, 17)
            move(robot, DOWN / 10, 50)
            forces.append(np.linalg.norm(wire.truth("force"), axis=1))
    prompt, late = forces
    assert 50 < late[-20:].max() < 1.05 * prompt[-20:].max()
    assert late.max() < 150


def test_a_late_arm_at_full_speed_is_braked_above_the_table():
    with homed(0.1) as (wire, robot):
        move(robot, DOWN, 30)
        assert wire.truth("ee_pose")[-1, 2] < 0.02
        assert np.linalg.norm(wire.truth("force"), axis=1).max() < 20


def test_an_arm_that_is_blocked_on_its_way_home_does_not_pass_for_late():
    latency = Latency()
    for step in range(20):
        latency.note(DOWN, 0 * DOWN, step * DOWN, 0.05)
    assert latency.seconds == 0


def test_no_latency_loosens_the_leash_for_long_or_the_tracking_error_at_all():
    arm = governor()
    arm.allow_for(10)
    for step in range(30):
        arm.obey(DOWN / 10, HOME, step / 20)
        assert HOME[2] - arm.target[2] < 0.017
    assert HOME[2] - arm.target[2] == pytest.approx(0.01, abs=1e-4)

    arm.restart(HOME)
    for step in range(4):
        arm.obey(DOWN, HOME, step / 20)
    with pytest.raises(BreachError, match="tracking_error"):
        arm.require_tracking(HOME, 0.25)


def test_identify_finds_the_delay_in_what_a_late_robot_recorded(plug):  # noqa: F811
    plug(Simulated("arm-reach", delay=0.08))
    imitate.record(
        "arm-reach", "log", by="expert", episodes=4, cameras="none", robot="sim-arm", yes=True
    )
    found = imitate.identify("log", task="arm-reach", out="mine.toml", fit="delay")
    assert found.parameters == pytest.approx({"delay": 0.08}, rel=0.1)
    assert found.errors["ee_pose"][1] < 0.0005
