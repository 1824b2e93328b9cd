"""`imitate sim-robot`"""

from dataclasses import dataclass

from imitate.core.errors import require_between
from imitate.core.process import stop_requests
from imitate.core.progress import log


@dataclass(frozen=True)
class Service:
    """What the robot saw for itself."""

    task: str
    episodes: int
    successes: int
    outcomes: list[bool]
    """In the order of their starts, which are those of `imitate eval` with the same seed."""
    abandoned: int
    """Episodes that were begun and never judged. They are not among `episodes`."""
    protective_stops: int
    seconds: float
    """Of simulated time."""
    slipped: float
    """Seconds by which simulated time fell behind the clock, because the machine was busy."""


def sim_robot(
    task: str,
    /,
    *,
    port: int = 9090,
    ros2: bool = False,
    episodes: int | None = None,
    seed: int = 0,
    delay: float = 0.0,
    noise: float = 0.0,
    dropouts: float = 0.0,
    image_size: str = "96",
    state_rate: float = 100.0,
    camera_rate: float = 30.0,
    twist_timeout: float | None = None,
    protective_force: float = 500.0,
) -> Service:
    """Run a simulated arm in real time behind ROS topics, to rehearse on. Ctrl-C ends it.

    Args:
        task: An arm task, or a task file that extends one.
        port: That of the rosbridge endpoint, on 127.0.0.1. 0 takes any that is free.
        ros2: Be a ROS 2 node instead. This needs rclpy, from a sourced workspace.
        episodes: End once the client is done with this many.
        seed: Decides the starts, which are those of `imitate eval`, the noise and the dropouts.
        delay: Seconds before a command takes effect, besides any delay of the task file's.
        noise: Sensor noise besides the task file's. 1 is 0.5 mm, 0.001 rad and 0.5 N.
        dropouts: The share of each sensor's messages that is lost, from 0 to 1.
        image_size: The cameras' pixels, as the side of a square or as WIDTHxHEIGHT.
        state_rate: Messages a second on each topic of the robot's state, up to 100.
        camera_rate: Frames a second from each camera that has a subscriber.
        twist_timeout: Seconds after which a twist lapses. By default it holds for ever.
        protective_force: The newtons at the hand past which the robot stops itself.
    """
    from imitate.envs import opengl
    from imitate.envs.cameras import parse_size
    from imitate.envs.catalogue import find_task
    from imitate.robot.simulated.settings import Settings

    with opengl.importing_mujoco():
        from imitate.robot.simulated.endpoint import Endpoint
        from imitate.robot.simulated.serving import as_node, behind_bridge

    require_between("episodes", episodes, 1, 1_000_000)
    settings = Settings(
        seed=seed,
        delay=delay,
        noise=noise,
        dropouts=dropouts,
        image_size=parse_size(image_size),
        state_rate=state_rate,
        camera_rate=camera_rate,
        twist_timeout=twist_timeout,
        protective_force=protective_force,
    )
    found = find_task(task)
    serving = as_node(found, settings) if ros2 else behind_bridge(found, settings, Endpoint(port))
    with stop_requests() as stop, serving as (robot, address):
        log.info(f"{found.name} is ready at {address}. Ctrl-C ends.")
        robot.run(stop, episodes)
    world, verdicts = robot.world, robot.keeper.verdicts
    return Service(
        task=found.name,
        episodes=len(verdicts),
        successes=sum(verdicts),
        outcomes=verdicts,
        abandoned=robot.keeper.begun - len(verdicts),
        protective_stops=world.stops,
        seconds=world.ticks * world.tick,
        slipped=robot.slipped,
    )
