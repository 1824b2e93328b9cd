"""What the PNG figures share: names kept as text, and safe saving."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from imitate.core.errors import InputError
from imitate.core.files import require_writable, written_aside
from imitate.core.spec import Array

Item = TypeVar("Item")

DPI = 100
MOST_POINTS = 2000
STYLE: Any = {
    "text.parse_math": False,
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1,
    "legend.frameon": False,
}


def require_png(path: Path, *, overwrite: bool) -> None:
    if path.suffix.lower() != ".png":
        raise InputError(f"{path} would be a PNG picture. Give a name that ends in .png.")
    require_writable(path, overwrite=overwrite)


@contextmanager
def drawing(path: Path, width: float, height: float) -> Iterator[Any]:
    """A matplotlib Figure of that many inches, which becomes `path` when the block ends."""
    from matplotlib import style
    from matplotlib.figure import Figure

    # The user's own matplotlibrc could send names through TeX.
    with style.context(STYLE, after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure((width, height), DPI)
        yield figure
        with written_aside(path) as aside:
            figure.savefig(aside, format="png", pil_kwargs={"compress_level": 3})


def label(text: str, width: int, lines: int = 1) -> str:
    """Text cut to fit. Names differ most at their ends, so it is the middle that goes."""
    text, most = "".join(c if c.isprintable() else "?" for c in text), width * lines
    if len(text) > most:
        text = f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"
    return textwrap.fill(text, width)


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most that many, evenly spaced from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[place] for place in places]


def trace(values: Array) -> tuple[Array, Array]:
    """The steps and values to plot: of a long series, the extremes of each stretch."""
    if len(values) <= MOST_POINTS:
        return np.arange(len(values)), values
    starts = np.linspace(0, len(values), MOST_POINTS // 2, endpoint=False, dtype=int)
    extremes = np.stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)], 1)
    return starts.repeat(2), extremes.reshape(-1, *values.shape[1:])
