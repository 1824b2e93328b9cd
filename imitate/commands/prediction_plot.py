"""Predicted against recorded actions: a row for each component, a column for each episode."""

from pathlib import Path

import numpy as np

from imitate.commands.figures import drawing, label, spread, trace
from imitate.commands.predictions import Comparison

MOST_EPISODES, MOST_COMPONENTS = 4, 32
# Inches.
WIDTH, ROW, HEADING, FOOT = 13, 1.1, 0.9, 0.5


def write_plot(
    path: Path, comparisons: list[Comparison], policies: list[str], components: list[str]
) -> None:
    shown, rows = spread(comparisons, MOST_EPISODES), components[:MOST_COMPONENTS]
    height = HEADING + ROW * len(rows) + FOOT
    with drawing(path, WIDTH, height) as figure:
        edges = {"left": 0.08, "right": 0.99, "top": 1 - HEADING / height, "bottom": FOOT / height}
        grid = figure.subplots(
            len(rows), len(shown), sharey="row", squeeze=False, gridspec_kw=edges | {"wspace": 0.05}
        )
        for (row, column), axes in np.ndenumerate(grid):
            own = shown[column]
            lines = axes.plot(*trace(own.recorded[:, row]), color="0.25", linewidth=2, alpha=0.6)
            for predicted in own.predicted:
                lines += axes.plot(*trace(predicted[:, row]))
            axes.locator_params(nbins=4)
            axes.ticklabel_format(useOffset=False)
            if row == 0:
                axes.set_title(label(own.id, 40), y=1)
            if column == 0:
                axes.set_ylabel(label(rows[row], 16, 2))
            if row == len(rows) - 1:
                axes.set_xlabel("step")
            else:
                axes.set_xticks([])
        title = f"{len(shown)} of {len(comparisons):,} held-out episodes"
        if len(rows) < len(components):
            title += f"; the first {len(rows)} of {len(components):,} components"
        names = ["recorded", *(label(name, 40) for name in policies)]
        figure.legend(lines, names, title=title, loc="upper center", ncols=5)
