"""The robot's state, as its drivers would publish it."""

from collections.abc import Callable

from imitate.core.spec import Arrays
from imitate.robot import messages
from imitate.robot.simulated import topics
from imitate.robot.simulated.host import Host, Outlet
from imitate.robot.simulated.settings import Settings
from imitate.robot.simulated.world import World
from imitate.robot.transport import Message

Builder = Callable[[Message, Arrays], Message]
"""From a header and the readings."""


class Broadcaster:
    def __init__(self, world: World, host: Host, settings: Settings) -> None:
        self._world = world
        builders: dict[str, tuple[str, Builder]] = {
            topics.JOINT_STATES: (messages.JOINT_STATE, self._joints),
            topics.GRIPPER_STATES: (messages.JOINT_STATE, _gripper),
            topics.POSE: (messages.POSE, _pose),
            topics.WRENCH: (messages.WRENCH, _wrench),
        }
        for name, feature in world.env.spec.observations.items():
            if feature.source == "simulator":
                builders[topics.scene(name)] = messages.FLOAT_ARRAY, _array_of(name)
        self._outlets = [
            (Outlet(host, topic, type, settings.dropouts, settings.seed), build)
            for topic, (type, build) in builders.items()
        ]

    def broadcast(self, now: float) -> None:
        if heard := [(outlet, build) for outlet, build in self._outlets if outlet.is_heard]:
            header, readings = messages.header(now, topics.BASE_FRAME), self._world.sensed()
            for outlet, build in heard:
                outlet.send(build(header, readings))

    def _joints(self, header: Message, readings: Arrays) -> Message:
        # Drivers promise no order, so a client that relies on one should find out here.
        positions, speeds = readings["joint_positions"][::-1], readings["joint_speeds"][::-1]
        return messages.joint_state(header, self._world.joints[::-1], positions, speeds)


def _gripper(header: Message, readings: Arrays) -> Message:
    return messages.joint_state(header, [topics.GRIPPER_JOINT], readings["gripper"])


def _pose(header: Message, readings: Arrays) -> Message:
    return messages.pose(header, readings["ee_pose"])


def _wrench(header: Message, readings: Arrays) -> Message:
    return messages.wrench(header, [readings["force"], readings["torque"]])


def _array_of(name: str) -> Builder:
    return lambda _, readings: messages.float_array(readings[name])
