"""Use with `from tests.robot.simulated import sim_robot  # noqa: F401`."""

from contextlib import ExitStack

import pytest

from imitate.robot.simulated.rehearsal import rehearsal


@pytest.fixture
def sim_robot():
    """`sim_robot("arm-insert", delay=0.05)` starts a `Rehearsal`, which ends with the test."""
    with ExitStack() as running:
        yield lambda task="arm-lift", **settings: running.enter_context(rehearsal(task, **settings))
