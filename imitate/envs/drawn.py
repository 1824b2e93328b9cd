"""Settings that are a number, or a range from which every episode draws a value of its own."""

import numpy as np

from imitate.core.errors import InputError, require_between

Drawn = float | tuple[float, float]


def draw(random: np.random.Generator, *settings: Drawn) -> list[float]:
    """A value for each. A fixed one uses up a draw too, so fixing it leaves the others alone."""
    return [random.uniform(*ends(setting)) for setting in settings]


def stream(entropy: int, name: str) -> np.random.Generator:
    """Each name has draws of its own, so that varying one thing more changes no other."""
    return np.random.default_rng([entropy, *name.encode()])


def ends(setting: Drawn) -> tuple[float, float]:
    return setting if isinstance(setting, tuple) else (setting, setting)


def require_within(least: float, most: float, /, **settings: Drawn | None) -> None:
    for name, setting in settings.items():
        if setting is not None:
            low, high = ends(setting)
            require_between(name, low, least, most)
            require_between(name, high, least, most)
            if low > high:
                raise InputError(f"{name} is [{low}, {high}], but must be [lowest, highest].")
