"""A Transport with no network behind it, and a clock that moves only when told."""

from collections import defaultdict


class Clock:
    def __init__(self, now=1000.0):
        self.now = now

    def __call__(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


class MemoryTransport:
    """The test plays the robot: it calls `deliver`, and looks at `published` and `goals`."""

    def __init__(self, types=None):
        self.link = 1
        self.types = dict(types or {})
        self.receivers = defaultdict(list)
        self.advertised = {}
        self.published = []
        self.goals = []
        self.closed = False

    def deliver(self, topic, message):
        for type, receive in list(self.receivers[topic]):
            # As in ROS, a subscriber that names the wrong type hears nothing.
            if self.link is not None and self.types.get(topic, type) == type:
                receive(message)

    def subscribe(self, topic, type, receive):
        self.receivers[topic].append((type, receive))

    def advertise(self, topic, type):
        self.advertised[topic] = type

    def publish(self, topic, message):
        if self.link is not None:
            self.published.append((topic, message))
            self.deliver(topic, message)

    def send_goal(self, action, type, goal):
        if self.link is not None:
            self.goals.append((action, goal))

    def topics(self):
        return dict(self.types)

    def close(self):
        self.closed = True
