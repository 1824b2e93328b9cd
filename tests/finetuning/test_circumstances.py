"""The task that is tuned on decides its physics, delay, noise and looks, whatever was recorded."""

from contextlib import closing

import numpy as np
import pytest

from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.rollout import rollout
from imitate.envs.catalogue import find_task
from imitate.finetuning.arena import Arena
from imitate.finetuning.demonstrations import replayed

HEAVY = {"mass.cube": 0.3, "delay": 0.06, "noise.force": 1, "light.strength": 0.5}
LIGHT = {"mass.cube": 0.05, "delay": 0.01, "noise.force": 0.1, "light.strength": 1.2}
EVERYTHING = {"variety": 1, "distractors.count": 1, "nudge": {"object": "cube", "after": 99}}


def played_again(name, recorded_with, tuned_with):
    """A demonstration that its seed would not start, its waypoints, and a start of the task."""
    task = find_task(name)
    with closing(task.make(1)) as env:
        moved = {"qpos": env.reset(np.arange(1), [Start(5)]).states["qpos"][0]}
    with closing(task.changed(recorded_with).make(1)) as env:
        (shown,) = collect(rollout(env, task.make_expert(env), [Start(1, moved)]))
    with closing(task.changed(tuned_with).make(1)) as env:
        arena = Arena(env, env.spec, lambda size: task.make_expert(env, live=False))
        _, waypoints = replayed([shown], arena)
        return shown, waypoints, env.reset(np.arange(1), [Start(1)]).states


@pytest.mark.parametrize("recorded_with", [{}, HEAVY, EVERYTHING], ids=["plain", "heavy", "varied"])
def test_a_demonstration_keeps_its_start_and_takes_the_tasks_values(recorded_with):
    shown, waypoints, own = played_again("arm-lift", recorded_with, LIGHT)
    np.testing.assert_array_equal(waypoints[0]["qpos"], shown.states["qpos"][0])
    for waypoint in waypoints:
        assert [waypoint[name] for name in list(LIGHT)[:3]] == [0.05, 0.01, 0.1]
        np.testing.assert_array_equal(waypoint["light"], own["light"][0])


def test_a_saved_start_is_preferred_to_one_rebuilt_from_noisy_observations():
    shown, waypoints, _ = played_again("fetch-push", {"noise.observation": 0.01}, {"delay": 0})
    np.testing.assert_array_equal(waypoints[0]["qpos"], shown.states["qpos"][0])
