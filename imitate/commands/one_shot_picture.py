"""The picture that explains a run of `one-shot`: a row for each stage."""

from collections import Counter
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator

from imitate.coarse_to_fine.acting import Routine
from imitate.coarse_to_fine.learning import Material
from imitate.coarse_to_fine.scripts import FINISHED
from imitate.coarse_to_fine.stages import Stage
from imitate.commands.figures import drawing, label
from imitate.commands.one_shot_trials import Approach, run_trials
from imitate.core import seeds
from imitate.core.spec import Array
from imitate.envs.overtime import with_time_for
from imitate.envs.task import Task

WORLDS = 64
WIDTH, ROW, HEADING = 13, 3, 0.3
"""Inches."""
BLUE, ORANGE = "#1f6fb4", "#d95f02"
RISES = np.array([0, 1, 2.5, 5, 8, 12, 17, 23, 30, 40, 60, 100])
"""Centimetres, between which errors are pooled."""


def explain(
    path: Path, task: Task, material: Material, routine: Routine, count: int, seed: int
) -> tuple[int, dict[str, int]]:
    """Try the policy and draw it. Returns its successes, and how often it refused for what."""
    starts = list(islice(seeds.starts(seeds.Purpose.TUNING, seed), count))
    with closing(task.make(min(count, WORLDS))) as env:
        trials = run_trials(with_time_for(routine.actor(), env), material, routine, starts)
    stages, successes = material.stages(), sum(trial.success for trial in trials)
    with drawing(path, WIDTH, HEADING + ROW * len(stages)) as figure:
        figure.set_layout_engine("constrained")
        figure.suptitle(f"{label(task.name, 60)}: {successes:,} of {count:,} trials succeed")
        for index, row in enumerate(figure.subplots(len(stages), 4, squeeze=False)):
            own = [trial for trial in trials if index in trial.approaches]
            approaches = [trial.approaches[index] for trial in own]
            _draw_gathering(row[0], material, stages[index], index + 1)
            _draw_errors(row[1], approaches, 0, 1000, "position error (mm)")
            _draw_errors(row[2], approaches, 1, 180 / np.pi, "yaw error (°)")
            _draw_table(row[3], approaches, np.array([trial.success for trial in own], bool))
    reasons = (trial.stop_reason for trial in trials)
    return successes, dict(Counter(r for r in reasons if r and r != FINISHED).most_common())


def _draw_gathering(axes: Any, material: Material, stage: Stage, number: int) -> None:
    shown = material.arm.path(material.demonstration)
    origin = stage.bottleneck(shown)[:3, 3]

    def side(poses: Array) -> Array:
        return 100 * (poses[:, :3, 3] - origin).T[1:]

    axes.plot(*side(material.poses(stage)), ".", color=BLUE, markersize=2, label="views")
    axes.plot(*side(stage.replayed(shown).poses), color=ORANGE, linewidth=1.5, label="replay")
    axes.plot(0, 0, "k*", markersize=9, label="bottleneck")
    axes.set(title=f"stage {number}, from the side", xlabel="y (cm)", ylabel="z (cm)")
    axes.set_aspect("equal", "datalim")
    axes.legend(loc="lower right")


def _draw_errors(
    axes: Any, approaches: list[Approach], column: int, unit: float, name: str
) -> None:
    axes.set(title=name, xlabel="height above the bottleneck (cm)")
    rises = 100 * np.concatenate([[], *(approach.rises for approach in approaches)])
    errors = unit * np.concatenate([[], *(approach.errors[:, column] for approach in approaches)])
    if not errors.any():
        return
    bands = np.digitize(rises, RISES[1:])
    heights = [np.median(rises[bands == band]) for band in np.unique(bands)]
    pooled = [np.percentile(errors[bands == band], (10, 50, 90)) for band in np.unique(bands)]
    low, median, high = np.transpose(pooled)
    axes.fill_between(heights, low, high, color=BLUE, alpha=0.2, linewidth=0, label="10 to 90%")
    axes.plot(heights, median, "o-", color=BLUE, markersize=3, label="median estimate")
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    axes.invert_xaxis()
    axes.legend(loc="lower left")


def _draw_table(axes: Any, approaches: list[Approach], successes: Array) -> None:
    places = 100 * np.reshape([approach.place for approach in approaches], (-1, 2))
    axes.plot(*places[successes].T, "o", color=BLUE, markersize=3, label="success")
    axes.plot(*places[~successes].T, "x", color=ORANGE, markeredgewidth=2, label="failure")
    axes.set(title="where the object stood", xlabel="x (cm)", ylabel="y (cm)", aspect="equal")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
