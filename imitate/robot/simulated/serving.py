"""The simulated robot on either transport. Each yields the robot, ready to run, and its address."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import cast

from imitate.envs.task import Task
from imitate.robot import messages
from imitate.robot.connecting import NATIVE, connect
from imitate.robot.simulated import topics
from imitate.robot.simulated.endpoint import Endpoint
from imitate.robot.simulated.host import Host
from imitate.robot.simulated.robot import SimulatedRobot
from imitate.robot.simulated.settings import Settings


@contextmanager
def behind_bridge(
    task: Task, settings: Settings, endpoint: Endpoint
) -> Iterator[tuple[SimulatedRobot, str]]:
    """Closes `endpoint` too."""
    with closing(endpoint), closing(SimulatedRobot(task, endpoint, settings)) as robot:
        take = robot.take_gripper_goal
        endpoint.serve_goals(topics.GRIPPER_ACTION, messages.GRIPPER_COMMAND, take)
        robot.cameras.warm_up()
        endpoint.open()
        yield robot, endpoint.url


@contextmanager
def as_node(task: Task, settings: Settings) -> Iterator[tuple[SimulatedRobot, str]]:
    with (
        closing(connect(NATIVE, "sim_robot")) as node,
        closing(SimulatedRobot(task, cast(Host, node), settings)) as robot,
    ):
        robot.cameras.warm_up()
        yield robot, NATIVE
