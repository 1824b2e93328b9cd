"""The values that `imitate eval --sweep` gives a parameter, and the plot of what came of them."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from imitate.commands.figures import drawing, label
from imitate.core.errors import InputError, require_between

if TYPE_CHECKING:
    from imitate.commands.evaluate import Point

MOST_VALUES = 100


@dataclass(frozen=True)
class Sweep:
    parameter: str
    values: list[float]


def parse_sweep(text: str) -> Sweep:
    """From NAME=V1,V2,… or NAME=LOW:HIGH:COUNT."""
    name, _, given = (part.strip() for part in text.partition("="))
    ends: tuple[float, ...]
    try:
        if ":" in given:
            low, high, count = given.split(":")
            ends, number = (float(low), float(high)), int(count)
        else:
            ends, number = tuple(map(float, given.split(","))), None
        if not name or not all(map(math.isfinite, ends)):
            raise ValueError
    except ValueError:
        raise InputError(
            f"--sweep is '{text}'. Give a parameter and finite numbers, as in delay=0,0.05,0.1, or "
            "the lowest, the highest and how many, as in delay=0:0.1:3."
        ) from None
    count_given = len(ends) if number is None else number
    require_between("the count of --sweep's values", count_given, 1, MOST_VALUES)
    values = ends if number is None else np.linspace(ends[0], ends[1], number)
    return Sweep(name, list(dict.fromkeys(float(f"{value:.12g}") for value in values)))


def write_plot(path: Path, parameter: str, points: "list[Point]", task: str) -> None:
    """Success, with its interval as a band. A task that judges none shows the mean return."""
    points = sorted(points, key=lambda point: point.value)
    values, first = [point.value for point in points], points[0].results[0]
    with drawing(path, 6.4, 4) as figure:
        figure.set_layout_engine("constrained")
        axes, lines = figure.subplots(), []
        for results in zip(*(point.results for point in points), strict=True):
            if first.success_rate is None:
                lines += axes.plot(values, [own.mean_return for own in results], "o-")
                continue
            shares = [(own.success_rate, *(own.interval or ())) for own in results]
            rates, low, high = 100 * np.array(shares, float).T
            lines += axes.plot(values, rates, "o-", markersize=4, linewidth=1.5)
            axes.fill_between(values, low, high, color=lines[-1].get_color(), alpha=0.15, lw=0)
            axes.set_ylim(-2, 102)
        measure = "mean return" if first.success_rate is None else "success, % (95% interval)"
        title = f"{label(task, 50)}: the same {first.episodes:,} starts at each value"
        axes.set(xlabel=label(parameter, 60), ylabel=measure, title=title)
        axes.grid(alpha=0.25)
        names = [label(own.policy, 30) for own in points[0].results]
        figure.legend(lines, names, loc="outside lower center", ncols=3)
