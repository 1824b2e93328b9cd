import queue
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

import numpy as np
import pytest

from imitate.commands import teleop
from imitate.core.env import Outcome, Snapshot, Start
from imitate.core.episode import collect
from imitate.core.spec import ActionGroup, Feature, Spec
from imitate.envs.pacing import RealTime
from imitate.envs.task import Task
from tests.web.driving import PATIENCE_MS, open_page

PATIENCE = PATIENCE_MS / 1000


class Puck:
    """A point that actions move, with a gripper. It notes each action as a robot would get it."""

    size = 1

    def __init__(self, mode="delta", horizon=10**6):
        action = Feature("vector", (4,), "float32", (-1,) * 4, (1,) * 4, ("x", "y", "z", "grip"))
        groups = (
            ActionGroup("arm", 0, 3, mode, "cartesian", "world"),
            ActionGroup("gripper", 3, 4, "absolute", "gripper", opens="high"),
        )
        self.spec = Spec({"place": Feature("vector", (3,), "float64")}, action, groups, rate=40)
        self.horizon, self.received = horizon, []

    def reset(self, worlds, starts):
        self.place, self.steps = np.full((1, 3), float(starts[0].seed)), 0
        return self.snapshot()

    def step(self, worlds, actions):
        self.received.append(actions[0])
        self.place, self.steps = self.place + actions[:, :3], self.steps + 1
        over, high = np.array([self.steps >= self.horizon]), self.place[:, 2] > 1
        return Outcome(actions, self.snapshot(), None, np.array([False]), over, high)

    def snapshot(self):
        return Snapshot({"place": self.place}, states={})

    def render(self, world):
        return np.full((24, 32, 3), self.steps % 256, np.uint8)

    def close(self):
        pass


@dataclass
class Session:
    """`teleoperation` in a thread, as a command would run it."""

    stop: threading.Event = field(default_factory=threading.Event)
    steps: list = field(default_factory=list)
    link: str = ""
    running: object = None

    def episodes(self):
        """All that ended, once the session has."""
        self.running.result(PATIENCE)
        return list(collect(self.steps))


@pytest.fixture
def puck():
    return Puck


@pytest.fixture
def session(monkeypatch):
    """Starts a session on an Env, whose starts have the seeds 0, 1, 2…"""
    said = queue.Queue()
    monkeypatch.setattr(teleop.log, "info", said.put)

    def start(world, name="puck", episodes=1, **options):
        made, task = Session(), Task(name, f"Move {name}.", f"{name} is up", lambda _: world)

        def run():
            starts, stop = map(Start, range(100)), made.stop
            with (
                closing(RealTime(world)) as env,
                teleop.teleoperation(
                    task, env, starts, episodes=episodes, stop=stop, **options
                ) as steps,
            ):
                for step in steps:
                    made.steps.append(step)

        made.running = held.enter_context(ThreadPoolExecutor(1)).submit(run)
        made.running.add_done_callback(lambda done: said.put(repr(done.exception())))
        held.callback(made.stop.set)
        line = said.get(timeout=PATIENCE)
        assert "http" in line, line
        made.link = re.search(r"http\S+", line)[0]
        return made

    with ExitStack() as held:
        yield start


@pytest.fixture
def visit(chromium):
    """Opens a link, and fails the test if the page's script throws."""
    errors = []

    def open_link(link, **options):
        page = open_page(chromium, link, **options)
        page.on("pageerror", lambda error: errors.append(error))
        return page

    yield open_link
    for context in chromium.contexts:
        context.close()
    assert not errors
