"""A person's demonstrations, from a page in their browser, for `record` and `dagger`."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager

from imitate.core.actor import Actor
from imitate.core.env import Start
from imitate.core.progress import log
from imitate.core.rollout import Step
from imitate.envs.pacing import RealTime
from imitate.envs.task import Task
from imitate.robot.env import Robot
from imitate.web.console import Console
from imitate.web.controls import derive_controls
from imitate.web.demonstrations import demonstrations
from imitate.web.live_view import LiveView
from imitate.web.person import Person
from imitate.web.robot_stage import RobotStage
from imitate.web.robot_steering import RobotSteering
from imitate.web.robot_view import RobotView
from imitate.web.server import one_seat, serving
from imitate.web.spacemouse import open_spacemouse
from imitate.web.stage import Stage
from imitate.web.steering import Steering
from imitate.web.viewpoint import Viewpoint


@contextmanager
def teleoperation(
    task: Task,
    env: RealTime,
    starts: Iterable[Start],
    *,
    episodes: int,
    stop: threading.Event,
    port: int = 0,
    spacemouse: bool = False,
    note: str = "",
    policy: Actor | None = None,
) -> Iterator[Iterator[Step]]:
    """Serve the page, log its link, and yield the steps that are taken there in `env`'s one world.

    They end when `episodes` are kept, the person finishes, or `stop` is set. An unwanted episode
    ends with the stop reason DISCARDED, and one that is neither over nor a success by then is left
    open. Timestamps leave out pauses, whose seconds are in the extra `paused`.

    A `policy` drives until the person takes over, or until its extra `unsure` turns true.
    """
    viewpoint, steering = Viewpoint(env.env), Steering(env.spec, env.nominal_rate)
    about = {"task": task.name, "description": task.description, "goal": task.success}
    layout = _layout(steering, env.nominal_rate, episodes, note, policy)
    console = Console(layout | about | {"hasCameras": viewpoint.has_cameras})
    with closing(LiveView(env.env, task.make, console)) as view:
        stage = Stage(env, viewpoint, view, console)
        with (
            _seated(stage, steering, console, stop, policy, port, spacemouse) as person,
            closing(demonstrations(stage, person, starts, episodes)) as steps,
        ):
            yield steps


@contextmanager
def robot_teleoperation(
    robot: Robot,
    starts: Iterable[Start],
    *,
    task: str | None,
    episodes: int,
    port: int = 0,
    spacemouse: bool = False,
    note: str = "",
    policy: Actor | None = None,
) -> Iterator[Iterator[Step]]:
    """As `teleoperation`, on a robot that may move. Every stop comes from its guard."""
    steering, profile = RobotSteering(robot), robot.profile
    about = {"task": task or profile.name, "description": profile.description, "goal": ""}
    cameras = sum(sensor.is_camera for sensor in profile.observations.values())
    layout = _layout(steering, profile.rate, episodes, note, policy)
    console = Console(layout | about | {"hasCameras": cameras > 1, "isRobot": True})
    pilot, never = policy and robot.pilot(policy), threading.Event()
    with closing(RobotView(robot, console)) as view:
        stage = RobotStage(robot, view, console)
        with _seated(stage, steering, console, never, pilot, port, spacemouse) as person:
            yield demonstrations(stage, person, starts, episodes)


def _layout(
    steering: Steering, rate: float, episodes: int, note: str, policy: Actor | None
) -> dict[str, object]:
    return {
        "note": note,
        "episodes": episodes,
        "rate": rate,
        "controls": derive_controls(steering.spec),
        "hasPolicy": policy is not None,
    }


@contextmanager
def _seated(
    stage: Stage,
    steering: Steering,
    console: Console,
    stop: threading.Event,
    policy: Actor | None,
    port: int,
    spacemouse: bool,
) -> Iterator[Person]:
    with ExitStack() as held:
        device = held.enter_context(open_spacemouse()) if spacemouse else None
        link = held.enter_context(serving("teleop.html", [one_seat("/drive", console.talk)], port))
        held.callback(stage.finish)
        log.info(f"Open {link} to drive. Ctrl-C stops, and keeps what is recorded.")
        yield Person(stage, steering, console, stop, policy, device)
