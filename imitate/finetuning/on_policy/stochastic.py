"""A correction as a distribution over what it might do, which a policy gradient needs."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from imitate.core.spec import Array, Arrays
from imitate.finetuning.learner import tensors
from imitate.learn.objective import Batch
from imitate.policy.correction import Correction


class Stochastic(nn.Module):
    """Its draws are Gaussian offsets or, for a choice, numbers from 0: (batch, action size)."""

    def __init__(self, correction: Correction, noise: float) -> None:
        super().__init__()
        self.correction = correction
        spreads = torch.full((0 if correction.choices else correction.outputs,), math.log(noise))
        self.log_spread = nn.Parameter(spreads)

    def log_probs(self, steps: Batch, *, of_mean_only: bool = False) -> Tensor:
        """log π of the `draws`, given what was `seen` and the `proposals`, up to a constant.

        With `of_mean_only`, the spread gets no gradient.
        """
        offsets, draws = self.correction(steps["seen"]), steps["draws"]
        if self.correction.choices:
            logits = self.correction.logits(offsets, steps["proposals"])
            return logits.log_softmax(dim=1).gather(1, draws.long())[:, 0]
        log_spread = self.log_spread.detach() if of_mean_only else self.log_spread
        return -0.5 * ((draws - offsets) / log_spread.exp()).square().sum(dim=1) - log_spread.sum()

    def draws(self, actions: Tensor, proposals: Tensor) -> Tensor:
        """Those that would have led to these actions."""
        correction = self.correction
        if correction.choices:
            return actions - correction.low
        return correction.offsets(actions, proposals)


class Sampler:
    """An Explorer whose offsets are the draws of `policy`, which must be on the CPU.

    A share `persistence` of a Gaussian's noise carries over to the next step, since a robot smooths
    white noise away and so goes nowhere new (Hollenstein et al., 2024). Each step's noise, taken
    alone, is still the policy's.
    """

    def __init__(
        self, policy: Stochastic, worlds: int, persistence: float, random: np.random.Generator
    ) -> None:
        self.policy, self._persistence, self._random = policy, persistence, random
        self._noise = random.standard_normal((worlds, policy.correction.outputs), np.float32)

    @torch.inference_mode()
    def __call__(
        self, worlds: Array, vectors: Arrays, proposals: Array, insights: Array
    ) -> tuple[Array, Array]:
        correction, proposed = self.policy.correction, torch.from_numpy(proposals)
        offsets = correction(
            correction.seen(tensors(vectors), proposed, torch.from_numpy(insights))
        )
        if correction.choices:
            # The largest of logits plus Gumbel noise is a draw from their softmax.
            noise = torch.from_numpy(self._random.gumbel(size=offsets.shape))
            actions = correction.actions(offsets + noise, proposed)
            return actions.numpy(), self.policy.draws(actions, proposed).numpy()
        kept, fresh = self._persistence, self._random.standard_normal(offsets.shape, np.float32)
        self._noise[worlds] = kept * self._noise[worlds] + math.sqrt(1 - kept**2) * fresh
        draws = offsets + self.policy.log_spread.exp() * torch.from_numpy(self._noise[worlds])
        return correction.actions(draws, proposed).numpy(), draws.numpy()
