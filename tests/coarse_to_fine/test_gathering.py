from contextlib import closing

import numpy as np
import pytest

from imitate.coarse_to_fine.arm import Arm
from imitate.coarse_to_fine.gathering import FILMING, Volume, gather
from imitate.coarse_to_fine.learning import Material
from imitate.coarse_to_fine.stages import split
from imitate.coarse_to_fine.survey import survey
from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.errors import InputError
from imitate.core.rollout import rollout
from imitate.envs.cameras import with_cameras
from imitate.envs.catalogue import find_task

VOLUME = Volume(height=0.2, width=0.2, clearance=0.02)


def gathered(name, views, elsewhere=None, volume=VOLUME, entries=()):
    """From the expert's demonstration, perhaps in another version of the task."""
    task = find_task(name)
    with closing(with_cameras(task.make(1), ["wrist"])) as env:
        shown = next(collect(rollout(env, task.make_expert(env), [Start(3)])))
        arm = Arm.seen_in(env.spec, shown)
        stages = split(arm.path(shown), entries)
        return Material(
            arm,
            shown,
            gather(elsewhere(env) if elsewhere else env, arm, shown, stages, volume, views, 0),
        )


@pytest.fixture(scope="module")
def stacking(opengl):
    return gathered("arm-stack", 300)


def test_the_hand_stays_in_the_volume_and_only_goes_straight_down_below_it(stacking):
    shown = stacking.arm.path(stacking.demonstration)
    assert len(stacking.stages()) == 2
    for stage in stacking.stages():
        offsets = stacking.poses(stage)[:, :3, 3] - stage.bottleneck(shown)[:3, 3]
        aside, rise = np.abs(offsets[:, :2]).max(axis=1), offsets[:, 2]
        assert -0.002 < rise.min() < 0.001
        assert 0.19 < rise.max() < 0.203
        assert (aside < np.interp(rise, (0.02, 0.2), (0.025, 0.1)) + 0.003).all()
        assert aside[rise < 0.014].max() < 0.005
        assert aside.max() > 0.04


def test_the_views_alone_give_the_camera_the_object_and_what_the_load_hides(stacking):
    stage, images = stacking.stages()[1], stacking.gathered.observations["wrist"]
    laden = images[stacking.far_and_laden(stage)]
    contact = stacking.arm.path(stacking.demonstration).poses[stage.contact]
    found = survey(images[stacking.steps(FILMING, stage)], stacking.poses(stage), laden, contact)
    # The scene's camera has 80° of view, and sits 66 mm ahead of the fingertips.
    assert found.sight.camera.focal == pytest.approx(48 / np.tan(np.radians(40)), rel=0.2)
    assert found.sight.camera.offset == pytest.approx((0.066, 0, 0), abs=0.02)
    base = stacking.demonstration.observations["base_pose"][0]
    assert found.placement[:2] == pytest.approx(base[:2], abs=0.004)
    assert found.sight.symmetry == 4
    red = (laden[0, ..., 0] > 2 * laden[0, ..., 1].astype(int)).nonzero()
    assert len(red[0]) > 500
    assert not found.visible[red].any()
    assert found.visible.mean() > 0.6


class Knocked:
    """Someone pushes the cube aside, 100 steps in."""

    def __init__(self, env):
        self._env, self._steps = env, 0

    def __getattr__(self, name):
        return getattr(self._env, name)

    def step(self, worlds, actions):
        self._steps += 1
        if self._steps == 100:
            self._env.rules.batch.qpos[0, -7] += 0.006
        return self._env.step(worlds, actions)


def test_gathering_notices_that_the_object_has_moved(opengl):
    with pytest.raises(InputError, match="the object has moved.*Put the objects"):
        gathered("arm-lift", 400, elsewhere=Knocked)


def test_gathering_stops_when_the_hand_touches_something(opengl, monkeypatch):
    monkeypatch.setattr("imitate.coarse_to_fine.stages.STANDOFF", 0.005)
    with pytest.raises(InputError, match="touched something.*--clearance"):
        gathered("arm-insert", 400, volume=Volume(0.2, 0.4, 0))
