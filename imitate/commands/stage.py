"""The worlds that `record` and `multiply` make their episodes in."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager

from imitate.core.env import Env
from imitate.core.errors import UnavailableError
from imitate.envs.cameras import parse_names, parse_size, with_cameras
from imitate.envs.task import Task

# Fixed, so that the order of a dataset's episodes does not depend on the machine.
WORLDS = 32
MOST_PIXELS_A_STEP = 2**21


@contextmanager
def staged(
    task: Task, episodes: int, cameras: str | None, image_size: str | int
) -> Iterator[tuple[Env, Env]]:
    """Worlds for up to `episodes` at once: bare, and with the cameras that the options name."""
    size = parse_size(image_size)
    names = task.cameras if cameras is None else parse_names(cameras)
    room = MOST_PIXELS_A_STEP // max(1, len(names) * math.prod(size))
    with closing(task.make(max(1, min(episodes, WORLDS, room)))) as bare:
        try:
            filmed = with_cameras(bare, names, size)
        except UnavailableError as error:
            raise UnavailableError(f"{error}\nOr record no images: add --cameras none.") from None
        yield bare, filmed
