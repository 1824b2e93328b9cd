"""What a bag's topics hold and when they all run, found from its two ends alone."""

import functools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore

from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Feature, Quaternion
from imitate.data import lfs
from imitate.data.formats import ros_messages
from imitate.data.formats.guards import explained

SECOND = 10**9
PICTURES = (ros_messages.IMAGE, ros_messages.COMPRESSED_IMAGE)
LISTENING = 2 * SECOND
"""How long after a topic's first message its joints are still being discovered."""


@dataclass(frozen=True)
class Bag:
    path: Path
    reader: AnyReader

    def types(self) -> dict[str, str]:
        """Of the topics that have messages."""
        return {c.topic: c.msgtype for c in self.reader.connections if c.msgcount}

    def count(self, topic: str) -> int:
        return sum(c.msgcount for c in self.reader.connections if c.topic == topic)

    def messages(
        self, topic: str, start: int | None = None, stop: int | None = None
    ) -> Iterator[tuple[int, Any]]:
        """Each with the time that the recorder received it, which `start` and `stop` refer to."""
        connections = [c for c in self.reader.connections if c.topic == topic]
        if connections[0].msgtype not in self.reader.typestore.fielddefs:
            raise InputError(
                f"{self.path} does not define {connections[0].msgtype}, the type of {topic}. "
                "Leave that topic out, or convert the bag to MCAP with `ros2 bag convert`."
            )
        for connection, received, raw in self.reader.messages(connections, start, stop):
            yield received, self.reader.deserialize(raw, connection.msgtype)

    @contextmanager
    def blaming(self, topic: str) -> Iterator[None]:
        with explained(f"{self.path}: {topic}"):
            try:
                yield
            except ros_messages.UnreadableError as error:
                raise InputError(f"{self.path}: {topic} {error}.") from None


@dataclass(frozen=True)
class Topic:
    features: dict[str, Feature]
    """By what is added to the topic's name."""
    first: tuple[int, int | None]
    """When all its numbers had first been given: as received, and as stamped if it was."""
    last: tuple[int, int | None]
    rate: float


@dataclass(frozen=True)
class Clock:
    """Puts a bag's messages on one time line."""

    offset: int | None
    """From the recorder's clock to the stamps'. None if the stamps are not to be used."""

    def __call__(self, received: int, stamp: int | None) -> int:
        if self.offset is None:
            return received
        return received + self.offset if stamp is None else stamp


@contextmanager
def opened(path: Path) -> Iterator[Bag]:
    for file in (path, *path.glob("*")):
        lfs.require_content(file)
    # Bags from before ROS 2 Iron do not carry the definitions of their types.
    standard = _standard_types()
    with explained(path), AnyReader([path], default_typestore=standard) as reader:
        yield Bag(path, reader)


@functools.cache
def _standard_types() -> Any:
    return get_typestore(Stores.ROS2_HUMBLE)


def survey(bag: Bag, topic: str) -> Topic:
    with bag.blaming(topic):
        features, first = _beginning(bag, topic)
        window, ending = SECOND, None
        while ending is None:
            start = max(bag.reader.end_time - window, first[0])
            for received, message in bag.messages(topic, start):
                ending = received, ros_messages.stamp(message)
            ending, window = ending or (first if start == first[0] else None), window * 4
    seconds = (ending[1] - first[1] if ending[1] and first[1] else ending[0] - first[0]) / SECOND
    return Topic(features, first, ending, (bag.count(topic) - 1) / seconds if seconds > 0 else 0.0)


def clock(path: Path, topics: dict[str, Topic]) -> Clock:
    """The stamps, unless the topics disagree about what time it is."""
    offsets = [0 if t.last[1] is None else t.last[1] - t.last[0] for t in topics.values()]
    if max(offsets) - min(offsets) <= SECOND:
        return Clock(0 if 0 in offsets else min(offsets))
    log.warning("%s: its topics' clocks disagree, so the times of arrival are used.", path)
    return Clock(None)


def _beginning(bag: Bag, topic: str) -> tuple[dict[str, Feature], tuple[int, int | None]]:
    known: dict[str, dict[str, bool]] = defaultdict(dict)
    began: int | None = None
    complete: tuple[int, int | None] | None = None
    for received, message in bag.messages(topic):
        now = received, ros_messages.stamp(message)
        if message.__msgtype__ in PICTURES:
            pixels = ros_messages.picture(message)
            return {"": Feature("image", pixels.shape, pixels.dtype.name, source="sensed")}, now
        if began is not None and received > began + LISTENING:
            break
        for suffix, values in ros_messages.numbers(message).items():
            if values.keys() - known[suffix].keys():
                began = received if began is None else began
                # Two publishers' messages need not arrive in the order of their stamps.
                complete = received, max(now[1] or 0, (complete or now)[1] or 0) or None
            for name, value in values.items():
                known[suffix][name] = known[suffix].get(name, False) or bool(np.isfinite(value))
    if complete is None:
        raise InputError(f"{bag.path}: {topic} holds no numbers. Leave it out of --topics.")
    by_name = bag.types()[topic] in (ros_messages.JOINT_STATE, ros_messages.TRAJECTORY)
    # Drivers publish NaN for the velocities and efforts that they do not measure.
    return {
        suffix: _vector(sorted(finite) if by_name else list(finite))
        for suffix, finite in known.items()
        if finite and (not suffix or all(finite.values()))
    }, complete


def _vector(names: list[str]) -> Feature:
    quaternions = tuple(
        Quaternion(start, "xyzw")
        for start, name in enumerate(names)
        if names[start : start + 4] == [name[:-1] + axis for axis in "xyzw"]
    )
    shape = (len(names),)
    return Feature("vector", shape, "float64", names=tuple(names), quaternions=quaternions or None)
