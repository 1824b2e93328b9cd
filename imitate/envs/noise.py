"""Errors in what sensors read."""

import numpy as np
from scipy.special import ndtri

from imitate.core.errors import unknown
from imitate.core.spec import Array, Arrays, Spec
from imitate.envs.drawn import Drawn, draw, stream


class Noise:
    """Gaussian, and a function of the episode's seed and the step alone, so that a restored state
    reads as it did, in any world."""

    def __init__(self, deviations: dict[str, Drawn], spec: Spec, size: int) -> None:
        for name in sorted(deviations.keys() - spec.observations.keys()):
            raise unknown("observation", name, spec.observations, "Correct the task file's noise.")
        self._settings, self._features = deviations, spec.observations
        self._ends = np.cumsum([feature.size for feature in spec.observations.values()])
        self.values = {f"noise.{name}": np.zeros(size) for name in deviations}
        self.values["noise_seed"] = np.zeros(size)

    def start(self, world: int, seed: int) -> None:
        self.values["noise_seed"][world] = stream(seed, "noise").integers(2**32)
        for name, setting in self._settings.items():
            path = f"noise.{name}"
            (self.values[path][world],) = draw(stream(seed, path), setting)

    def added(self, worlds: Array, exact: Arrays, steps: Array) -> Arrays:
        """`exact` as the sensors read it, each world after its own count of steps."""
        normals = _normals(self.values["noise_seed"][worlds], steps, self._ends[-1])
        errors = dict(zip(self._features, np.split(normals, self._ends[:-1], axis=1), strict=True))
        read = dict(exact)
        for name in self._settings:
            rows = exact[name] + self.values[f"noise.{name}"][worlds, None] * errors[name]
            for quaternion in self._features[name].quaternions or ():
                turn = rows[:, quaternion.start : quaternion.start + 4]
                turn /= np.linalg.norm(turn, axis=1, keepdims=True)
            read[name] = rows
        return read


def _normals(seeds: Array, steps: Array, count: int) -> Array:
    """(rows, count). A NumPy generator for each row would take longer than a world's step."""
    keys = _mixed(_mixed(seeds.astype(np.uint64)) + steps.astype(np.uint64))
    bits = _mixed(keys[:, None] + np.arange(count, dtype=np.uint64))
    return np.asarray(ndtri(((bits >> 12) + 0.5) / 2**52))


def _mixed(counters: Array) -> Array:
    """The outputs of SplitMix64 (Steele, Lea and Flood, 2014) at these places in its sequence."""
    bits = (counters + 1) * 0x9E3779B97F4A7C15
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return np.asarray(bits ^ bits >> 31)
