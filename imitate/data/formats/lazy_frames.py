"""Images that are decoded only when they are indexed, whatever holds them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from imitate.core.episode import Series
from imitate.core.errors import InputError
from imitate.core.spec import Array, Feature
from imitate.data.formats.guards import explained, require_modest

BATCH_BYTES = 2**25
JPEG_START, JPEG_END, PNG_START = b"\xff\xd8\xff", b"\xff\xd9", b"\x89PNG"


@dataclass(frozen=True)
class LazyFrames:
    source: str
    """The file and key, for messages."""
    rows: int
    feature: Feature
    fetch: Callable[[Array], Iterable[Array]]
    """Gives a frame for each of some steps, which ascend and do not repeat."""

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.rows, *self.feature.shape)

    def __getitem__(self, steps: Any) -> Array:
        wanted = np.arange(self.rows)[steps]
        shape = self.feature.shape
        require_modest(self.source, (wanted.size, *shape), self.feature.dtype)
        distinct, places = np.unique(wanted, return_inverse=True)
        frames = np.empty((len(distinct), *shape), self.feature.dtype)
        with explained(self.source):
            fetched = self.fetch(distinct) if len(distinct) else ()
            for row, frame in zip(range(len(distinct)), fetched, strict=True):
                if frame.shape != shape:
                    raise InputError(
                        f"{self.source} has shape {list(frame.shape)} at step {distinct[row]}, "
                        f"not {list(shape)}. Give all its frames that size."
                    )
                frames[row] = frame
        return frames if np.array_equal(wanted, distinct) else frames[places.reshape(wanted.shape)]


def batches(series: Series, rows: int) -> Iterator[Array]:
    """The first rows of a series, a few at a time, so that a long video never fills memory."""
    size = max(1, BATCH_BYTES // max(1, int(np.prod(series.shape[1:]))))
    return (series[start : min(start + size, rows)] for start in range(0, rows, size))


def decode_as_stored(encoded: bytes | Array) -> Array:
    """The array that OpenCV would have been given to make this picture file."""
    import cv2

    content = bytes(encoded)
    # OpenCV would fill the rest of a JPEG that was cut short with grey.
    is_cut = not content or (content.startswith(JPEG_START) and JPEG_END not in content)
    flat = np.frombuffer(content, np.uint8)
    if is_cut or (picture := cv2.imdecode(flat, cv2.IMREAD_UNCHANGED)) is None:
        raise ValueError("a frame is not a whole JPEG or PNG image")
    return picture


def decode_picture(encoded: bytes | Array, shape: tuple[int, ...] | None = None) -> Array:
    """A JPEG or PNG file's pixels, colours as RGB. Grey takes a channel axis if `shape` has one."""
    import cv2

    picture = decode_as_stored(encoded)
    if picture.ndim == 3:
        return cv2.cvtColor(
            picture, cv2.COLOR_BGR2RGB if picture.shape[2] == 3 else cv2.COLOR_BGRA2RGBA
        )
    if shape is not None and len(shape) == 3:
        return picture[..., None].repeat(shape[2], axis=2)
    return picture
