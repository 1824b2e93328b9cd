"""Videos of rollouts."""

import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from imitate.core.errors import InputError, UnavailableError
from imitate.core.files import written_aside
from imitate.core.spec import Array

# OpenCV's wheel has no H.264. VP9 plays in browsers; MPEG-4 in desktop players.
CODECS = {".webm": "VP90", ".mp4": "mp4v"}
STANDARD_ERROR = 2


def require_encoder(path: Path) -> None:
    if path.suffix.lower() not in CODECS:
        raise InputError(f"cannot write a video as {path}. End its name in {' or '.join(CODECS)}.")
    _opencv()


def write_video(path: Path, frames: Iterable[tuple[Array, str]], rate: float) -> None:
    """Write RGB pictures, each with a caption."""
    cv2 = _opencv()
    frames = iter(frames)
    first = next(frames)
    height, width, _ = first[0].shape
    codec = cv2.VideoWriter.fourcc(*CODECS[path.suffix.lower()])
    with written_aside(path) as aside:
        aside.touch()  # OpenCV would not say why it cannot.
        # WebM has no codec tags, so OpenCV prints that ours is unsupported, whatever its log level.
        with _standard_error_dropped():
            writer = cv2.VideoWriter(str(aside), cv2.CAP_FFMPEG, codec, rate, (width, height))
        try:
            if not writer.isOpened():
                raise UnavailableError(f"OpenCV cannot encode {path}. Try the other kind of video.")
            for picture, caption in itertools.chain([first], frames):
                bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
                cv2.rectangle(bgr, (0, height - 22), (width, height), (0, 0, 0), cv2.FILLED)
                font, white = cv2.FONT_HERSHEY_SIMPLEX, (255, 255, 255)
                cv2.putText(bgr, caption, (6, height - 7), font, 0.45, white, 1, cv2.LINE_AA)
                writer.write(bgr)
        finally:
            writer.release()


def resized(picture: Array, size: tuple[int, int]) -> Array:
    """The whole picture at another height and width."""
    cv2 = _opencv()
    return cv2.resize(picture, size[::-1], interpolation=cv2.INTER_AREA)


@contextmanager
def _standard_error_dropped() -> Iterator[None]:
    original = os.dup(STANDARD_ERROR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), STANDARD_ERROR)
        yield
    finally:
        os.dup2(original, STANDARD_ERROR)
        os.close(original)


def _opencv() -> Any:
    try:
        import cv2
    except ImportError as error:
        raise UnavailableError(
            f"OpenCV, which handles pictures, does not load: {error}. On Debian or Ubuntu: "
            "sudo apt-get install libgl1 libglib2.0-0"
        ) from None
    return cv2
