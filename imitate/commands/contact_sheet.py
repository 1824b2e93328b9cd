"""One picture of a dataset: a row for each of some episodes, with frames or plots along it."""

from pathlib import Path
from typing import Any

import numpy as np

from imitate.commands.figures import drawing, label, spread, trace
from imitate.core.errors import InputError
from imitate.core.spec import Array
from imitate.data.dataset import Dataset, Entry
from imitate.web.footage import Footage, cameras
from imitate.web.signals import Signal, component_names, signals

ROWS, FRAMES, MOST_CAMERAS, MOST_PLOTS, MOST_LINES = 12, 8, 4, 4, 8
# Inches. Everything is placed by hand, since automatic layout takes most of the time.
MARGIN, FRAME, HEADING, GAP, PLOT = 1.9, 1.6, 0.5, 0.24, 1.25
WIDTH = MARGIN + FRAMES * FRAME + 0.1
COLOURS = {"good": "#15803d", "bad": "#c81e1e"}


def write_sheet(dataset: Dataset, path: Path) -> list[str]:
    """Draw episodes spread evenly over the dataset, and return their ids."""
    names = cameras(dataset.spec)[:MOST_CAMERAS]
    shapes = [dataset.spec.observations[name].shape for name in names]
    heights = [FRAME * min(1, height / width) + GAP for height, width, *_ in shapes]
    row_height = max(sum(heights), PLOT)
    entries = spread(dataset.entries, ROWS // max(1, len(names)))
    with drawing(path, WIDTH, HEADING + row_height * len(entries) + GAP) as figure:
        title = f"{label(dataset.path.resolve().name, 80)}: {len(entries)} of "
        _write(figure, 0.15, 0.12, f"{title}{len(dataset.entries):,} episodes", size=12)
        for row, entry in enumerate(entries):
            top, mark = HEADING + row * row_height, dataset.marks.get(entry.id)
            _write(figure, 0.15, top + GAP, _caption(entry, mark), color=COLOURS.get(mark or ""))
            try:
                episode = dataset.read(entry.id)
                for name, height in zip(names, heights, strict=True):
                    _frames(figure, top, height, name, Footage(episode.observations[name], 160))
                    top += height
                if not names:
                    _plots(figure, top, signals(dataset.spec, episode), with_legend=row == 0)
            except InputError as error:
                _write(figure, MARGIN, top + GAP, label(str(error), 170, 4), color=COLOURS["bad"])
    return [entry.id for entry in entries]


def _caption(entry: Entry, mark: str | None) -> str:
    outcome = {True: "success", False: "failure", None: None}[entry.success]
    facts = [label(entry.id, 22, 2), f"{entry.steps:,} steps", outcome]
    facts += ["partial" if entry.partial else None, mark and f"marked {mark}"]
    return "\n".join(filter(None, facts))


def _frames(figure: Any, top: float, height: float, name: str, footage: Footage) -> None:
    steps = spread(range(footage.rows), FRAMES)
    pictures: list[Array] = footage.pictures(np.array(steps)) if steps else []
    for column, (step, picture) in enumerate(zip(steps, pictures, strict=True)):
        left = MARGIN + column * FRAME
        _write(figure, left, top + 0.08, f"step {step:,}" if column else label(name, 24))
        axes = _axes(figure, left, top + GAP, FRAME - 0.04, height - GAP)
        axes.set_axis_off()
        axes.imshow(picture)


def _plots(figure: Any, top: float, found: list[Signal], *, with_legend: bool) -> None:
    shown = found[:MOST_PLOTS]
    for column, signal in enumerate(shown):
        width = FRAMES * FRAME / len(shown)
        axes = _axes(figure, MARGIN + 0.4 + column * width, top + GAP, width - 1.4, PLOT - 0.5)
        lines = axes.plot(*trace(signal.components(0, MOST_LINES).T))
        part = f" (first {MOST_LINES} of {signal.size:,})" if signal.size > MOST_LINES else ""
        axes.set_title(label(signal.name, 28) + part, loc="left", y=0.97)
        axes.locator_params(nbins=3)
        if with_legend and signal.feature and signal.size > 1:
            names = [label(name, 12) for name in component_names(signal.feature)[:MOST_LINES]]
            axes.legend(lines, names, loc=(1.02, -0.2), fontsize=6, labelspacing=0.1)


def _axes(figure: Any, left: float, top: float, width: float, height: float) -> Any:
    across, down = figure.get_size_inches()
    return figure.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down)
    )


def _write(figure: Any, left: float, top: float, text: str, **style: Any) -> None:
    across, down = figure.get_size_inches()
    figure.text(left / across, 1 - top / down, text, va="top", **style)
