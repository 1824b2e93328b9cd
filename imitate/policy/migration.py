"""The tensors of a network in an earlier version of the policy file, as this one names them."""

import numpy as np

from imitate.core.spec import Arrays
from imitate.policy.architecture import Architecture


def from_version_1(old: Arrays, architecture: Architecture) -> Arrays:
    """There the first layer was part of the trunk, and read each step of the history as it was."""
    new = {name: values for name, values in old.items() if not name.startswith("trunk.")}
    for name in old.keys() - new.keys():
        _, layer, kind = name.split(".")
        new[f"entry.{kind}" if layer == "1" else f"trunk.{int(layer) - 2}.{kind}"] = old[name]

    # Σ W_k x_k = Σ 2 W_k (x_k − x) / 2 + (Σ W_k) x. A halved change never reaches the cut-off.
    by_step = new["entry.weight"].reshape(architecture.width, architecture.history, -1)
    steps = [2 * by_step[:, :-1], by_step.sum(axis=1, keepdims=True)]
    new["entry.weight"] = np.concatenate(steps, axis=1).reshape(architecture.width, -1)
    new["normaliser.change_gain"] = np.full_like(by_step[0, :-1], 0.5)

    new["codec.centre"] = np.zeros_like(old["codec.mean"])
    for name in ("codec.mean", "codec.deviation"):
        new[name] = np.tile(old[name], (architecture.chunk, 1))
    return new
