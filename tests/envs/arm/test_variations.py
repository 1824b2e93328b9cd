from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from imitate.core.env import Start
from imitate.core.errors import InputError
from imitate.envs.cameras import picture
from imitate.envs.catalogue import find_task

LOOKS = """distractors = { count = 3 }
light = { azimuth = [0, 360], strength = [0.6, 1.2], red = [0.8, 1.2] }
camera_offsets.wrist = { x = [-0.005, 0.005], rx = [-2, 2] }
"""
NUDGE = 'nudge = { object = "cube", distance = 0.04 }\n'


def view(arm, camera="wrist", side=96):
    return picture(arm.env, 0, camera, (side, side)).astype(int)


def cube_in(image):
    """The mean row and column of what is red."""
    return np.argwhere(image[..., 0] > 60 + 2 * image[..., 1]).mean(axis=0)


def test_looks_change_neither_the_starts_nor_the_physics(drive, variant):
    plain, varied = drive("arm-stack", 4), drive(variant("arm-stack", LOOKS), 4)
    for arm in (plain, varied):
        arm.follow(find_task("arm-stack").make_expert(arm.env), 30)
    for name, rows in plain.now.states.items():
        assert_array_equal(varied.now.states[name], rows, name)
    added = varied.now.states.keys() - plain.now.states.keys()
    assert added == {"distractors", "light", "camera_offsets"}


def test_one_variation_leaves_anothers_draws_alone(drive, variant):
    alone = drive(variant("arm-lift", NUDGE), 3).now.states["nudge"]
    assert_array_equal(drive(variant("arm-lift", LOOKS + NUDGE), 3).now.states["nudge"], alone)


def test_distractors_differ_and_keep_clear_of_the_objects_and_each_other(drive, variant):
    states = drive(variant("arm-stack", "distractors = { count = 3 }"), 60).now.states
    drawn = states["distractors"]
    assert set(drawn[..., 3].ravel()) == {0, 1, 2}
    things = [(states[f"{name}_pose"][:, :2], 0.02 * 2**0.5) for name in ("cube", "base")]
    things += [(each[:, :2], np.hypot(*each[:, 4:6].T)) for each in drawn.swapaxes(0, 1)]
    for (here, radius), (there, other) in combinations(things, 2):
        assert (np.linalg.norm(here - there, axis=1) >= radius + other + 0.03).all()


@pytest.mark.usefixtures("opengl")
def test_a_distractor_shows_where_it_was_put(drive, variant):
    plain = drive("arm-lift")
    (x, y), before = plain["cube_pose"][:2], view(plain)
    varied = drive(variant("arm-lift", "distractors = { count = 1 }"))
    varied.reset(distractors=np.array([[x, y, 0, 0, 0.03, 0.03, 0.03, 0, 0, 1]]))
    changed = np.argwhere((view(varied) != before).any(axis=-1))
    assert changed.mean(axis=0) == pytest.approx(cube_in(before), abs=2)


@pytest.mark.usefixtures("opengl")
def test_light_is_scaled_tinted_and_turned(drive, variant):
    def table(light):
        return view(drive(variant("arm-lift", f"light = {{ {light} }}")))[0, 0]

    usual = view(drive("arm-lift"))[0, 0]
    assert table("strength = 1") == pytest.approx(usual, abs=1)
    assert table("strength = 0.5, blue = 2") == pytest.approx(usual * (0.5, 0.5, 1), abs=2)
    assert (table("elevation = 10") < usual - 30).all()


@pytest.mark.usefixtures("opengl")
def test_a_camera_turned_about_its_axis_turns_its_picture_and_no_other(drive, variant):
    plain, turned = drive("arm-lift"), drive(variant("arm-lift", "camera_offsets.wrist.rz = 180"))
    assert cube_in(view(turned)) == pytest.approx(95 - cube_in(view(plain)), abs=0.6)
    assert_array_equal(view(turned, "front"), view(plain, "front"))
    moved = drive(variant("arm-lift", "camera_offsets.wrist.x = 0.03"))
    down, right = cube_in(view(moved)) - cube_in(view(plain))
    assert abs(down) < 0.6
    assert right < -2


def test_the_nudge_comes_once_as_the_gripper_nears_and_the_expert_recovers(drive, variant):
    arm, jumps = drive(variant("arm-lift", NUDGE), 16), []
    expert = find_task("arm-lift").make_expert(arm.env)
    for _ in range(80):
        before = arm.now.observations
        arm.follow(expert, 1)
        change = arm.now.observations["cube_pose"] - before["cube_pose"]
        moved = np.linalg.norm(change[:, :2], axis=1)
        for world in np.flatnonzero((moved > 0.03) & (before["gripper"][:, 0] > 0.9)):
            jumps.append(world)
            assert moved[world] == pytest.approx(0.04, abs=1e-3)
            assert np.linalg.norm(before["cube_from_gripper"][world, :3]) <= 0.151
    assert sorted(jumps) == list(range(16))
    assert arm.success.all()


def test_a_held_object_is_not_nudged_until_it_is_let_go(drive, variant):
    arm = drive(variant("arm-lift", 'nudge = { object = "cube", after = 3, within = 1 }'), 4)
    arm.follow(find_task("arm-lift").make_expert(arm.env), 80)
    assert arm.success.all()
    assert arm.now.states["nudge"][:, 0].all()
    arm.hold(20, gripper=1)
    assert not arm.now.states["nudge"][:, 0].any()


def test_a_fixture_is_nudged_too(drive, variant):
    nudge = 'nudge = { object = "cabinet", distance = 0.03, after = 0.22, within = 10 }'
    arm = drive(variant("arm-drawer", nudge))
    start = arm["handle_pose"]
    arm.hold(5)
    assert arm["handle_pose"] == pytest.approx(start, abs=1e-4)
    arm.hold(1)
    assert np.linalg.norm(arm["handle_pose"] - start) == pytest.approx(0.03, abs=1e-3)


@pytest.mark.usefixtures("opengl")
def test_a_saved_state_restores_the_looks_and_the_nudge_to_come(drive, variant):
    task = variant("arm-lift", LOOKS + NUDGE)
    first, second = drive(task), drive(task)
    first.hold(2, z=-1)
    saved = {name: rows[0] for name, rows in first.now.states.items()}
    second.now = second.env.reset(second.worlds, [Start(99, saved)])
    for arm in (first, second):
        arm.follow(find_task("arm-lift").make_expert(arm.env), 40)
    assert saved["nudge"][0] > first.now.states["nudge"][0, 0]
    assert_array_equal(second["cube_pose"], first["cube_pose"])
    assert_array_equal(view(second, "front"), view(first, "front"))
    assert_array_equal(view(second), view(first))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("distractors = { count = 21 }", "count is 21, but must be between 0 and 20"),
        ("distractors = { count = 9, size = 0.3 }", "no room for a distractor"),
        ("light = { strength = [2, 1] }", r"strength is \[2.0, 1.0\], but must be \[lowest"),
        ("light = { strength = nan }", "strength is nan"),
        ("light = { strenght = 2 }", "Did you mean 'strength'"),
        ("camera_offsets.wirst.x = 0.01", "unknown camera 'wirst'. Did you mean 'wrist'"),
        ('nudge = { object = "cub" }', "unknown object to nudge 'cub'. Did you mean 'cube'"),
    ],
)
def test_bad_variations_are_refused_with_the_cause(parameters, message, drive, variant):
    with pytest.raises(InputError, match=message):
        drive(variant("arm-lift", parameters))
