"""The robot's cameras, which draw on a thread of their own from a copy of the world."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from imitate.core.env import Start
from imitate.core.errors import UnavailableError
from imitate.core.progress import log
from imitate.core.spec import Array, Arrays
from imitate.envs.task import Task
from imitate.robot import messages
from imitate.robot.simulated import topics
from imitate.robot.simulated.host import Host, Outlet
from imitate.robot.simulated.settings import Settings
from imitate.robot.simulated.world import ONLY, World, arm_env
from imitate.robot.transport import Message

Format = tuple[Callable[[str], str], str, Callable[[Message, Any], Message]]
FORMATS: tuple[Format, ...] = (
    (topics.image, messages.IMAGE, messages.image),
    (topics.compressed_image, messages.COMPRESSED_IMAGE, messages.compressed_image),
)


class Cameras:
    """Only those with a subscriber are drawn. A frame that falls due while the last is still being
    drawn waits for it, and is then taken afresh, so slow drawing lowers the rate and no more."""

    def __init__(self, task: Task, world: World, host: Host, settings: Settings) -> None:
        self._world, self._size = world, settings.image_size
        self._outlets = [
            (camera, Outlet(host, topic(camera), type, settings.dropouts, settings.seed), build)
            for camera in world.env.cameras
            for topic, type, build in FORMATS
        ]
        self._thread = ThreadPoolExecutor(1, "cameras")
        self._drawing: Future[None] | None = None
        self._is_owed = False
        self._double = arm_env(task)
        self._start: Start | None = None

    def warm_up(self) -> None:
        """Start OpenGL and the JPEG library now, since loading them would stall the physics."""
        self._thread.submit(self._rehearse, *self._world.state()).result()

    def film(self, now: float, is_due: bool) -> None:
        """To be called once a tick."""
        self._is_owed |= is_due
        if not self._is_owed or (self._drawing and not self._drawing.done()):
            return
        if self._drawing:
            self._drawing.result()  # Raises what it raised.
        self._is_owed = False
        if any(outlet.is_heard for _, outlet, _ in self._outlets):
            self._drawing = self._thread.submit(self._shoot, *self._world.state(), now)

    def close(self) -> None:
        self._thread.submit(self._double.close)
        self._thread.shutdown()

    def _rehearse(self, start: Start, state: Array) -> None:
        try:
            for picture in self._draw(start, state, self._world.env.cameras).values():
                messages.compressed_image({}, picture[0])
        except UnavailableError as error:
            log.warning(f"The cameras stay silent, because {error}")
            self._outlets = []

    def _shoot(self, start: Start, state: Array, taken: float) -> None:
        heard = [
            (camera, outlet, build) for camera, outlet, build in self._outlets if outlet.is_heard
        ]
        pictures = self._draw(start, state, list({camera for camera, _, _ in heard}))
        for camera, outlet, build in heard:
            outlet.send(build(messages.header(taken, camera), pictures[camera][0]))

    def _draw(self, start: Start, state: Array, cameras: Sequence[str]) -> Arrays:
        if start is not self._start:
            self._double.reset(ONLY, [start])  # The same seed draws the same light and colours.
            self._start = start
        self._double.rules.batch.state[0] = state
        return self._double.pictures(ONLY, cameras, self._size)
