"""A robot's cameras in the page, at their own size, whatever size is recorded."""

import threading
from concurrent.futures import ThreadPoolExecutor

from imitate.core.env import Snapshot
from imitate.data.framing import resized
from imitate.robot.env import Robot
from imitate.robot.senses import Senses
from imitate.web.console import Console

FRAME_SECONDS = 0.05
WIDEST = 640


class RobotView:
    """On a thread of its own, so it delays no step, and goes on while the arm goes home."""

    def __init__(self, robot: Robot, console: Console) -> None:
        self._console = console
        self._senses = {
            name: Senses(robot.transport, {name: sensor}, clock=robot.clock.now)
            for name, sensor in robot.profile.observations.items()
            if sensor.is_camera
        }
        self.cameras = list(self._senses)
        self.notice = "" if self.cameras else f"{robot.profile.name} has no camera."
        self._camera: str | None = None
        self._closed = threading.Event()
        self._thread = ThreadPoolExecutor(1, "view")
        self._showing = self._thread.submit(self._show)

    def update(self, now: Snapshot, camera: str | None) -> None:
        """Make `camera` the large picture."""
        self._camera = camera
        if self._showing.done():
            self._showing.result()

    def close(self) -> None:
        self._closed.set()
        self._thread.shutdown()

    def _show(self) -> None:
        while self.cameras and not self._closed.wait(FRAME_SECONDS):
            if not self._console.wants_pictures:
                continue
            pictures, faults = {}, []
            for name in sorted(self.cameras, key=lambda name: name != self._camera):
                # A person who drives by a frozen picture is worse off than with none.
                if fault := self._senses[name].fault():
                    faults.append(f"The camera {fault}.")
                elif (picture := self._senses[name].read()[name]).dtype == "uint8":
                    height, width = picture.shape[:2]
                    size = max(1, height * WIDEST // width), WIDEST
                    pictures[name] = resized(picture, size) if width > WIDEST else picture
            self.notice = " ".join(faults)
            self._console.show_pictures(pictures)
