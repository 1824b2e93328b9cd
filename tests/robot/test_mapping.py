from dataclasses import replace

import numpy as np
import pytest

from imitate.core.actor import Reflex
from imitate.core.errors import InputError
from imitate.core.spec import Feature, Quaternion, Spec
from imitate.robot.mapping import Mapped
from imitate.robot.meaning import action_of
from imitate.robot.profile import find_profile
from tests.robot.lockstep import with_arm

SIM_ARM, JOINTS = find_profile("sim-arm"), find_profile("sim-arm-joints")
NUMBERS = np.arange(1, 9)[None] / 10


def spec_of(profile, **observations):
    return Spec(observations, *action_of(profile), profile.rate)


def mapped(needed, offered=None, statement=None):
    actor = Reflex("policy", lambda seen: NUMBERS[:, : needed.action.size])
    return Mapped(actor, needed, offered or spec_of(SIM_ARM), statement).decide([0], {}).actions[0]


def test_joints_are_paired_by_name_in_actions_and_observations():
    names = JOINTS.joints(JOINTS.arms["arm"])
    feature = Feature("vector", (7,), "float64", names=names)
    offered = spec_of(JOINTS, joints=feature)
    needed = spec_of(
        with_arm(JOINTS, names=names[1:] + names[:1]),
        joints=replace(feature, names=names[1:] + names[:1]),
    )
    seen = []
    echo = Reflex("echo", lambda o: seen.append(o["joints"]) or np.c_[o["joints"], 1])
    decision = Mapped(echo, needed, offered, None).decide([0], {"joints": NUMBERS[:, :7]})
    assert seen[0][0, 0] == 0.2
    np.testing.assert_array_equal(decision.actions[:, :7], NUMBERS[:, :7])


UNKNOWN = Spec({}, Feature("vector", (7,), "float32"))


def test_what_a_policy_does_not_know_the_user_must_state():
    with pytest.raises(InputError, match="names, rate, unit, mode, space.*--actions same"):
        mapped(UNKNOWN)
    np.testing.assert_allclose(mapped(UNKNOWN, statement="same"), NUMBERS[0, :7])
    swapped = mapped(UNKNOWN, statement="y, -x,z,rx,ry,rz,gripper")
    np.testing.assert_allclose(swapped[:3], [-0.2, 0.1, 0.3])


def test_a_quaternion_that_is_known_to_be_in_the_other_order_must_be_mapped():
    needed = Spec({}, Feature("vector", (8,), "float32", quaternions=(Quaternion(3, "xyzw"),)))
    offered = spec_of(with_arm(SIM_ARM, mode="absolute", scale=None, leash=None))
    with pytest.raises(InputError, match="write qx,qy,qz,qw in --actions"):
        mapped(needed, offered, "same")
    turn = mapped(needed, offered, "x,y,z,qx,qy,qz,qw,gripper")[3:7]
    np.testing.assert_allclose(turn, [0.7, 0.4, 0.5, 0.6])


def with_gripper(action):
    gripper = replace(SIM_ARM.grippers["gripper"], action=action)
    return spec_of(replace(SIM_ARM, grippers={"gripper": gripper}))


def test_a_gripper_of_the_other_polarity_runs_only_once_it_is_reversed():
    needed, offered = with_gripper((1, 0)), with_gripper((0, 1))
    with pytest.raises(InputError, match="opens 'high', not 'low'.*-gripper"):
        mapped(needed, offered, "same")
    assert mapped(needed, offered, "x,y,z,rx,ry,rz,-gripper")[6] == pytest.approx(0.3)


@pytest.mark.parametrize(
    ("needed", "statement", "message"),
    [
        (spec_of(with_arm(SIM_ARM, frame="tool")), "same", "frame 'world', not 'tool'"),
        (spec_of(with_arm(SIM_ARM, scale=0.05)), "same", "unit '0.02 m', not '0.05 m'"),
        (spec_of(with_arm(SIM_ARM, mode="velocity")), None, "mode 'delta', not 'velocity'"),
        (spec_of(replace(SIM_ARM, rate=10)), "same", "the rate is 20 Hz, not 10 Hz"),
        (spec_of(with_arm(SIM_ARM, names=tuple("abcdef"))), None, "calls its actions a,b,c"),
        (spec_of(JOINTS), None, "not 8 numbers"),
        (with_gripper((0, 1)), None, "range"),
        (spec_of(SIM_ARM), "y,x,z,rx,ry,rz,gripper", "in that order"),
        (UNKNOWN, "x,x,z,rx,ry,rz,gripper", "each of these once"),
        (UNKNOWN, "x,y,z,rx,ry,rz,griper", "Did you mean 'gripper'"),
    ],
)
def test_a_meaning_that_differs_is_refused(needed, statement, message):
    with pytest.raises(InputError, match=message):
        mapped(needed, statement=statement)
