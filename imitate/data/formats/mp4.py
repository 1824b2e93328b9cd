"""Frames of MP4 files, by time."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import av

from imitate.core.spec import Array

FARTHEST_DECODED = 12
"""Frames. To one further ahead, seeking is quicker."""
ENCODING = {"crf": "12", "g": "2", "bf": "0", "preset": "veryfast"}
"""A key frame every second frame, as LeRobot has, keeps random access cheap."""
CODEC, PIXELS = "h264", "yuv444p"
"""Colour at full resolution, which small images need, and which allows odd sizes."""


def frames_at(path: Path, times: Array, rate: float) -> Iterator[Array]:
    """The RGB frame within half a period of each of these ascending seconds."""
    slack = 0.5 / rate
    # Naming the format keeps a playlist in disguise from leading to other files.
    with av.open(str(path.absolute()), format="mp4") as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        assert stream.time_base is not None
        decoded: Iterator[av.VideoFrame] = iter(())
        frame = None
        for time in times.tolist():
            if frame is None or not -slack <= time - frame.time <= FARTHEST_DECODED / rate:
                container.seek(int((time + slack / 2) / stream.time_base), stream=stream)
                decoded, frame = container.decode(stream), None
            if frame is None or frame.time < time - slack:
                frame = next((later for later in decoded if later.time >= time - slack), None)
            if frame is None or frame.time > time + slack:
                raise ValueError(f"it has no frame at {time:.3f} s")
            yield frame.to_ndarray(format="rgb24")


def write(path: Path, frames: Iterable[Array], shape: tuple[int, ...], rate: Fraction) -> None:
    with av.open(str(path.absolute()), "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate, ENCODING)
        assert isinstance(stream, av.VideoStream)
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.pix_fmt = shape[0], shape[1], PIXELS
        for pixels in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
        container.mux(stream.encode())
