"""The statistics that LeRobot normalises with, for an episode and for a whole dataset."""

from collections.abc import Sequence

import numpy as np

from imitate.core.spec import Array, Arrays

PERCENTILES = (1, 10, 50, 90, 99)
_LEVELS = np.arange(256) / 255


def of_numbers(values: Array) -> Arrays:
    rows = values.astype(float).reshape(len(values), *(values.shape[1:] or (1,)))
    found = {"min": rows.min(0), "max": rows.max(0), "mean": rows.mean(0), "std": rows.std(0)}
    quantiles = zip(PERCENTILES, np.percentile(rows, PERCENTILES, axis=0), strict=True)
    return found | {"count": np.array([len(rows)])} | {f"q{p:02d}": q for p, q in quantiles}


def histogram(frames: Array) -> Array:
    """How often each colour has each level, (3, 256), among about 32 × 32 pixels of a frame."""
    pixels = frames[:, :: max(1, frames.shape[1] // 32), :: max(1, frames.shape[2] // 32)]
    return np.array([np.bincount(pixels[..., c].ravel(), minlength=256) for c in range(3)])


def of_pixels(counts: Array, frames: int) -> Arrays:
    """From a `histogram`: one number a colour, from 0 to 1, in the shape (3, 1, 1)."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    mean, below = shares @ _LEVELS, shares.cumsum(axis=1)
    found = {
        "min": _LEVELS[(counts > 0).argmax(axis=1)],
        "max": _LEVELS[::-1][(counts[:, ::-1] > 0).argmax(axis=1)],
        "mean": mean,
        "std": np.sqrt((shares * (_LEVELS - mean[:, None]) ** 2).sum(axis=1)),
        **{f"q{p:02d}": _LEVELS[(below >= p / 100).argmax(axis=1)] for p in PERCENTILES},
    }
    return {k: v.reshape(3, 1, 1) for k, v in found.items()} | {"count": np.array([frames])}


def pooled(parts: Sequence[Arrays]) -> Arrays:
    """Exact but for the quantiles, which are weighted means, as they are in LeRobot."""
    counts = np.concatenate([part["count"] for part in parts])
    stacked = {name: np.stack([part[name] for part in parts]) for name in parts[0]}
    found = {name: np.average(values, 0, counts) for name, values in stacked.items()}
    spread = stacked["std"] ** 2 + (stacked["mean"] - found["mean"]) ** 2
    return found | {
        "min": stacked["min"].min(0),
        "max": stacked["max"].max(0),
        "std": np.sqrt(np.average(spread, 0, counts)),
        "count": counts.sum(keepdims=True),
    }
