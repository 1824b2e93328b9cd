"""The simulated robot: a world in real time, behind topics."""

import functools
import threading
import time
from collections import deque
from collections.abc import Callable

from imitate.envs.task import Task
from imitate.robot import messages
from imitate.robot.simulated import topics
from imitate.robot.simulated.broadcaster import Broadcaster
from imitate.robot.simulated.clock import Beat, Metronome
from imitate.robot.simulated.filming import Cameras
from imitate.robot.simulated.host import MALFORMED, Answer, Host, complainer
from imitate.robot.simulated.keeper import Keeper
from imitate.robot.simulated.orders import Order, Orders
from imitate.robot.simulated.settings import Settings
from imitate.robot.simulated.world import World
from imitate.robot.transport import Message

MOST_WAITING = 4096
"""Messages. Past this the oldest are lost, as from any ROS queue."""
STATUS_RATE = 10.0


class SimulatedRobot:
    """Messages may arrive on any thread. All that they ask for is done by `tick`."""

    def __init__(self, task: Task, host: Host, settings: Settings) -> None:
        self._host, self._complain = host, complainer()
        self.world = world = World(task, settings)
        self.keeper = Keeper(world, settings.seed, self._say)
        self.cameras = Cameras(task, world, host, settings)
        self._broadcaster = Broadcaster(world, host, settings)
        self._orders = Orders(world, settings.twist_timeout)
        self._state_beat = Beat(settings.state_rate, world.tick)
        self._camera_beat = Beat(settings.camera_rate, world.tick)
        self._status_beat = Beat(STATUS_RATE, world.tick)
        self._inbox: deque[Callable[[], None]] = deque(maxlen=MOST_WAITING)
        self._delayed: deque[tuple[int, Order, Answer | None]] = deque(maxlen=MOST_WAITING)
        self._answer: Answer | None = None
        self._said_stopped = False
        self.slipped = 0.0
        """The seconds that `run` lost to a busy machine."""

        host.advertise(topics.EPISODE, messages.STRING)
        host.advertise(topics.PROTECTIVE_STOP, messages.BOOL)
        host.advertise(topics.STOP, messages.BOOL)
        host.subscribe(topics.REQUEST, messages.STRING, lambda m: self.soon(self._request, m))
        for topic, (type, read) in self._orders.readers.items():
            host.subscribe(topic, type, functools.partial(self.soon, self._take, topic, read, None))

    def soon(self, act: Callable[..., None], *arguments: object) -> None:
        """Have the next tick make this call."""
        self._inbox.append(functools.partial(act, *arguments))

    def take_gripper_goal(self, goal: Message, answer: Answer) -> None:
        self.soon(self._take, topics.GRIPPER_ACTION, self._orders.gripper_goal, answer, goal)

    def run(
        self,
        stop: threading.Event,
        episodes: int | None = None,
        after_tick: Callable[[], None] = lambda: None,
    ) -> None:
        """Tick in real time until `stop` is set, or the client is done with that many episodes."""
        metronome = Metronome(self.world.tick)
        while not stop.is_set() and not (episodes and self._has_served(episodes)):
            metronome.wait()
            self.slipped = metronome.slipped
            self.tick()
            after_tick()

    def tick(self) -> None:
        world = self.world
        for _ in range(len(self._inbox)):
            self._inbox.popleft()()
        # A stopped world ignores the orders that were on their way, which must not outlast it.
        while self._delayed and (world.is_stopped or self._delayed[0][0] <= world.ticks):
            self._obey(*self._delayed.popleft()[1:])
        world.advance()
        if not world.is_driven("fingers"):
            self._end_goal(is_complete=not world.is_stopped)
        now = time.time()
        if self._state_beat.is_due():
            self._broadcaster.broadcast(now)
        self.cameras.film(now, self._camera_beat.is_due())
        if self._status_beat.is_due() or world.is_stopped != self._said_stopped:
            self._say_status()
        self.keeper.watch()

    def close(self) -> None:
        self.cameras.close()
        self.world.env.close()

    def _has_served(self, episodes: int) -> bool:
        """After the last verdict the client still has to take the arm home."""
        return len(self.keeper.verdicts) >= episodes and (
            self.keeper.is_ready or not self._host.subscribers(topics.EPISODE)
        )

    def _request(self, message: Message) -> None:
        try:
            self.keeper.hear(message["data"])
        except MALFORMED as error:
            self._complain(f"{message} on {topics.REQUEST}", error)

    def _take(
        self, topic: str, read: Callable[[Message], Order], answer: Answer | None, message: Message
    ) -> None:
        try:
            order = read(message)
        except MALFORMED as error:
            self._complain(f"a message on {topic}", error)
        else:
            if not self.world.is_stopped:
                due = self.world.ticks + round(self.world.delay / self.world.tick)
                self._delayed.append((due, order, answer))
                return
        if answer:
            answer(self._gripper_result(reached=False, stalled=False), False)

    def _obey(self, order: Order, answer: Answer | None) -> None:
        part, make = order
        if part == "fingers":
            self._end_goal(is_complete=False)
            self._answer = answer
        self.world.drive(part, make())

    def _end_goal(self, *, is_complete: bool) -> None:
        if answer := self._answer:
            self._answer = None
            stalled = is_complete and self.world.is_gripping
            result = self._gripper_result(reached=is_complete and not stalled, stalled=stalled)
            answer(result, is_complete)

    def _gripper_result(self, *, reached: bool, stalled: bool) -> Message:
        position = float(self.world.sensed()["gripper"][0])
        return {"position": position, "effort": 0.0, "stalled": stalled, "reached_goal": reached}

    def _say(self, word: str) -> None:
        # A client that hears "ready" may act at once, so it must not still see the old scene.
        self._broadcaster.broadcast(time.time())
        self._say_status()
        self._host.publish(topics.EPISODE, {"data": word})

    def _say_status(self) -> None:
        self._said_stopped = self.world.is_stopped
        self._host.publish(topics.PROTECTIVE_STOP, {"data": self._said_stopped})
