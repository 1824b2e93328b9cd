"""A topic's latest value at each instant of a grid, never a later one."""

import functools
from array import array
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from imitate.core.episode import Series
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Array, Feature
from imitate.data.formats import ros_messages
from imitate.data.formats.lazy_frames import LazyFrames
from imitate.data.formats.ros_survey import SECOND, Bag, Clock, opened

LONGEST_SILENCE = SECOND
"""A sensor's value that is held for longer gets a warning."""
FARTHEST_READ = SECOND // 2
"""To a frame further ahead, seeking is quicker."""


def resample(
    bag: Bag, topic: str, features: dict[str, Feature], clock: Clock, grid: Array, is_sensor: bool
) -> dict[str, Series]:
    """A series for each of the topic's features, under the same keys."""
    with bag.blaming(topic):
        if "" in features and features[""].kind == "image":
            arrivals = [(at, ros_messages.stamp(message)) for at, message in bag.messages(topic)]
            chosen, age = _latest(np.array([clock(*arrival) for arrival in arrivals]), grid)
            received = np.array([at for at, _ in arrivals])
            fetch = functools.partial(_frames, bag.path, topic, received, chosen)
            source = f"{bag.path}: {topic}"
            found: dict[str, Series] = {"": LazyFrames(source, len(grid), features[""], fetch)}
        else:
            found, age = _numbers(bag, topic, features, clock, grid)
    if is_sensor and age > LONGEST_SILENCE:
        log.warning("%s: %s falls silent for %.1f s, and is held.", bag.path, topic, age / SECOND)
    return found


def _latest(times: Array, grid: Array) -> tuple[Array, int]:
    """Which of `times` is the latest at each instant, and the greatest age that one reaches."""
    order = np.argsort(times, kind="stable")
    positions = np.searchsorted(times[order], grid, side="right") - 1
    if positions[0] < 0:
        raise ros_messages.UnreadableError(
            "has stamps that run backwards. Split the bag where its clock was reset"
        )
    return order[positions], int((grid - times[order[positions]]).max())


def _numbers(
    bag: Bag, topic: str, features: dict[str, Feature], clock: Clock, grid: Array
) -> tuple[dict[str, Series], int]:
    # Each number has a history of its own, since an arm and its gripper may publish apart.
    histories = {
        suffix: {name: (array("q"), array("d")) for name in feature.names or ()}
        for suffix, feature in features.items()
    }
    for received, message in bag.messages(topic):
        time = clock(received, ros_messages.stamp(message))
        for suffix, values in ros_messages.numbers(message).items():
            for name, value in values.items() if suffix in histories else ():
                if name not in histories[suffix]:
                    raise InputError(
                        f"{bag.path}: {topic} gains '{name}' {(time - grid[0]) / SECOND:.1f} s in. "
                        "Start recording once all its publishers are running, or trim the bag."
                    )
                histories[suffix][name][0].append(time)
                histories[suffix][name][1].append(value)
    found: dict[str, Series] = {}
    oldest = 0
    for suffix, history in histories.items():
        columns = []
        for name, (times, numbers) in history.items():
            if not times:
                raise ros_messages.UnreadableError(f"never gives '{name}{suffix}'. Record it too")
            chosen, age = _latest(np.asarray(times), grid)
            columns.append(np.asarray(numbers)[chosen])
            oldest = max(oldest, age)
        found[suffix] = np.column_stack(columns)
    return found, oldest


def _frames(
    path: Path, topic: str, received: Array, chosen: Array, steps: Array
) -> Iterator[Array]:
    """`chosen` counts through the topic's messages, which arrived at the times `received`."""
    with opened(path) as bag, bag.blaming(topic):
        position, messages, pixels = -1, bag.messages(topic), np.empty(0)
        for number in chosen[steps].tolist():
            if number < position or received[number] - received[max(position, 0)] > FARTHEST_READ:
                messages = bag.messages(topic, int(received[number]))
                position = int(np.searchsorted(received, received[number])) - 1
            while position < number:
                position, (_, message) = position + 1, next(messages)
                if position == number:
                    pixels = ros_messages.picture(message)
            yield pixels
