"""A simulated robot with no clock and no socket, which a test advances a tick at a time."""

from collections import defaultdict
from contextlib import ExitStack, closing

import numpy as np
import pytest

from imitate.envs.catalogue import find_task
from imitate.robot import messages
from imitate.robot.simulated import topics
from imitate.robot.simulated.robot import SimulatedRobot
from imitate.robot.simulated.settings import Settings

WORLD = messages.header(0, "world")


class Stepped:
    """The robot's `Host`, and its only client."""

    def __init__(self, task, **settings):
        self.receivers, self.heard, self.listening = {}, defaultdict(list), {topics.EPISODE}
        self.robot = SimulatedRobot(find_task(str(task)), self, Settings(**settings))
        self.world, self.close = self.robot.world, self.robot.close

    def subscribe(self, topic, type, receive):
        self.receivers[topic] = receive

    def advertise(self, topic, type):
        pass

    def publish(self, topic, message):
        self.heard[topic].append(message)

    def subscribers(self, topic):
        return int(topic in self.listening)

    def send(self, topic, message):
        self.receivers[topic](message)

    def aim(self, pose):
        self.send(topics.POSE_TARGET, messages.pose(WORLD, pose))

    def ask(self, request):
        """The answers that follow within a tick."""
        before = len(self.answers)
        self.send(topics.REQUEST, {"data": request})
        self.run(1)
        return self.answers[before:]

    @property
    def answers(self):
        return [message["data"] for message in self.heard[topics.EPISODE]]

    def run(self, ticks):
        """The truth after each tick."""
        rows = []
        for _ in range(ticks):
            self.robot.tick()
            rows.append(self.world.exact())
        return {name: np.array([row[name] for row in rows]) for name in self.world.exact()}

    def __getitem__(self, name):
        return self.world.exact()[name]


@pytest.fixture
def stepped():
    with ExitStack() as made:
        yield lambda task="arm-lift", **more: made.enter_context(closing(Stepped(task, **more)))
