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
from imitate.policy.pictures import shrunk

UNSURE = "unsure"
FAMILIAR = 0.5
"""The share of a good new episode's states that should raise no doubt."""
MOST_GROUPS = 5
MOST_PICTURES, AT_ONCE = 4096, 64


class Doubting:
    """Adds the extra `unsure` to the decisions of a network's actor. It suits any head.

    Distance counts each feature by how much the network relies on it, and pictures by what
    they send into the trunk. What is far is judged from how near each taught episode comes to the
    others.
    """

    def __init__(self, actor: Actor, network: Network, taught: Demonstrations) -> None:
        self._actor, self._network = actor, network
        self._reliance = network.input_weights().detach().norm(dim=0)
        points, episodes = self._known(taught)
        self._taught = KDTree(points)
        groups = np.unique(episodes, return_inverse=True)[1] % MOST_GROUPS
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

    def _known(self, taught: Demonstrations) -> tuple[Array, Array]:
        """The points of some taught steps, and the episode of each."""
        if not taught.pictures:
            sample = taught.sample()
            return self._points(sample.observations), sample.episodes.repeat(sample.lengths)
        rows = np.sort(np.random.default_rng(0).permutation(len(taught.actions))[:MOST_PICTURES])
        columns = taught.observations | taught.pictures
        points = [
            self._points({name: values[part] for name, values in columns.items()})
            for part in np.split(rows, range(AT_ONCE, len(rows), AT_ONCE))
        ]
        return np.concatenate(points), taught.episodes.repeat(taught.lengths)[rows]

    @torch.no_grad()
    def _points(self, observations: Arrays) -> Array:
        network, shape, parts = self._network, self._network.architecture, []
        seen = {name: torch.tensor(observations[name]) for name in network.spec.observations}
        if shape.inputs:
            flat = {i.name: seen[i.name].float().unsqueeze(-1).flatten(1) for i in shape.inputs}
            parts.append(network.normaliser(flat) * self._reliance)
        if cameras := network.cameras:
            pictures = [shrunk(seen[name], shape.image_size) for name in shape.cameras]
            parts.append(cameras.entry(cameras.encode(cameras.scaled(pictures))))
        return torch.cat(parts, dim=1).numpy()
