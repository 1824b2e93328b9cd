"""Where a policy is unsure: in states unlike any that it was taught in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.spatial import KDTree

from imitate.core.actor import Actor, Decision
from imitate.core.spec import Array, Arrays
from imitate.learn.demonstrations import Demonstrations
from imitate.policy.network import Network

UNSURE = "unsure"
FAMILIAR = 0.5
"""The share of a good new episode's states that should raise no doubt."""
MOST_GROUPS = 5


class Doubting:
    """Adds the extra `unsure` to the decisions of a network's actor. It suits any head.

    Distance counts each feature by how much the network relies on it. What is far is judged from
    how near each taught episode comes to the others.
    """

    def __init__(self, actor: Actor, network: Network, taught: Demonstrations) -> None:
        self._actor, self._network = actor, network
        self._reliance = network.input_weights().detach().norm(dim=0)
        sample = taught.sample()
        points = self._points(sample.observations)
        self._taught = KDTree(points)
        groups = (
            np.unique(sample.episodes, return_inverse=True)[1].repeat(sample.lengths) % MOST_GROUPS
        )
        if not groups.any():  # A lone episode can be compared only with itself.
            groups = np.arange(len(points)) % 2
        gaps = [
            KDTree(points[groups != g]).query(points[groups == g])[0] for g in np.unique(groups)
        ]
        self._far = np.quantile(np.concatenate(gaps), FAMILIAR)

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self._actor.reset(worlds, seeds)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        decision = self._actor.decide(worlds, observations)
        unsure = self._taught.query(self._points(observations))[0] > self._far
        return replace(decision, extras=decision.extras | {UNSURE: unsure})

    def _points(self, observations: Arrays) -> Array:
        flat = {
            name: torch.tensor(observations[name], dtype=torch.float32).unsqueeze(-1).flatten(1)
            for name in self._network.spec.observations
        }
        return (self._network.normaliser(flat) * self._reliance).numpy()
