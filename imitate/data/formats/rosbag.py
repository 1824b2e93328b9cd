"""Reads ROS 1 and ROS 2 bags. A bag is one episode, and a folder of bags is a dataset."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError, unknown
from imitate.core.progress import log
from imitate.core.spec import Array, Feature, Spec
from imitate.data.dataset import Dataset, Entry
from imitate.data.formats import ros_messages
from imitate.data.formats.guards import require_modest
from imitate.data.implied import NO_ACTION, in_natural_order, no_actions
from imitate.data.reading import Reading

if TYPE_CHECKING:
    from imitate.data.formats.ros_survey import Bag, Clock, Topic

SUFFIXES = (".bag", ".mcap", ".db3")
METADATA = "metadata.yaml"
DEFAULT_TYPES = (ros_messages.JOINT_STATE, ros_messages.IMAGE, ros_messages.COMPRESSED_IMAGE)


@dataclass(frozen=True)
class Plan:
    """How every bag of a dataset is read."""

    features: dict[str, dict[str, Feature]]
    """By topic, and then by what is added to the topic's name."""
    sensors: tuple[str, ...]
    """The topics that are not commands. A command may rightly fall silent."""
    rate: float


def recognises(path: Path) -> bool:
    return bool(_bags(path))


def open_dataset(path: Path, reading: Reading) -> Dataset:
    from imitate.data.formats.ros_survey import opened

    bags = _bags(path)
    plan, entries = _plan(list(bags.values()), reading), []
    for name, bag_path in bags.items():
        try:
            with opened(bag_path) as bag:
                entries.append(Entry(name, len(_grid(bag, plan)[1])))
        except InputError:
            if len(bags) == 1:
                raise
            # A bad bag must not hide the rest. Reading it says what is wrong.
            entries.append(Entry(name, 0))
    observations = {
        _name(topic, plan) + suffix: feature
        for topic, features in plan.features.items()
        for suffix, feature in features.items()
    }
    spec = Spec(observations, NO_ACTION, rate=plan.rate)
    return Dataset(path, "rosbag", spec, None, entries, {}, functools.partial(_read, bags, plan))


def _is_bag(path: Path) -> bool:
    if path.is_dir():
        parts = (f"*{suffix}*" for suffix in SUFFIXES[1:])
        return (path / METADATA).is_file() and any(any(path.glob(part)) for part in parts)
    return path.suffix in SUFFIXES


def _bags(path: Path) -> dict[str, Path]:
    if _is_bag(path):
        return {path.resolve().name: path}
    names = [child.name for child in path.glob("[!.]*") if _is_bag(child)]
    return {name: path / name for name in in_natural_order(names)}


def _name(topic: str, plan: Plan) -> str:
    """Without the first slash. Names are paths in HDF5, so none may lie below another."""
    is_below = any(topic.startswith(f"{other}/") for other in plan.features)
    return topic.lstrip("/").replace("/", "." if is_below else "/")


def _plan(bags: list[Path], reading: Reading) -> Plan:
    """From the first bag that yields one."""
    from imitate.data.formats.ros_survey import opened

    failures = []
    for bag_path in bags:
        try:
            with opened(bag_path) as bag:
                return _plan_from(bag, reading)
        except InputError as error:
            failures.append(error)
    raise failures[0]


def _plan_from(bag: "Bag", reading: Reading) -> Plan:
    from imitate.data.formats.ros_survey import survey

    types = bag.types()
    by_name = {topic.lstrip("/"): topic for topic in types}
    chosen = _chosen(bag, reading.topics)
    commands: dict[str, set[str]] = {}
    ahead = False
    for item in map(str.strip, (reading.actions or "").split(",")):
        ahead = ahead or item.startswith("next:")
        named = re.match(r"(?:next:)?/?([\w/]*)(\.\w+)?", item)
        if named and (topic := by_name.get(named[1])):
            chosen.append(topic)
            if not ahead:
                commands.setdefault(topic, set()).add(named[2] or "")
    others = ", ".join(f"{topic} ({types[topic]})" for topic in types if topic not in chosen)
    if not chosen:
        raise InputError(
            f"{bag.path} has no joint states or images. Choose with --topics A,B from: "
            f"{others or 'nothing, for it is empty'}."
        )
    if others and reading.topics is None:
        log.warning("%s: choose with --topics to read these too: %s.", bag.path, others)
    topics = {topic: survey(bag, topic) for topic in dict.fromkeys(chosen)}
    sensors = tuple(topic for topic in topics if topic not in commands) or tuple(topics)
    slowest = min((topics[topic].rate for topic in sensors if topics[topic].rate), default=1.0)
    features = {}
    for topic, found in topics.items():
        # The rest of a command, such as its velocities, would give the action away.
        wanted = {k: v for k, v in found.features.items() if k in commands.get(topic, ())}
        features[topic] = wanted or found.features
    return Plan(features, sensors, reading.rate or float(max(round(slowest), 1)))


def _chosen(bag: "Bag", listed: str | None) -> list[str]:
    types = bag.types()
    if listed is None:
        # A camera's compressed topic repeats its raw one, and compressed depth cannot be read.
        return [
            topic
            for topic, kind in sorted(types.items())
            if kind in DEFAULT_TYPES
            and not topic.endswith("/compressedDepth")
            and not (topic.endswith("/compressed") and topic.removesuffix("/compressed") in types)
        ]
    names = filter(None, map(str.strip, listed.split(",")))
    return [
        _require_topic(bag, name if name in types else f"/{name.lstrip('/')}") for name in names
    ]


def _require_topic(bag: "Bag", topic: str) -> str:
    if topic not in bag.types():
        raise InputError(f"{bag.path}: {unknown('topic', topic, bag.types())}")
    return topic


def _grid(bag: "Bag", plan: Plan) -> tuple["Clock", Array]:
    """Instants in nanoseconds, from when all topics have begun until the first sensor ends."""
    from imitate.data.formats.ros_survey import SECOND, clock, survey

    topics: dict[str, Topic] = {t: survey(bag, _require_topic(bag, t)) for t in plan.features}
    time = clock(bag.path, topics)
    latest = max(topics, key=lambda topic: time(*topics[topic].first))
    earliest = min(plan.sensors, key=lambda topic: time(*topics[topic].last))
    start, stop = time(*topics[latest].first), time(*topics[earliest].last)
    if stop < start:
        raise InputError(
            f"{bag.path}: {earliest} ends before {latest} begins. Leave one out of --topics."
        )
    steps = int((stop - start) * plan.rate // SECOND) + 1
    width = sum(f.size for t in plan.features.values() for f in t.values() if f.kind != "image")
    source = f"{bag.path}, whose stamps span {(stop - start) / SECOND:,.0f} s,"
    require_modest(source, (steps, width + 4), "float64")
    if 2 * (stop - start) < bag.reader.duration:
        log.warning(
            "%s: only %.1f s of %.1f s lie between the start of %s and the end of %s.",
            *(bag.path, (stop - start) / SECOND, bag.reader.duration / SECOND, latest, earliest),
        )
    return time, start + np.rint(np.arange(steps) * (SECOND / plan.rate)).astype(np.int64)


def _read(bags: dict[str, Path], plan: Plan, episode_id: str) -> Episode:
    from imitate.data.formats.ros_resampling import resample
    from imitate.data.formats.ros_survey import SECOND, opened

    observations: dict[str, Series] = {}
    with opened(bags[episode_id]) as bag:
        clock, grid = _grid(bag, plan)
        for topic, features in plan.features.items():
            found = resample(bag, topic, features, clock, grid, topic in plan.sensors)
            observations |= {_name(topic, plan) + suffix: v for suffix, v in found.items()}
    actions = no_actions(len(grid))
    return Episode(observations, actions, timestamps=(grid - grid[0]) / SECOND)
