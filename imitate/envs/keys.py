"""An Env's observations under the names and in the layout that some dataset has them."""

from collections.abc import Mapping, Sequence

import numpy as np

from imitate.core.columns import joined, parse_columns
from imitate.core.env import Env, Snapshot
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays, Feature
from imitate.envs.observing import Observing
from imitate.envs.replay import rebuilt_start


class Rekeyed(Observing):
    """Observes only `keys`, each made of parts laid end to end: "observation[0:3],goal"."""

    def __init__(self, env: Env, keys: Mapping[str, str]) -> None:
        self._sources = sources = env.spec.observations
        self._parts = {
            key: [parse_columns(item.strip(), sources, "observation") for item in text.split(",")]
            for key, text in keys.items()
        }
        super().__init__(env, {key: _joined(parts, sources) for key, parts in self._parts.items()})

    def observe(self, worlds: Array, snapshot: Snapshot) -> Arrays:
        def gathered(parts: Sequence[tuple[str, range]]) -> Array:
            seen = snapshot.observations
            return np.hstack(
                [seen[n].reshape(len(worlds), -1)[:, c.start : c.stop] for n, c in parts]
            )

        return {
            key: gathered(self._parts[key]).reshape(-1, *feature.shape)
            for key, feature in self.spec.observations.items()
        }

    def rebuild(self, state: Arrays, observation: Arrays) -> Arrays | None:
        """The Env knows its observations by their own names, and only if they are whole."""
        own = {name: np.full(feature.size, np.nan) for name, feature in self._sources.items()}
        for key in self._parts.keys() & observation.keys():
            values = iter(observation[key].flat)
            for name, columns in self._parts[key]:
                own[name][columns] = np.fromiter(values, float, len(columns))
        whole = {name: values for name, values in own.items() if np.isfinite(values).all()}
        return rebuilt_start(self.env, state, whole)


def _joined(parts: Sequence[tuple[str, range]], sources: Mapping[str, Feature]) -> Feature:
    name, columns = parts[0]
    if len(parts) == 1 and len(columns) == sources[name].size:
        return sources[name]
    if images := [name for name, _ in parts if sources[name].kind == "image"]:
        raise InputError(f"the image '{images[0]}' cannot be cut or joined. Give it its own key.")
    return joined([(sources[name], columns) for name, columns in parts])
