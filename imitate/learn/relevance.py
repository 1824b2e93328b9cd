"""Keeps a cloned policy from leaning on inputs that only happen to predict the demonstrator.

A network fits demonstrations best by copying its last action, which velocities give away, and by
recognising each episode from where things stand. Neither works once it is the one acting
(de Haan et al., 2019, "Causal Confusion in Imitation Learning").
"""

import numpy as np
import torch
from torch import Tensor

from imitate.core.spec import Array

MOST_ROWS = 20_000
KNEE = 0.3
"""The norm of a feature's weights beyond which the pull on them fades."""
ROUGH, SPIKY = 10, 3


def find_echoes(features: Array, actions: Array, previous: Array) -> Array:
    """Which features are rates of change that say little but what the last action was.

    `previous` is the row before each row, or that row itself at the start of an episode.
    """
    now, before = _consecutive(previous)
    if len(now) < 10 * (features.shape[1] + actions.shape[1]):
        return np.zeros(features.shape[1], bool)  # Anything would fit so few rows.
    seen = features[now]
    is_rate = _unexplained(seen, seen - features[before]) < 0.05
    given_last = _unexplained(seen, actions[before])
    # A feature that the demonstrator reacts to goes better with the action that follows it.
    return is_rate & (given_last < 0.15) & (given_last < 0.5 * _unexplained(seen, actions[now]))


def feature_costs(features: Array, actions: Array, previous: Array) -> Array:
    """How hard to pull on each standardised feature.

    Most on those that jump about more than the action does, or lie still but for rare spikes:
    they tell one recorded moment from another, and little else.
    """
    excess = _roughness(features, previous) - np.median(_roughness(actions, previous))
    kurtosis = (features**4).mean(axis=0) / (features.var(axis=0) ** 2 + 1e-9)
    return 1 + ROUGH * excess.clip(0, 1) ** 2 + np.interp(kurtosis, (10, 30), (0, SPIKY))


def _roughness(columns: Array, previous: Array) -> Array:
    """Each column's mean squared change in one step, over its variance: 2 for white noise."""
    now, before = _consecutive(previous)
    change = ((columns[now] - columns[before]) ** 2).sum(axis=0) / max(len(now), 1)
    return change / (columns.var(axis=0) + 1e-30)


@torch.no_grad()
def shrink(weights: Tensor, pull: Tensor) -> None:
    """A proximal step on Σ_j pull_j · log(KNEE + ‖weights[:, j]‖).

    Like AdamW's decay it is apart from the gradient, so it suits a loss of any scale. A feature
    whose weights reach zero comes back as soon as its gradient is steady enough.
    """
    norms = weights.square().sum(dim=0).sqrt_()
    weights.mul_((1 - pull / (norms * (norms + KNEE) + 1e-12)).clamp_(min=0))


def _consecutive(previous: Array) -> tuple[Array, Array]:
    now = np.flatnonzero(previous != np.arange(len(previous)))
    now = np.random.default_rng(0).permutation(now)[:MOST_ROWS]
    return now, previous[now]


def _unexplained(targets: Array, predictors: Array) -> Array:
    """1 − R² of each target column's least-squares fit; 1 for a constant column."""
    targets, predictors = ((x - x.mean(axis=0)).astype(float) for x in (targets, predictors))
    residuals = targets - predictors @ np.linalg.lstsq(predictors, targets)[0]
    return (residuals.var(axis=0) + 1e-12) / (targets.var(axis=0) + 1e-12)
