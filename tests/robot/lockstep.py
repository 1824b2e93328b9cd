"""Robots whose time passes only while Imitate sleeps, so that a busy machine changes nothing."""

import functools
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from imitate.envs.catalogue import find_task
from imitate.robot import messages
from imitate.robot.driving.guard import HaltedError
from imitate.robot.env import Robot
from imitate.robot.simulated.robot import SimulatedRobot
from imitate.robot.simulated.settings import Settings
from tests.robot.fakes import MemoryTransport

TICK = 0.01
WORLD = np.array([0])


class Lockstep(MemoryTransport):
    """The transport and the clock. A subclass plays the robot, in `tick`."""

    def __init__(self):
        super().__init__()
        self.seconds = 0.0

    def now(self):
        return self.seconds

    def wait(self, event, seconds):
        for _ in range(round(seconds / TICK)):
            if event.is_set():
                break
            self.run(TICK)
        return event.is_set()

    def run(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.seconds += TICK
            self.tick()

    @contextmanager
    def engaged(self, profile, needed=None):
        """A Robot that may move. A halt ends the block."""
        self.greet()
        robot = Robot(profile, self, needed, self)
        with suppress(HaltedError), robot.guard.engaged():
            yield robot

    def greet(self):
        """Have each subscription answered at once, since nothing ticks while senses wait."""
        subscribe = self.subscribe

        def answered(*arguments):
            subscribe(*arguments)
            self.run(0.04)

        self.subscribe = answered

    def sent(self, topic):
        return [message for name, message in self.published if name == topic]


class Simulated(Lockstep):
    """sim-robot's physics and controllers."""

    def __init__(self, task, **settings):
        super().__init__()
        self.robot = SimulatedRobot(find_task(str(task)), _Host(self), Settings(**settings))
        self.truths = []

    def tick(self):
        self.robot.tick()
        self.truths.append(self.robot.world.exact())

    def truth(self, name):
        return np.array([truth[name] for truth in self.truths])


class _Host:
    def __init__(self, wire):
        self._wire = wire
        self.subscribe = functools.partial(MemoryTransport.subscribe, wire)
        self.advertise = wire.advertise

    def subscribers(self, topic):
        return len(self._wire.receivers[topic])

    def publish(self, topic, message):
        if "header" in message:  # It stamps by the clock on the wall.
            message = message | {"header": message["header"] | {"stamp": messages.stamp(0)}}
        self._wire.deliver(topic, message)


TWO_ARMS = """
url = "ws://127.0.0.1:1"
rate = 20
episodes = { seconds = 1, settle = 0 }
""" + "".join(
    f"""
[observations.{side}_joints]
topic = "/{side}/joint_states"
type = "sensor_msgs/JointState"
joints = ["{side}_a", "{side}_b"]

[observations.{side}_opening]
topic = "/{side}/joint_states"
type = "sensor_msgs/JointState"
joints = ["{side}_finger"]
closed = 0
open = 0.04

[arms.{side}]
controller = "position"
topic = "/{side}/commands"
joints = ["{side}_b", "{side}_a"]
joint_positions = "{side}_joints"
mode = "delta"
scale = 0.05
home = [[0.5, nan], [0, 0]]

[arms.{side}.limits]
speed = 1
acceleration = 10
tracking_error = 0.2
jump = 0.3
joint_low = [-2, -2]
joint_high = [2, 2]

[grippers.{side}_grip]
controller = "action"
topic = "/{side}/gripper_cmd"
opening = "{side}_opening"
command = [0, 0.04]
effort = 20
"""
    for side in ("left", "right")
)


class TwoArms(Lockstep):
    """Each of two joints and a finger, which are at once where they are told, unless `blocked`."""

    def __init__(self):
        super().__init__()
        self.joints = {"left": np.zeros(2), "right": np.zeros(2)}
        self.blocked = set()

    def tick(self):
        for side in self.joints:
            if (commands := self.sent(f"/{side}/commands")) and side not in self.blocked:
                self.joints[side] = np.array(commands[-1]["data"][::-1])
            goals = [goal for action, goal in self.goals if side in action]
            finger = messages.read_gripper_goal(goals[-1]) if goals else 0.04
            names = [f"{side}_finger", f"{side}_a", f"{side}_b"]
            state = messages.joint_state(messages.header(0), names, [finger, *self.joints[side]])
            self.deliver(f"/{side}/joint_states", state)


def with_arm(profile, limits=None, **keys):
    """`profile` with other keys for its arm, and other limits."""
    arm = profile.arms["arm"]
    arm = replace(arm, limits=replace(arm.limits, **(limits or {})), **keys)
    return replace(profile, arms={"arm": arm})
