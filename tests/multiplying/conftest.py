import functools
from contextlib import closing

import pytest

from imitate.data.opening import open_dataset
from imitate.envs.catalogue import find_task
from imitate.multiplying.scenes import scene_of
from imitate.multiplying.segments import cut
from tools.benchmarks.unsteady import record_unsteady


@pytest.fixture(scope="session")
def plan(tmp_path_factory):
    """The segments of one unsteady demonstration of an arm task."""

    @functools.cache
    def make(name):
        dataset = open_dataset(record_unsteady(name, tmp_path_factory.mktemp(name), cameras=()))
        with closing(find_task(name).make(1)) as env:
            scene = scene_of(env, name)
        seen = dataset.read(dataset.ids()[0]).observations
        return cut(scene.see({key: seen[key][:] for key in scene.reads}), scene.things)

    return make
