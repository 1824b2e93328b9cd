"""Exploration for off-policy learning, which is free to stray by any amount."""

import numpy as np
import torch

from imitate.core.spec import Array, Arrays
from imitate.finetuning.learner import tensors
from imitate.policy.correction import Correction

PERSISTENCE = 0.5
"""The correlation between one step's noise and the next's. A robot smooths white noise away."""
WHIMS = 0.25
"""The share of choices that are made at random, for each unit of noise."""


class Wanderer:
    """An Explorer. Each world has a noise level of its own, from none to twice `noise`, so that
    some episodes show how good the policy is while others look for something better."""

    def __init__(
        self, actor: Correction, worlds: int, noise: float, random: np.random.Generator
    ) -> None:
        self._actor, self._random = actor, random
        self._levels = random.uniform(0, 2 * noise, (worlds, 1))
        self._noise = random.standard_normal((worlds, actor.outputs))

    @torch.inference_mode()
    def __call__(
        self, worlds: Array, vectors: Arrays, proposals: Array, insights: Array
    ) -> tuple[Array, Array]:
        actor, proposed, random = self._actor, torch.from_numpy(proposals), self._random
        offsets = actor(actor.seen(tensors(vectors), proposed, torch.from_numpy(insights)))
        if actor.choices:
            whims = actor.low.numpy() + random.integers(actor.choices, size=proposals.shape)
            on_a_whim = random.random(proposals.shape) < WHIMS * self._levels[worlds]
            chosen = np.where(on_a_whim, whims, actor.actions(offsets, proposed).numpy())
            return chosen, np.zeros_like(proposals)
        fresh = np.sqrt(1 - PERSISTENCE**2) * random.standard_normal(offsets.shape)
        self._noise[worlds] = PERSISTENCE * self._noise[worlds] + fresh
        offsets += torch.from_numpy(self._levels[worlds] * self._noise[worlds]).float()
        return actor.actions(offsets, proposed).numpy(), offsets.numpy()
