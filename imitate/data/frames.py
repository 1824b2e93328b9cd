"""Images compressed one by one, so that fetching any of them is one read and one decoding."""

import math
import zlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from imitate.core.episode import Series
from imitate.core.errors import InputError
from imitate.core.spec import Array, Feature
from imitate.data.hdf5 import LARGEST_ARRAY
from imitate.data.spliced import Spliced

Encoding = Literal["zlib", "jpeg"]

# On small rendered frames zlib is exact, and yet smaller and quicker to decode than JPEG or PNG.
# On large ones with a real camera's noise, JPEG is a fifth of the size and far quicker to encode.
MOST_LOSSLESS_PIXELS = 256 * 256
JPEG_QUALITY = 95
FRAMES_AT_ONCE = 16


@dataclass(frozen=True)
class CompressedFrames:
    """Images that stay on disk until they are indexed by step."""

    content: Spliced
    """The compressed frames, end to end."""
    bounds: Array
    """Where each frame begins in `content`, and then where the last one ends."""
    encoding: Encoding
    feature: Feature

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.bounds) - 1, *self.feature.shape

    def __getitem__(self, steps: Any) -> Array:
        starts, stops = self.bounds[:-1][steps], self.bounds[1:][steps]
        if starts.size * self.feature.size * np.dtype(self.feature.dtype).itemsize > LARGEST_ARRAY:
            raise InputError(
                f"{self.content.path}: {starts.size:,} images of shape {list(self.feature.shape)} "
                f"are over the limit of {LARGEST_ARRAY:,} bytes. Read fewer at once."
            )
        frames = np.empty((starts.size, *self.feature.shape), self.feature.dtype)
        spans = list(zip(starts.ravel().tolist(), stops.ravel().tolist(), strict=True))
        for frame, content in zip(frames, self.content.read(spans), strict=True):
            try:
                frame[:] = self._decode(content, frame.nbytes)
            except (zlib.error, ValueError) as error:
                raise InputError(
                    f"{self.content.path} has a damaged image ({error}). Restore a copy of the "
                    "file, or move it out of the folder."
                ) from error
        return frames.reshape(*starts.shape, *self.feature.shape)

    def _decode(self, content: bytes, size: int) -> Array:
        if self.encoding == "jpeg":
            return _from_jpeg(content, self.feature.shape)
        stream = zlib.decompressobj()
        # With a limit, a small file cannot swell to fill the memory.
        pixels = stream.decompress(content, size + 1)
        if not stream.eof:
            raise ValueError("it does not end where it should")
        return np.frombuffer(pixels, self.feature.dtype).reshape(self.feature.shape)


def compress(images: Series, feature: Feature) -> tuple[Series, Array, Encoding]:
    """The frames' bytes end to end, the size of each, and how they are encoded."""
    if isinstance(images, CompressedFrames):  # Encoding a JPEG again would lose more.
        return images.content, np.diff(images.bounds).astype(np.uint32), images.encoding
    is_colour = feature.dtype == "uint8" and feature.shape[2:] == (3,)
    is_lossy = is_colour and math.prod(feature.shape[:2]) > MOST_LOSSLESS_PIXELS
    content, sizes = bytearray(), []
    for start in range(0, images.shape[0], FRAMES_AT_ONCE):
        for frame in np.ascontiguousarray(images[start : start + FRAMES_AT_ONCE], feature.dtype):
            encoded = _to_jpeg(frame) if is_lossy else zlib.compress(frame, level=1)
            content += encoded
            sizes.append(len(encoded))
    encoding: Encoding = "jpeg" if is_lossy else "zlib"
    return np.frombuffer(content, np.uint8), np.array(sizes, np.uint32), encoding


def _to_jpeg(frame: Array) -> bytes:
    import cv2

    # Colour at full resolution keeps the edges of small objects where they are.
    colour = (cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444)
    options = (cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY, *colour)
    return cv2.imencode(".jpg", cv2.cvtColor(frame, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def _from_jpeg(content: bytes, shape: tuple[int, ...]) -> Array:
    import cv2

    frame = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR) if content else None
    if frame is None or frame.shape != shape:
        raise ValueError(f"it is not a JPEG of shape {list(shape)}")
    return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
