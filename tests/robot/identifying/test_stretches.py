import numpy as np

from imitate.core.episode import Episode
from imitate.robot.identifying.stretches import stretches


def spans(joints, times=None):
    steps = np.arange(len(joints) - 1)[:, None]
    episode = Episode({"joint_positions": joints[:, None]}, steps, timestamps=times)
    found = stretches(episode, ["joint_positions"], rate=20)
    return [(each.actions[0, 0], each.actions[-1, 0] + 1) for each in found]


def test_a_long_episode_is_cut_where_the_arm_pauses():
    speeds = np.ones(121)
    speeds[59:62] = 0
    assert spans(speeds.cumsum()) == [(0, 60), (60, 120)]


def test_no_stretch_spans_a_late_step_or_a_missing_reading():
    joints, times = np.zeros(71), np.arange(71) / 20
    joints[20], times[46:] = np.nan, times[46:] + 0.2
    assert spans(joints, times) == [(0, 19), (22, 45), (47, 70)]
