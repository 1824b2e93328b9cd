"""How fast a policy that continues from a parent should learn."""

import numpy as np
import torch

from imitate.core.spec import conflicts
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.parent import Parent
from imitate.policy.architecture import Architecture
from imitate.policy.normaliser import Normaliser

GENTLE = 0.25
WIDER = 3
"""A feature whose deviation has grown this many times over has to be learned anew."""


def pace(parent: Parent, rate: float, architecture: Architecture, data: Demonstrations) -> float:
    """The usual `rate`, or less for what are only other episodes of the parent's own task.

    There the usual one would soon undo whatever the new episodes cannot teach again.
    """
    is_gentle = (
        architecture == parent.architecture
        and not conflicts(parent.header.spec, data.spec)
        and parent.may_be_own(data.task)
        and not set(data.fingerprints()) >= set(parent.header.origin.learned)
        and not _has_new_variation(parent, data.sample())
    )
    return float(f"{GENTLE * rate:.2g}") if is_gentle else rate


def _has_new_variation(parent: Parent, sample: Demonstrations) -> bool:
    normaliser = Normaliser(parent.header.spec, parent.architecture)
    observations = {name: torch.from_numpy(rows) for name, rows in sample.observations.items()}
    normaliser.fit(observations, torch.from_numpy(sample.shifted(-1)))
    counts = np.flatnonzero([name not in parent.header.origin.echoes for name in normaliser.names])
    then, now = parent.tensors["normaliser.gain"][counts], normaliser.gain.numpy()[counts]
    return bool(((now > 0) & ((then == 0) | (then > WIDER * now))).any())
