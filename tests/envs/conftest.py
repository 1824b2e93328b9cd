import functools
import sys
from contextlib import ExitStack, closing
from itertools import islice

import gymnasium
import pytest

from imitate.core import seeds
from imitate.core.episode import collect
from imitate.core.rollout import rollout
from imitate.envs import robotics
from imitate.envs.catalogue import find_task


@pytest.fixture
def make():
    """Builds a task's Env, and closes it after the test."""
    with ExitStack() as stack:
        yield lambda name, size=1: stack.enter_context(closing(find_task(str(name)).make(size)))


@pytest.fixture(scope="session")
def upstream():
    """gymnasium-robotics' own environment of an ID, made once."""
    robotics.register_environments()
    return functools.cache(lambda identifier: gymnasium.make(identifier, disable_env_checker=True))


@pytest.fixture(scope="session")
def demonstrations():
    """The first 24 episodes of a task's expert, in the order of their starts, run once."""

    @functools.cache
    def run(name):
        task = find_task(name)
        starts = islice(seeds.starts(seeds.Purpose.RECORDING, 0), 24)
        with closing(task.make(24)) as env:
            return list(collect(rollout(env, task.make_expert(env), starts)))

    return run


@pytest.fixture
def importable(tmp_path, monkeypatch):
    """Writes a module that can be imported until the test ends."""
    names = []

    def write(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        names.append(name)

    yield write
    for name in names:
        sys.modules.pop(name, None)
