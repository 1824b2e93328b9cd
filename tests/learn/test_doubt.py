import numpy as np
import pytest

import imitate
from imitate.core.actor import Reflex
from imitate.learn.doubt import UNSURE, Doubting
from imitate.learn.gathering import gather
from imitate.learn.settings import TrainSettings
from imitate.policy.file import read_policy
from imitate.policy.stored import restore_network
from tests.demos import write_demos
from tests.learn.test_seeing import dots


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A policy with only a camera, which has seen a dot only on the left."""
    folder = tmp_path_factory.mktemp("doubt")
    places = np.random.default_rng(0).uniform([-1, -1], [-0.2, 1], (10, 20, 2))
    demos = write_demos(folder / "d.hdf5", [({"front": dots(own)}, own) for own in places])
    imitate.train(demos, out=folder / "p", updates=60, batch_size=32, width=32, held_out=0.2)
    return folder


def test_a_policy_doubts_pictures_unlike_those_that_it_was_taught(folder):
    taught = gather([(imitate.open_dataset(folder / "d.hdf5"), None)], TrainSettings())
    idle = Reflex("policy", lambda _: np.zeros((40, 2)))
    actor = Doubting(idle, restore_network(*read_policy(folder / "p")), taught)
    left = np.random.default_rng(1).uniform([-1, -1], [-0.5, 1], (40, 2))
    familiar, strange = (
        actor.decide(np.arange(40), {"front": dots(places)}).extras[UNSURE].mean()
        for places in (left, -left)
    )
    assert familiar < 0.7
    assert strange > 0.95


def test_a_camera_policy_is_measured_on_the_episodes_that_were_held_out(folder):
    result = imitate.evaluate(folder / "p", dataset=folder / "d.hdf5")
    assert result.held_out == list(imitate.load_policy(folder / "p").origin.datasets[0].held_out)
    assert sum(result.errors[0].by_component) < sum(result.baselines[1].by_component) / 2


@pytest.mark.parametrize("active", [False, True])
def test_dagger_teaches_a_camera_policy_and_keeps_its_network(opengl, tmp_path, active):
    task, pupil, out = tmp_path / "short.toml", tmp_path / "pupil", tmp_path / "better"
    task.write_text('extends = "arm-reach"\nhorizon = 3')
    imitate.record(str(task), tmp_path / "demos", episodes=6, cameras="front", image_size=32)
    imitate.train(tmp_path / "demos", out=pupil, updates=2, width=16, chunk=2, image_size=16)
    task.write_text('extends = "arm-reach"\nhorizon = 12')  # It goes beyond all that it was shown.
    quick = {"rounds": 1, "episodes": 2, "trials": 1, "updates": 2}
    result = imitate.dagger(pupil, demos=tmp_path / "demos", out=out, active=active, **quick)
    assert 2 < result.labels <= 24
    before, after = (read_policy(path)[0] for path in (pupil, out))
    assert after.origin.parent.name == "pupil"
    for name in ("cameras", "inputs", "image_size", "head", "trunk", "width", "chunk"):
        assert after.settings[name] == before.settings[name]
