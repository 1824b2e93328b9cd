"""Temporal-difference targets over several steps."""

import numpy as np

from imitate.core.spec import Array
from imitate.finetuning.endings import final_values
from imitate.finetuning.experience import Experience


def n_step(experience: Experience, steps: int, discount: float) -> tuple[Array, Array, Array]:
    """For each step, the target is `rewards` + `weights` × the value at the row `later`.

    A time limit leaves that value in, since the task could have gone on. A true end does not.
    """
    rows = experience.steps
    spans = experience.left[rows].clip(max=steps)
    ahead = np.arange(steps)
    # An episode's last row has no reward, so it can stand for those that lie past the end.
    rewards = experience.rewards[rows[:, None] + np.minimum(ahead, experience.left[rows, None])]
    later = rows + spans
    ends = experience.terminated[later] & (experience.left[later] == 0)
    earned = rewards @ discount**ahead + discount**spans * final_values(experience, discount)[later]
    return earned, discount**spans * ~ends, later
