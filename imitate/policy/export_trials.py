"""Observations like those that a network was trained on, made up from its own statistics."""

import numpy as np

from imitate.core.spec import Array, Arrays
from imitate.policy.network import Network


def draw_episodes(network: Network, worlds: int, random: np.random.Generator) -> list[Arrays]:
    """Each step's observations, for long enough to fill the history and to join chunks."""
    shape = network.architecture
    steps, series = shape.history + 2 * shape.execute, {}
    for name, feature in network.spec.observations.items():
        size = (steps, worlds, *feature.shape)
        if name in shape.cameras:
            values = _pictures(network, name, size, random)
        elif feature.kind == "discrete":
            low, high = np.nan_to_num(feature.bounds(), posinf=1, neginf=0).astype(int)
            values = random.integers(low, high, size, endpoint=True)
        else:
            values = _wandering(network, name, random.normal(size=(steps, worlds, feature.size)))
        series[name] = values.reshape(size).astype(feature.dtype)
    return [{name: values[step] for name, values in series.items()} for step in range(steps)]


def _pictures(
    network: Network, name: str, size: tuple[int, ...], random: np.random.Generator
) -> Array:
    """Noise of a different brightness in each world, which rolls along from step to step."""
    assert network.cameras
    white = network.cameras.white[network.cameras.names.index(name)].item()
    first = random.random(size[1:], np.float32).T * white * random.uniform(0.2, 1, size[1])
    first = first.T.astype(network.spec.observations[name].dtype)
    return np.array([np.roll(first, 3 * step, axis=2) for step in range(size[0])])


def _wandering(network: Network, name: str, noise: Array) -> Array:
    """Columns with the mean, the deviation and the change from step to step that training saw."""
    normaliser, size = network.normaliser, noise.shape[-1]
    # What has no statistics of its own is part of a rotation, or is not read.
    mean, deviation, change = np.zeros(size), np.full(size, 0.5), np.full(size, np.sqrt(2))
    deviation[[angle.start for angle in network.architecture.angles if angle.name == name]] = np.pi
    places = {feature: place for place, feature in enumerate(normaliser.names)}
    for column in range(size):
        if (place := places.get(f"{name}[{column}]")) is not None:
            mean[column] = normaliser.mean[place].item()
            deviation[column] = _inverse(normaliser.gain[place].item())
            if network.architecture.history > 1:
                change[column] = _inverse(normaliser.change_gain[-1, place].item())

    correlation = (1 - change**2 / 2).clip(0, 1)
    for step in range(1, len(noise)):
        noise[step] = correlation * noise[step - 1] + np.sqrt(1 - correlation**2) * noise[step]
    return mean + deviation * noise


def _inverse(gain: float) -> float:
    return gain and 1 / gain
