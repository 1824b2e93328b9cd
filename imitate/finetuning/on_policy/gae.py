"""Generalised advantage estimation (Schulman et al., 2016)."""

import numpy as np

from imitate.core.spec import Array
from imitate.finetuning.endings import final_values
from imitate.finetuning.experience import Experience


def advantages(experience: Experience, values: Array, discount: float, trace: float) -> Array:
    """A_t = Σ_l (discount · λ)^l δ_{t+l}, where δ_t = r_t + discount · V(s_{t+1}) − V(s_t).

    After a true ending V is known. After a time limit it is what `values` says of the last row,
    whose own advantage is 0.
    """
    acted = experience.left > 0
    goes_on = acted | ~experience.terminated
    following = np.roll(np.where(goes_on, values, final_values(experience, discount)), -1)
    sums = acted * (experience.rewards + discount * following - values)
    # Each pass doubles how many of the later terms a sum holds.
    for span in 2 ** np.arange(int(experience.left.max()).bit_length()):
        sums += (experience.left > span) * (discount * trace) ** int(span) * np.roll(sums, -span)
    return np.asarray(sums, np.float32)
