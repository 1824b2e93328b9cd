"""What is left to earn once an episode has come to a true end."""

import numpy as np

from imitate.core.spec import Array
from imitate.finetuning.experience import Experience

LONGEST = 1000
"""Steps that "for ever" stands for, however slight the discount."""


def final_values(experience: Experience, discount: float) -> Array:
    """At each episode's last row: 0, unless that would make a success cost something.

    A task that pays for being near its goal, and ends on reaching it, would teach a policy to stop
    just short. So a success goes on earning for ever what the step before it earned.
    """
    has_won = (experience.left == 0) & experience.terminated & experience.success
    lingering = np.roll(experience.rewards, 2).clip(min=0)
    return has_won * lingering / max(1 - discount, 1 / LONGEST)
