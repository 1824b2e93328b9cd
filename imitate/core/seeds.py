"""Episode seeds, in ranges that keep evaluation apart from everything it judges."""

from collections.abc import Iterator
from enum import IntEnum
from itertools import count

import numpy as np

from imitate.core.env import Start
from imitate.core.errors import require_between
from imitate.core.spec import Array

# Eight ranges fill 32 bits, which is all that some Gymnasium environments accept.
RANGE = 2**29
LARGEST = 2**63 - 1


class Purpose(IntEnum):
    """What episodes are for. Each purpose owns a range of seeds, so no two ever share a start."""

    RECORDING = 0
    EVALUATION = 1
    TUNING = 2
    PRACTICE = 3


def starts(purpose: Purpose, seed: int) -> Iterator[Start]:
    """Endless starts, each decided by the purpose, the seed and its own position alone."""
    require_between("seed", seed, 0, LARGEST)
    first = int(np.random.SeedSequence(seed).generate_state(1)[0])
    return (Start(purpose * RANGE + number % RANGE) for number in count(first))


def choose_held_out(episodes: int, share: float, seed: int) -> Array:
    """A flag for each episode. Given a share and two episodes, each side gets at least one."""
    number = min(max(1, round(share * episodes)), episodes - 1) if share else 0
    return np.random.default_rng(seed).permutation(episodes) < number
