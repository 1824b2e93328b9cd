"""Lets the commands reach a lockstep robot. Use with `from … import plug  # noqa: F401`."""

import functools

import pytest

from imitate.robot.env import Robot
from tests.robot.lockstep import Simulated


class Filmed(Simulated):
    """Each picture is drawn within its tick."""

    def tick(self):
        super().tick()
        if drawing := self.robot.cameras._drawing:
            drawing.result()


@pytest.fixture
def plug(monkeypatch, tmp_path):
    """`plug(robot)` makes every --robot reach it. `robot.each_tick` may stage things."""
    monkeypatch.chdir(tmp_path)
    simulated = []

    def plug(wire):
        tick, own = wire.tick, {topic: list(ours) for topic, ours in wire.receivers.items()}

        def connect(url):
            wire.receivers.clear()  # Those of the last connection.
            wire.receivers.update({topic: list(ours) for topic, ours in own.items()})
            return wire

        def staged():
            wire.each_tick()
            tick()

        wire.each_tick, wire.tick = lambda: None, staged
        wire.greet()
        monkeypatch.setattr("imitate.commands.robot_session.connect", connect)
        clocked = functools.partial(Robot, clock=wire)
        monkeypatch.setattr("imitate.commands.robot_session.Robot", clocked)
        simulated.extend([wire.robot] if isinstance(wire, Simulated) else [])
        return wire

    yield plug
    for robot in simulated:
        robot.close()
