from contextlib import closing

import numpy as np
import pytest

from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.rollout import rollout
from imitate.envs.arm.poses import heading
from imitate.envs.catalogue import find_task
from imitate.envs.overtime import with_time_for
from imitate.multiplying.demonstrator import FINISHED, Demonstrator
from imitate.multiplying.following import Follower
from imitate.multiplying.scenes import scene_of


def attempts(segments, task, noise=1.0, count=8):
    with closing(find_task(str(task)).make(count)) as env:
        actor = Demonstrator([segments], scene_of(env, task), noise)
        return list(collect(rollout(with_time_for(actor, env), actor, map(Start, range(count)))))


@pytest.mark.parametrize("name", ["reach", "lift", "insert", "drawer", "stack", "place"])
def test_one_unsteady_demonstration_carries_over_to_new_starts_and_gets_brisk(name, plan):
    made = attempts(plan(f"arm-{name}"), f"arm-{name}")
    assert sum(episode.success for episode in made) >= 7
    assert np.median([len(episode) for episode in made]) < 100


def test_it_follows_an_object_that_is_nudged(plan, tmp_path):
    task = tmp_path / "nudged.toml"
    task.write_text('extends = "arm-lift"\n[parameters]\nnudge = { object = "cube", yaw = 20 }')
    for episode in attempts(plan("arm-lift"), task, noise=0):
        assert episode.states["nudge"][-1, 0] == 0
        assert (episode.success, episode.stop_reason) == (True, FINISHED)


def test_a_cube_is_taken_by_its_nearest_faces(plan, tmp_path):
    task = tmp_path / "turned.toml"
    task.write_text('extends = "arm-lift"\n[parameters]\nobjects.cube = { yaw = [100, 170] }')
    for episode in attempts(plan("arm-lift"), task, noise=0):
        assert episode.success
        assert np.abs(heading(episode.observations["ee_pose"])).max() < np.radians(50)


def test_labels_before_the_grasp_depend_on_the_present_alone_and_not_on_the_noise(plan):
    segments, made = plan("arm-lift"), attempts(plan("arm-lift"), "arm-lift")
    with closing(find_task("arm-lift").make(1)) as env:
        scene = scene_of(env, "arm-lift")
    labels, taught = made[0].teaching()
    sight = scene.see(made[0].observations)
    for step in range(15):
        twist, _ = Follower(segments, scene.things).move(sight[step])
        heading_for = labels[step, :3] / np.linalg.norm(labels[step, :3])
        assert heading_for == pytest.approx(twist[:3] / np.linalg.norm(twist[:3]), abs=1e-5)
    assert np.abs(labels - made[0].actions)[taught].max() > 0.1
    assert not all(episode.teaching()[1].all() for episode in made)


def test_a_dropped_cube_is_picked_up_again(plan):
    class Butterfingers(Demonstrator):
        drops = 4

        def decide(self, worlds, observations):
            decision = super().decide(worlds, observations)
            if 0 < self.drops < 4 or (self.drops and observations["cube_pose"][0, 2] > 0.07):
                self.drops -= 1
                decision.actions[:] = 0, 0, 0, 0, 0, 0, 1
            return decision

    with closing(find_task("arm-lift").make(1)) as env:
        actor = Butterfingers([plan("arm-lift")], scene_of(env, "arm-lift"), 0)
        (episode,) = collect(rollout(with_time_for(actor, env), actor, [Start(0)]))
    assert np.diff(episode.observations["cube_pose"][:, 2] > 0.04).sum() == 3
    assert episode.success
