"""A listener for cameras, which gives pictures the size and colour order of training."""

import numpy as np

from imitate.core.spec import Array, Feature
from imitate.data.formats.ros_messages import UnreadableError, compressed_pixels, raw_pixels
from imitate.data.framing import middle, resized
from imitate.robot.hearing.listener import Clock, Listener
from imitate.robot.messages import IMAGE
from imitate.robot.sensor_settings import Sensor
from imitate.robot.transport import Message


class Camera(Listener):
    """Only the first message is decoded as it comes; the others, if and when they are read.

    A simulated camera keeps its vertical field of view at any width, so cutting the sides off a
    wide picture leaves what it would have drawn.
    """

    def __init__(self, sensor: Sensor, clock: Clock, size: tuple[int, int] | None) -> None:
        import cv2  # noqa: F401 (loading it on the transport's thread would stall every topic)

        super().__init__(sensor, clock)
        self.note: str | None = None
        self._size = size
        self._pixels = raw_pixels if sensor.type == IMAGE else compressed_pixels
        self._form: str | None = None
        self._latest: Message = {}
        self._decoded: tuple[Message, Array] = ({}, np.empty(0))

    def keep(self, message: Message) -> list[str]:
        if self.feature is None:
            picture = self._picture(message)
            self._decoded = (message, picture)
            self.feature = Feature(
                "image", picture.shape, picture.dtype.name, source=self.sensor.source
            )
        self._latest = message
        return [""]

    def value(self) -> Array:
        latest, (decoded, picture) = self._latest, self._decoded
        if latest is not decoded:
            try:
                picture = self._picture(latest)
                self._decoded = (latest, picture)
            except UnreadableError as error:
                self.complain(str(error))
        return picture.copy()

    def _picture(self, message: Message) -> Array:
        try:
            pixels, kept = self._pixels(message)
        except ValueError:
            raise UnreadableError("sends a damaged picture. Check its driver and link") from None
        form = f"{_sides(pixels)} with {len(kept)} × {pixels.dtype}"
        if self._form not in (None, form):
            raise UnreadableError(f"has changed from {self._form} to {form}. Keep to one")
        part = self._part(pixels)
        picture = resized(part, self._size or part.shape[:2]).take(kept, axis=2)
        if picture.dtype.kind == "f":
            picture = np.nan_to_num(picture, nan=0, posinf=0, neginf=0)
        if self.sensor.scale is not None:
            if picture.dtype == np.uint8:
                raise UnreadableError("is not a depth picture, so it takes no scale. Remove it")
            picture = picture * np.array(self.sensor.scale, np.float32)
        if self._form is None:
            self._form, self.note = form, self._describe(pixels, part, picture)
        return picture

    def _part(self, pixels: Array) -> Array:
        if self.sensor.window:
            left, top, width, height = self.sensor.window
            if left + width > pixels.shape[1] or top + height > pixels.shape[0]:
                raise UnreadableError(f"is {_sides(pixels)}, too small for its window. Correct it")
            pixels = pixels[top : top + height, left : left + width]
        if self._size is None or self.sensor.fit == "stretch":
            return pixels
        return middle(pixels, self._size)

    def _describe(self, pixels: Array, part: Array, picture: Array) -> str | None:
        steps = [] if part.shape == pixels.shape else [f"cropped to {_sides(part)}"]
        if picture.shape[:2] != part.shape[:2]:
            verb = "enlarged" if picture.shape[0] > part.shape[0] else "shrunk"
            verb = "stretched" if self.sensor.fit == "stretch" else verb
            steps.append(f"{verb} to {_sides(picture)}")
        return ", ".join([_sides(pixels), *steps]) if steps else None


def _sides(pixels: Array) -> str:
    return f"{pixels.shape[1]}×{pixels.shape[0]}"
