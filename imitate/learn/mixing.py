"""A robot's few demonstrations among a simulator's many."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Array, Spec
from imitate.data.dataset import Dataset
from imitate.data.framing import framed_like
from imitate.learn.demonstrations import Demonstrations

ROBOT_SHARE = 0.25
FEWEST_TO_HOLD_OUT = 10
"""Episodes from a robot. Of fewer, none can be spared."""


def from_robot(datasets: Sequence[Dataset]) -> list[bool]:
    """Flags those that have neither simulator states nor rewards, if any of the others has."""
    flags = [len(datasets) > 1 and _is_unsimulated(dataset) for dataset in datasets]
    return [False] * len(flags) if all(flags) else flags


def matched(datasets: Sequence[Dataset], robots: Sequence[bool]) -> list[Dataset]:
    """With the `robots`' pictures at the simulator's size, as `deploy` would give them."""
    simulated = datasets[robots.index(False)].spec.observations
    pairs = zip(datasets, robots, strict=True)
    return [framed_like(own, simulated) if robot else own for own, robot in pairs]


def sensed_by_robots(offered: Spec, robots: Sequence[Dataset]) -> Spec:
    """Without the observations that any of them lacks."""
    own = offered.observations
    kept = {n: f for n, f in own.items() if all(n in robot.spec.observations for robot in robots)}
    paths = " and ".join(str(robot.path) for robot in robots)
    if not kept:
        raise InputError(
            f"{paths} and the simulated data have no observation in common. Give the robot's the "
            f"task's names: {', '.join(own)}."
        )
    sees = any(feature.kind == "image" for feature in kept.values())
    # With cameras, what only a simulator knows would not have been used in any case.
    if lost := [n for n in own if n not in kept and not (sees and own[n].source == "simulator")]:
        log.warning(f"warning    the policy does without {', '.join(lost)}: not in {paths}")
    return replace(offered, observations=kept)


def robot_episodes(data: Demonstrations) -> Array:
    """A flag for each episode."""
    if not any(data.from_robot):
        return np.zeros(data.episodes.max() + 1, bool)
    return np.repeat(data.from_robot, [source.episodes for source in data.sources])


def sparing_robots(held_out: Array, data: Demonstrations) -> Array:
    real = robot_episodes(data)
    return held_out if real.sum() >= FEWEST_TO_HOLD_OUT else held_out & ~real


def repeats(data: Demonstrations, trained: Array, share: float) -> Array:
    """How often each run counts, so that the robot's make about `share` of the steps, or more."""
    real = robot_episodes(data)[data.episodes]
    few, many = (data.lengths[trained & side].sum() for side in (real, ~real))
    times = max(1, round(share / (1 - share) * many / few)) if few else 1
    return trained * np.where(real, times, 1)


def _is_unsimulated(dataset: Dataset) -> bool:
    for episode_id in dataset.ids():
        with suppress(InputError):  # A damaged one may lie outside the mask that is trained on.
            episode = dataset.read(episode_id)
            return episode.states is None and episode.rewards is None
    return False
