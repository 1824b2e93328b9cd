"""A simulated robot within this process, whose truth can be read and whose faults can be staged."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from imitate.core.spec import Arrays
from imitate.envs.catalogue import find_task
from imitate.robot.simulated import topics
from imitate.robot.simulated.endpoint import Endpoint
from imitate.robot.simulated.host import Answer
from imitate.robot.simulated.robot import SimulatedRobot
from imitate.robot.simulated.serving import behind_bridge
from imitate.robot.simulated.settings import Settings
from imitate.robot.transport import Message

Change = Callable[[Message], Message | None]


@dataclass(frozen=True)
class Received:
    time: float
    """Of its arrival, by `time.monotonic`."""
    topic: str
    message: Message


@contextmanager
def rehearsal(task: str = "arm-lift", port: int = 0, **settings: Any) -> Iterator["Rehearsal"]:
    """Run a robot behind a rosbridge endpoint on a thread. `settings` are those of `Settings`.

        with rehearsal("arm-lift", twist_timeout=0.1) as robot:
            ...  # Connect to robot.url, and set the arm moving.
            fault = robot.freeze("/joint_states")
            robot.wait(0.5)
            speeds = robot.truth(since=fault + 0.2)["joint_speeds"]

    It remembers every command and tick, so it suits minutes and not days.
    """
    stop = threading.Event()
    with (
        behind_bridge(find_task(task), Settings(**settings), tap := _Tap(port)) as (robot, _),
        ThreadPoolExecutor(1, "robot") as thread,
    ):
        handle = Rehearsal(robot, tap)
        running = thread.submit(robot.run, stop, after_tick=handle.record)
        try:
            yield handle
        finally:
            stop.set()
            running.result()


class Rehearsal:
    """Times are by `time.monotonic`, and whatever stages a fault returns the time that it did."""

    def __init__(self, robot: SimulatedRobot, tap: "_Tap") -> None:
        self.robot, self._tap = robot, tap
        self.url = tap.url
        self.verdicts = robot.keeper.verdicts
        """Whether each episode so far was a success, by the robot's own judgement."""
        self._ticks: list[Arrays] = []
        self.record()

    def record(self) -> None:
        world = self.robot.world
        facts = {"time": time.monotonic(), "tick": world.ticks, "stopped": world.is_stopped}
        self._ticks.append(world.exact() | {name: np.array(fact) for name, fact in facts.items()})

    def commands(self, *named: str, since: float = 0) -> list[Received]:
        """What arrived on these topics or actions, well formed or not. By default, on any."""
        chosen = (each for each in self._tap.received if not named or each.topic in named)
        return [each for each in chosen if each.time >= since]

    def now(self) -> Arrays:
        """The latest row of `truth`."""
        return self._ticks[-1]

    def truth(self, since: float = 0) -> Arrays:
        """One row a tick, free of noise: `time`, `tick`, `stopped`, `joint_speeds`, and the task's
        observations, such as `joint_positions`, `ee_pose`, `gripper`, `force` and `cube_pose`."""
        ticks = self._ticks[:]
        columns = {name: np.array([tick[name] for tick in ticks]) for name in ticks[0]}
        return {name: column[columns["time"] >= since] for name, column in columns.items()}

    def wait(self, seconds: float) -> None:
        """For that much simulated time, however busy the machine is."""
        last = self.now()["tick"] + round(seconds / self.robot.world.tick)
        self.wait_until(lambda: self.now()["tick"] >= last, 20 + 10 * seconds)

    def wait_until(self, holds: Callable[[], object], patience: float = 20) -> None:
        deadline = time.monotonic() + patience
        while not holds():
            if time.monotonic() > deadline:
                raise TimeoutError(f"it did not happen within {patience:g} s")
            time.sleep(self.robot.world.tick / 2)

    def alter(self, topic: str, change: Change) -> float:
        """From now on, send what `change` makes of each message, or nothing if that is None. It
        must not modify the message that it is given."""
        self._tap.changes[topic] = change
        return time.monotonic()

    def freeze(self, topic: str, *, repeating: bool = False) -> float:
        """The topic falls silent, or goes on repeating one message, stamp and all."""
        first: dict[str, Message] = {}
        return self.alter(topic, lambda m: first.setdefault(topic, m) if repeating else None)

    def thaw(self, topic: str) -> float:
        return self.alter(topic, lambda message: message)

    def drop_link(self) -> float:
        """Cut every client off, and let none in until `restore_link`."""
        began = time.monotonic()
        self._tap.refuse(True)
        return began

    def restore_link(self) -> float:
        self._tap.refuse(False)
        return time.monotonic()

    def publish(self, topic: str, message: Message) -> float:
        began = time.monotonic()
        self._tap.publish(topic, message)
        return began

    def press_stop(self) -> float:
        """Publish true on the stop topic."""
        return self.publish(topics.STOP, {"data": True})

    def protective_stop(self) -> float:
        self.robot.soon(self.robot.world.stop, "it was asked for")
        return time.monotonic()


class _Tap(Endpoint):
    def __init__(self, port: int) -> None:
        super().__init__(port)
        self.received: list[Received] = []
        self.changes: dict[str, Change] = {}

    def publish(self, topic: str, message: Message) -> None:
        changed = self.changes[topic](message) if topic in self.changes else message
        if changed is not None:
            super().publish(topic, changed)

    def relay(self, topic: str, type: str, message: Message) -> None:
        self.received.append(Received(time.monotonic(), topic, message))
        super().relay(topic, type, message)

    def start_goal(self, action: str, type: str, goal: Message, answer: Answer) -> None:
        self.received.append(Received(time.monotonic(), action, goal))
        super().start_goal(action, type, goal, answer)
