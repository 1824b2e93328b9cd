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
from imitate.web.console import Console
from imitate.web.controls import derive_controls
from imitate.web.demonstrations import demonstrations
from imitate.web.live_view import LiveView
from imitate.web.person import Person
from imitate.web.server import one_seat, serving
from imitate.web.spacemouse import open_spacemouse
from imitate.web.stage import Stage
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
    viewpoint = Viewpoint(env.env)
    console = Console(
        {
            "task": task.name,
            "description": task.description,
            "goal": task.success,
            "note": note,
            "episodes": episodes,
            "rate": env.nominal_rate,
            "controls": derive_controls(env.spec),
            "hasCameras": viewpoint.has_cameras,
            "hasPolicy": policy is not None,
        }
    )
    with ExitStack() as held:
        view = held.enter_context(closing(LiveView(env.env, task.make, console)))
        stage = Stage(env, viewpoint, view, console)
        device = held.enter_context(open_spacemouse()) if spacemouse else None
        person = Person(stage, console, stop, policy, device)
        link = held.enter_context(serving("teleop.html", [one_seat("/drive", console.talk)], port))
        held.callback(stage.finish)
        log.info(f"Open {link} to drive. Ctrl-C stops, and keeps what is recorded.")
        yield held.enter_context(closing(demonstrations(stage, person, starts, episodes)))
