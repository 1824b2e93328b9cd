"""From an address to a Transport."""

from imitate.core.errors import InputError, UnavailableError, first_line
from imitate.robot.transport import Transport

NATIVE = "ros2"


def connect(url: str, name: str = "imitate") -> Transport:
    """`url` is a bridge's ws:// or wss:// address, or `ros2` to be a ROS 2 node called `name`."""
    if url.startswith(("ws://", "wss://")):
        from imitate.robot.rosbridge.client import Rosbridge

        return Rosbridge(url)
    if url != NATIVE:
        raise InputError(
            f"'{url}' is no address of a robot. Give its rosbridge server, as in "
            f"ws://robot.local:9090 or wss://robot.local:9090, or {NATIVE} to join ROS 2 directly."
        )
    try:
        from imitate.robot.ros2.node import Ros2Node
    except ImportError as error:
        raise UnavailableError(
            f"this Python cannot use ROS 2: {first_line(error)}. Source your workspace "
            "(source /opt/ros/DISTRO/setup.bash), with Imitate installed for the Python that ROS "
            "was built for, or give the ws:// address of a rosbridge server, which needs no ROS."
        ) from error
    return Ros2Node(name)
