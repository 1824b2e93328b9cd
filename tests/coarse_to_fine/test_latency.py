from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from imitate.coarse_to_fine.arm import Arm
from imitate.coarse_to_fine.poses import shifted
from imitate.coarse_to_fine.scripts import Hand, travel
from imitate.core.episode import Episode
from imitate.envs.catalogue import find_task

DOWN = [0, 1, 0, 0]


@pytest.fixture(scope="module")
def spec():
    with closing(find_task("arm-lift").make(1)) as env:
        return env.spec


class Remote:
    """A hand that is read `latency` steps late, give or take up to 0.7 of a step."""

    def __init__(self, latency):
        self.targets, self._latency, self._random = [0.0], latency, np.random.default_rng(0)

    def step(self, metres):
        self.targets.append(self.targets[-1] + metres)
        steps = np.arange(len(self.targets))
        when = steps[-1] - self._latency + self._random.uniform(-0.7, 0.7)
        return np.array([np.interp(when, steps, self.targets), 0, 0, *DOWN])


@pytest.mark.parametrize("latency", [0.7, 2.5, 5])
def test_latency_is_found_through_jitter_and_the_hand_lands_in_spite_of_both(spec, latency):
    actions, shown = np.zeros((200, 7)), Remote(latency)
    actions[:, 0] = np.sin(np.arange(200) / 5)
    poses = np.array([[0, 0, 0, *DOWN], *(shown.step(0.02 * x) for x in actions[:, 0])])
    still = {"gripper": np.ones((201, 1)), "force": np.zeros((201, 3))}
    arm = Arm.seen_in(spec, Episode({"ee_pose": poses, **still}, actions))
    assert arm.delay + arm.lag[1] == pytest.approx(latency, abs=0.25)

    hand, remote = Hand(arm, arm.read({"ee_pose": poses[0]}), np.ones(1)), Remote(latency)
    goal = shifted(hand.now.pose, np.array([0.2, 0, 0]))
    for twist in islice(travel(hand, goal, np.array([0.015, 0.05])), 60):
        hand.update(twist, arm.read({"ee_pose": remote.step(twist[0])}))
    assert remote.targets[-1] == pytest.approx(0.2, abs=0.001)
    assert max(remote.targets) < 0.21
