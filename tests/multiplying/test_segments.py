from contextlib import closing
from itertools import pairwise

import numpy as np
import pytest

from imitate.coarse_to_fine.poses import pose_from
from imitate.envs.catalogue import find_task
from imitate.multiplying.scenes import Sight, Thing, scene_of
from imitate.multiplying.segments import Descent, Stroke, cut

THINGS = {"box": Thing("box")}


def outline(segments):
    return [(getattr(each, "thing", "stroke"), each.hold and each.hold.thing) for each in segments]


def past_a_box(*waypoints):
    """An open hand that goes straight from each point to the next, by a box at the origin."""
    places = np.concatenate([np.linspace(*leg, 20) for leg in pairwise(waypoints)])
    box = pose_from(np.zeros_like(places), np.eye(3))
    return Sight(pose_from(places, np.eye(3)), np.ones(len(places)), {"box": box})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("arm-insert", [("socket", "peg")]),
        ("arm-drawer", [("handle", None), ("stroke", "handle")]),
        ("arm-stack", [("cube", None), ("stroke", "cube"), ("base", "cube"), ("stroke", None)]),
    ],
)
def test_a_demonstration_is_cut_at_grasps_and_releases(name, expected, plan):
    assert outline(plan(name)) == expected


def test_a_way_in_from_the_side_is_kept_and_the_wandering_before_it_is_not():
    shown = past_a_box((0.4, 0.4, 0.3), (-0.1, 0, 0.2), (-0.1, 0, 0.01), (0, 0, 0.01))
    descent, stroke = cut(shown, THINGS)
    assert (type(descent), type(stroke)) == (Descent, Stroke)
    assert descent.pose[:3, 3] == pytest.approx((-0.1, 0, 0.055), abs=0.01)
    assert stroke.poses[-1, :3, 3] == pytest.approx((0, 0, 0.01))


def test_a_demonstration_that_comes_to_no_object_has_no_segments():
    assert cut(past_a_box((0.4, 0.4, 0.3), (0.3, 0, 0.01)), THINGS) == []


@pytest.mark.parametrize(
    ("name", "orders"),
    [("arm-place", {"cube": 4, "tray": 2}), ("arm-insert", {"peg": 1, "socket": 1})],
)
def test_symmetry_is_read_from_the_scene(name, orders):
    with closing(find_task(name).make(1)) as env:
        things = scene_of(env, name).things
    assert {key: thing.symmetry for key, thing in things.items()} == orders
