"""Where episodes of practice begin."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from imitate.core import seeds
from imitate.core.env import Start
from imitate.finetuning.learner import Groundwork

ENOUGH_SUCCESS = 0.4
"""A policy that succeeds this often finds its rewards without help."""


def practice_starts(groundwork: Groundwork, seed: int) -> Iterator[Start]:
    """Endless. For a policy that seldom succeeds, some begin partway through a demonstration."""
    waypoints = groundwork.waypoints
    share = ENOUGH_SUCCESS - groundwork.success_rate if waypoints else 0
    random = np.random.default_rng(seed)
    for start in seeds.starts(seeds.Purpose.PRACTICE, int(random.integers(2**62))):
        is_helped = random.random() < share
        yield (
            replace(start, state=waypoints[random.integers(len(waypoints))]) if is_helped else start
        )
