"""The curve of a fine-tuning, as a picture."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import ticker

from imitate.commands.figures import drawing, label
from imitate.commands.finetune import Finetuning
from imitate.core.evaluation import wilson_interval
from imitate.finetuning.judging.point import Point


def draw_curve(path: Path, result: Finetuning, title: str) -> None:
    curve = result.curve
    with drawing(path, 9, 3.4) as figure:
        by_steps, by_time = figure.subplots(1, 2, sharey=True)
        figure.subplots_adjust(left=0.075, right=0.98, bottom=0.14, top=0.82, wspace=0.08)
        _draw(by_steps, [point.env_steps for point in curve], result, "steps of learning")
        _draw(by_time, [point.seconds for point in curve], result, "seconds")
        by_steps.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        by_steps.set_ylabel(result.measure)
        if result.measure == "success":
            by_steps.set_ylim(-0.03, 1.03)
            by_steps.yaxis.set_major_formatter(ticker.PercentFormatter(1))
        figure.suptitle(label(title, 110), x=0.075, ha="left")
        handles, names = by_steps.get_legend_handles_labels()
        figure.legend(handles, names, loc="upper left", bbox_to_anchor=(0.068, 0.93), ncols=4)


def _draw(axes: Any, places: list[Any], result: Finetuning, unit: str) -> None:
    curve, form = result.curve, ".1%" if result.measure == "success" else ".3g"
    axes.plot(places, [point.value for point in curve], ".-", label="on tuning seeds")
    if result.measure == "success":
        low, high = np.transpose(list(map(_interval, curve)))
        axes.fill_between(places, low, high, alpha=0.15, linewidth=0, label="95% interval")
    for name, value, colour in ("before", result.before, "grey"), ("after", result.after, "C2"):
        if value is not None:
            text = f"{name}: {value:{form}} on {result.episodes:,} fresh seeds"
            axes.axhline(value, color=colour, linestyle="--", label=text)
    axes.set_xlabel(unit)
    axes.set_xlim(left=0)


def _interval(point: Point) -> tuple[float, float]:
    return wilson_interval(round((point.success or 0) * point.episodes), point.episodes)
