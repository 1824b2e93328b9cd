from functools import cache

import numpy as np
import pytest

from imitate.coarse_to_fine.arm import Arm
from imitate.coarse_to_fine.poses import planar
from imitate.coarse_to_fine.replay import STRIDE, brisk, replay
from imitate.coarse_to_fine.scripts import FINISHED, ScriptActor, travel
from imitate.coarse_to_fine.stages import split
from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.rollout import rollout
from imitate.envs.catalogue import find_task
from imitate.envs.overtime import with_time_for

START = Start(3)


@cache
def shown(name):
    task = find_task(name)
    env = task.make(1)
    episode = next(collect(rollout(env, task.make_expert(env), [START])))
    arm = Arm.seen_in(env.spec, episode)
    path = arm.path(episode)
    return env, arm, brisk(split(path)[0].replayed(path))


def replayed(name, error):
    """The expert's path in the same scene, but out by so much in x, y and yaw."""
    env, arm, path = shown(name)
    centre = planar(np.append(path.poses[0, :2, 3], 0))
    path = path.carried(centre @ planar(np.array(error, float)) @ np.linalg.inv(centre))

    def script(hand):
        yield from travel(hand, path.poses[0], 2 * STRIDE)
        yield from replay(hand, path)

    actor = ScriptActor("replay", arm, script, path.grips[0], 400)
    return path, next(collect(rollout(with_time_for(actor, env), actor, [START])))


def force(episode):
    return np.linalg.norm(episode.observations["force"], axis=1)


def test_a_replay_ends_where_its_path_does():
    path, episode = replayed("arm-lift", (0, 0, 0.1))
    assert (episode.success, episode.stop_reason) == (True, FINISHED)
    assert episode.observations["ee_pose"][-1, :3] == pytest.approx(
        path.poses[-1, :3, 3], abs=0.001
    )


def test_a_peg_that_meets_the_rim_is_tried_again_beside_it():
    _, episode = replayed("arm-insert", (0.0012, 0.0012, 0))
    assert force(episode).max() > 5
    assert (episode.success, episode.stop_reason) == (True, FINISHED)


def test_a_peg_that_misses_the_hole_backs_off_and_says_why():
    _, episode = replayed("arm-insert", (0, 0.015, 0))
    assert not episode.success
    assert episode.stop_reason.startswith("the replay is blocked")
    assert force(episode)[-1] < 2


def test_a_drawer_that_is_pulled_askew_leads_the_hand():
    path, episode = replayed("arm-drawer", (0, 0, 0.08))
    assert episode.success
    assert np.linalg.norm(episode.observations["ee_pose"][-1, :3] - path.poses[-1, :3, 3]) > 0.004
    assert force(episode)[-1] < 15
