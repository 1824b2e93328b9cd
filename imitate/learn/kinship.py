"""Which input features of two networks are the same thing."""

import re
from collections.abc import Iterator

import torch
from torch import Tensor

from imitate.core.spec import Feature
from imitate.policy.network import Network


def same_features(new: Network, old: Network) -> tuple[Tensor, Tensor]:
    """The places of those that both have, in the output of each one's normaliser."""
    renamed = {
        f"{name}[{ours}]": f"{name}[{theirs}]"
        for name, feature in new.spec.observations.items()
        if name in old.spec.observations and feature.kind != "image"
        for ours, theirs in _same_columns(feature, old.spec.observations[name])
    }
    column = re.compile(rf"({'|'.join(map(re.escape, new.spec.observations))})\[\d+\]")
    places = {name: place for place, name in enumerate(_feature_names(old))}
    theirs = (column.sub(lambda own: renamed.get(own[0], ""), name) for name in _feature_names(new))
    pairs = [(ours, places[name]) for ours, name in enumerate(theirs) if name in places]
    found = torch.tensor(pairs, dtype=torch.int64).view(-1, 2)
    return found[:, 0], found[:, 1]


def _same_columns(new: Feature, old: Feature) -> Iterator[tuple[int, int]]:
    """By their names if both sides have names, and otherwise by place if there are as many."""
    if new.names and old.names and new.names != old.names:
        places = {name: place for place, name in enumerate(old.names)}
        pairs = [(ours, places[name]) for ours, name in enumerate(new.names) if name in places]
    else:
        pairs = [(place, place) for place in range(new.size) if new.size == old.size]
    for ours, theirs in pairs:
        if not (new.units and old.units) or new.units[ours] == old.units[theirs]:
            yield ours, theirs


def _feature_names(network: Network) -> list[str]:
    """Those that the normaliser gives, and then one for each of its one-hot features."""
    names = list(network.normaliser.names)
    for chosen in network.architecture.inputs:
        if (feature := network.spec.observations[chosen.name]).kind == "discrete":
            lows, highs = (bound.ravel()[chosen.columns].astype(int) for bound in feature.bounds())
            for name, low, high in zip(chosen.component_names(), lows, highs, strict=True):
                names += [f"{name} = {value}" for value in range(low, high + 1)]
    return names
