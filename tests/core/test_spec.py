from dataclasses import replace

import numpy as np
import pytest

from imitate.core.spec import ActionGroup, Feature, Quaternion, Spec, conflicts

POSE = Feature("vector", (4,), "float64", units=("m",) * 4, quaternions=(Quaternion(0, "wxyz"),))
ACTION = Feature("vector", (2,), "float32", (-1, -1), (1, 1), names=("dx", "grip"))
GRIPPER = ActionGroup("gripper", 1, 2, "absolute", "gripper", opens="high")
KNOWN = Spec({"pose": POSE}, ACTION, (GRIPPER,), 25.0)


def with_pose(**changes):
    return replace(KNOWN, observations={"pose": replace(POSE, **changes)})


@pytest.mark.parametrize(
    ("offered", "words"),
    [
        (replace(KNOWN, observations={"place": POSE}), "'pose' is missing from: place"),
        (with_pose(shape=(2, 2)), "shape [2, 2], not [4]"),
        (with_pose(kind="image"), "is image, not vector"),
        (with_pose(units=("mm",) * 4), "'mm'"),
        (with_pose(quaternions=(Quaternion(0, "xyzw"),)), "xyzw"),
        (replace(KNOWN, action=replace(ACTION, names=("grip", "dx"))), "the action has names"),
        (replace(KNOWN, groups=(replace(GRIPPER, opens="low"),)), "opens 'low', not 'high'"),
        (replace(KNOWN, groups=(replace(GRIPPER, mode="delta"),)), "mode 'delta'"),
        (replace(KNOWN, rate=10.0), "10 Hz, not 25 Hz"),
    ],
)
def test_what_both_sides_know_must_agree(offered, words):
    (found,) = conflicts(KNOWN, offered)
    assert words in found


def test_what_one_side_does_not_know_is_no_conflict():
    bare = Spec({"pose": Feature("vector", (4,), "float32")}, Feature("vector", (2,), "float64"))
    assert conflicts(KNOWN, bare) == conflicts(bare, KNOWN) == []


def test_a_world_may_offer_more_observations_than_are_needed():
    richer = replace(KNOWN, observations={"pose": POSE, "goal": POSE})
    assert conflicts(KNOWN, richer) == []
    assert len(conflicts(richer, KNOWN)) == 1


def test_whole_numbers_of_unknown_kind_may_be_classes_but_floats_may_not():
    def acting(action):
        return Spec({}, action)

    three = acting(Feature("discrete", (), "int64", (0,), (2,)))
    assert conflicts(acting(Feature("vector", (1,), "int64")), three) == []
    assert conflicts(acting(Feature("vector", (1,), "float32")), three)
    assert conflicts(acting(Feature("discrete", (), "int64", (0,), (3,))), three)


def test_an_absent_bound_is_infinite():
    low, high = Feature("vector", (2,), "float32", low=(0, None)).bounds()
    assert (low.tolist(), high.tolist()) == ([0, -np.inf], [np.inf, np.inf])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Feature("vector", (2,), "object"), "not a type of number"),
        (lambda: Feature("vector", (2,), "float32", names=("x",)), "1 values in 'names'"),
        (lambda: Feature("vector", (-2,), "float32"), "negative"),
        (lambda: replace(KNOWN, rate=float("nan")), "positive"),
    ],
)
def test_nonsense_is_refused(make, words):
    with pytest.raises(ValueError, match=words):
        make()
