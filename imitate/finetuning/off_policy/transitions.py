"""Experience as the rows of a replay memory, with rewards in units that suit a critic."""

import numpy as np
import torch

from imitate.finetuning.experience import Experience
from imitate.finetuning.learner import Groundwork
from imitate.finetuning.off_policy.returns import n_step
from imitate.learn.objective import Batch

FURTHEST_SIGHT = 200
"""Steps."""
SIGHT = 0.6
"""The share of an episode that the discount lets a critic see ahead, at least."""


class Transitions:
    def __init__(self, groundwork: Groundwork, steps: int, discount: float) -> None:
        self._groundwork, self._steps = groundwork, steps
        known = [part for part in (groundwork.first, groundwork.replayed) if part]
        sight = min(SIGHT * max(part.left.max() for part in known), FURTHEST_SIGHT)
        self._discount = max(discount, 1 - 1 / sight)
        returns = [n_step(part, FURTHEST_SIGHT, self._discount)[0] for part in known]
        self._unit = np.ptp(np.concatenate(returns)) or 1 / (1 - self._discount)
        rewards = np.concatenate([part.rewards for part in known], dtype=float)
        self.poor = np.quantile(rewards, 0.1) / self._unit / (1 - self._discount)
        """The value of a policy that fails, though not in the worst of ways."""
        self.bounds = np.inf, -np.inf
        """Those of any value, for all that the rewards so far have shown."""

    def of(self, experience: Experience) -> Batch:
        """A step's target is its `rewards` + `weights` × the value at `later_inputs`."""
        rewards, weights, later = n_step(experience, self._steps, self._discount)
        rows, inputs = experience.steps, self._groundwork.inputs(experience, critic=True)
        self._widen(experience)
        columns = {
            "proposals": experience.proposals[rows],
            "actions": experience.actions[rows],
            "rewards": rewards[:, None] / self._unit,
            "weights": weights[:, None],
            "success": experience.success[rows, None],
            "later_proposals": experience.proposals[later],
        }
        tensors = {name: torch.from_numpy(values).float() for name, values in columns.items()}
        return tensors | {"inputs": inputs[rows], "later_inputs": inputs[later]}

    def _widen(self, experience: Experience) -> None:
        """After a true end, which the last row stands for, the reward is 0 for ever."""
        rewards = experience.rewards[(experience.left > 0) | experience.terminated]
        for_ever = rewards / self._unit / (1 - self._discount)
        self.bounds = min(self.bounds[0], for_ever.min()), max(self.bounds[1], for_ever.max())
