import numpy as np
import pytest

from imitate.coarse_to_fine.arm import Path
from imitate.coarse_to_fine.poses import pose_from
from imitate.coarse_to_fine.replay import brisk
from imitate.coarse_to_fine.stages import split
from imitate.core.errors import InputError

OPEN, HOLDING, SHUT = 1.0, 0.5, 0.0
PICK = [(0.3, 0.2, 0.3, OPEN), (0.5, 0, 0.1, OPEN), (0.5, 0, 0.02, OPEN), (0.5, 0, 0.02, HOLDING)]
PLACE = [(0.5, 0, 0.15, HOLDING), (0.6, 0.2, 0.15, HOLDING), (0.6, 0.2, 0.06, HOLDING)]


def through(corners, steps=20, tremor=0.0):
    """A path by way of corners, each x, y, z and the gripper's opening."""
    times = np.linspace(0, len(corners) - 1, steps * (len(corners) - 1) + 1)
    rows = np.array([np.interp(times, range(len(corners)), c) for c in np.transpose(corners)]).T
    places = rows[:, :3] + np.random.default_rng(0).normal(0, tremor, (len(rows), 3))
    poses = pose_from(places, np.diag([1.0, -1, -1]))
    return Path(poses, rows[:, 3:], rows[:, 3], np.zeros(len(rows)))


def bottlenecks(path, *given):
    return np.array([stage.bottleneck(path)[:3, 3] for stage in split(path, given)])


def test_each_object_has_a_bottleneck_four_centimetres_above_it():
    path = through([*PICK, *PLACE, (0.6, 0.2, 0.06, OPEN), (0.6, 0.2, 0.2, OPEN)], tremor=0.0005)
    assert bottlenecks(path) == pytest.approx(
        np.array([(0.5, 0, 0.06), (0.6, 0.2, 0.1)]), abs=0.003
    )
    pick, place = split(path)
    assert pick.picks_up(path)
    assert not place.picks_up(path)
    assert path.poses[pick.end, :3, 3] == pytest.approx([0.5, 0, 0.06], abs=0.008)


def test_a_demonstration_that_ends_low_without_a_touch_ends_in_a_stage():
    assert len(split(through([*PICK, *PLACE]))) == 2


def test_wandering_low_and_closing_on_nothing_make_no_stage():
    idle = [(0.3, 0, 0.3, OPEN), (0.3, 0, 0.03, OPEN), (0.3, 0, 0.03, SHUT), (0.3, 0, 0.03, OPEN)]
    path = through([*idle, *PICK, PLACE[0]])
    assert bottlenecks(path) == pytest.approx(np.array([(0.5, 0, 0.06)]))


def test_pulling_and_letting_go_is_one_stage():
    pulled = [(0.4, 0, 0.02, HOLDING), (0.4, 0, 0.02, OPEN), (0.4, 0, 0.2, OPEN)]
    assert len(split(through([*PICK, *pulled]))) == 1


def test_given_steps_replace_the_automatic_ones():
    path = through([*PICK, *PLACE])
    assert bottlenecks(path, 20) == pytest.approx(np.array([(0.5, 0, 0.1)]))
    assert split(path, [20])[0].end == len(path) - 1
    assert split(path, [stage.entry for stage in split(path)]) == split(path)


@pytest.mark.parametrize("steps", [[500], [30, 20], [20, 20]])
def test_steps_outside_the_demonstration_or_out_of_order_are_refused(steps):
    with pytest.raises(InputError, match="rising steps from 0 to 59"):
        split(through(PICK), steps)


def test_a_brisk_path_has_no_pause_but_keeps_corners_and_the_grippers_time():
    top, corner, end = (0.5, 0, 0.1, OPEN), (0.5, 0, 0.02, OPEN), (0.46, 0, 0.02, OPEN)
    path = brisk(through([top, top, corner, corner, end, (*end[:3], HOLDING)], 40, tremor=5e-5))
    assert np.sum(path.openings > 0.999) < 25
    assert np.sum(path.openings < 0.999) == 40
    assert np.linalg.norm(path.poses[:, :3, 3] - corner[:3], axis=1).min() < 0.001


def test_a_brisk_path_drops_a_missed_try_but_not_a_second_press():
    above, rim, bottom = (0.5, 0, 0.1, OPEN), (0.505, 0, 0.07, OPEN), (0.5, 0, 0.04, OPEN)
    places = brisk(through([above, rim, above, bottom, above, bottom])).poses[:, :3, 3]
    assert places[:, 0].max() < 0.501
    assert np.sum(np.diff((places[:, 2] < 0.045).astype(int)) == 1) == 2
