"""`imitate eval`"""

import time
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from imitate.core import seeds
from imitate.core.env import Start
from imitate.core.errors import InputError, require_between
from imitate.core.evaluation import Tally, paired_p_value, standard_error, tally, wilson_interval
from imitate.core.files import require_writable
from imitate.core.progress import episode_progress, log
from imitate.core.rollout import rollout

if TYPE_CHECKING:
    from imitate.commands.player import Player
    from imitate.envs.task import Task

MOST_OBSERVED = 2**26
"""Numbers in one step of all worlds. Policies that read large images get fewer worlds."""


@dataclass(frozen=True)
class Performance:
    """How one policy did. None stands for what the task does not measure."""

    policy: str
    episodes: int
    success_rate: float | None
    interval: tuple[float, float] | None
    """Wilson's 95% interval for the success rate."""
    mean_return: float | None
    steps: int
    seconds: float
    """Spent running the episodes."""
    p_value: float | None
    """For each policy after the first: the chance of so large a difference from the first one's
    successes, were they equally good."""
    score: float | None = field(default=None, kw_only=True)
    """The mean, in a task that gives partial credit."""
    score_error: float | None = field(default=None, kw_only=True)
    """The standard error of that mean."""
    stop_reasons: dict[str, int] = field(default_factory=dict, kw_only=True)
    """How often it ended an episode itself, for each reason."""


@dataclass(frozen=True)
class Evaluation(Performance):
    """The first policy's performance, and in `results` that of each."""

    task: str | None
    results: list[Performance]
    video: str | None


@dataclass(frozen=True)
class Point:
    value: float
    results: list[Performance]
    """For each policy."""


@dataclass(frozen=True)
class SweptEvaluation(Evaluation):
    """The evaluation at the first value of a parameter, and in `sweep` that at each."""

    parameter: str
    sweep: list[Point]
    plot: str | None


@dataclass(frozen=True)
class Errors:
    name: str
    by_component: list[float]


@dataclass(frozen=True)
class DatasetEvaluation(Evaluation):
    """How near policies come to recorded actions. Nothing is run, so success is not judged."""

    dataset: str
    is_training_set: bool
    """Whether a policy learned from other episodes of this dataset."""
    held_out: list[str]
    """The ids of the episodes that were used."""
    measure: str
    components: list[str]
    errors: list[Errors]
    """For each policy."""
    baselines: list[Errors]
    plot: str | None


def evaluate(
    *policies: str | Path,
    task: str | None = None,
    dataset: str | Path | None = None,
    sweep: str | None = None,
    plot: str | Path | None = None,
    episodes: int = 100,
    seed: int = 0,
    video: str | Path | None = None,
    sample: bool = False,
    worlds: int = 256,
    overwrite: bool = False,
    **reading: Any,
) -> Evaluation:
    """Measure how often policies succeed, all on the same starts.

    Args:
        policies: Policy files, or expert.
        task: A name from `imitate tasks`, gym:ID, or a task file. By default, the task that the
            policy's dataset named. A policy of several tasks is told this one.
        dataset: Instead of running a task, compare the policies' actions with those recorded here,
            in episodes that none of them learned from.
        sweep: Repeat for each value of one of the task's parameters, as in mass.cube=0.1,0.2,0.5,
            or for evenly spaced ones, as in delay=0:0.2:5.
        plot: A .png file to draw in: with --sweep, success against the parameter; with --dataset,
            predicted against recorded actions.
        episodes: How many to run for each policy, or the most to take from the dataset.
        seed: Decides the starts, none of which `imitate record` ever uses.
        video: Save the first three episodes of each policy as this .webm or .mp4 file.
        sample: Draw actions from the policy's distribution instead of taking the likeliest.
        worlds: How many episodes run at once. It changes the speed, never the result.
        overwrite: Replace the video or plot if it exists.
    """
    if not policies:
        raise InputError("there is nothing to evaluate. Give a policy file, or expert.")
    require_between("episodes", episodes, 1, 1_000_000)
    require_between("worlds", worlds, 1, 16_384)
    require_between("seed", seed, 0, seeds.LARGEST)
    if sweep is not None and (dataset or video):
        raise InputError("--sweep goes with neither --dataset nor --video. Leave one out.")
    if dataset:
        if video:
            raise InputError("--dataset runs no task. Leave out --video, or --dataset.")
        names, acting = list(map(str, policies)), {"seed": seed, "sample": sample, "worlds": worlds}
        return _on_dataset(names, Path(dataset), task, episodes, plot, overwrite, reading, acting)
    if plot and sweep is None:
        raise InputError("--plot has nothing to draw. Add --dataset or --sweep, or leave it out.")
    if unused := [name for name, value in reading.items() if value]:
        option = unused[0].replace("_", "-")
        raise InputError(f"--{option} is for recorded episodes. Add --dataset, or leave it out.")

    from imitate.commands.film import film, require_filmable
    from imitate.commands.player import common_task, find_player
    from imitate.envs.catalogue import find_task

    starts = list(islice(seeds.starts(seeds.Purpose.EVALUATION, seed), episodes))
    players = [find_player(policy) for policy in policies]
    found = find_task(task) if task else common_task(players)
    room = MOST_OBSERVED // max(1, *(player.observed for player in players))
    contest = _Contest(players, starts, max(1, min(worlds, episodes, room)), sample)
    if sweep is not None:
        return _swept(contest, found, sweep, Path(plot) if plot else None, overwrite)
    if video:
        with closing(found.make(1)) as env:
            require_filmable(Path(video), env)
        require_writable(Path(video), overwrite=overwrite)
    results = contest.run(found, "evaluating")
    if video:
        film(Path(video), found, players, starts, sample=sample)
    saved = str(video) if video else None
    return Evaluation(**vars(results[0]), task=found.name, results=results, video=saved)


@dataclass(frozen=True)
class _Contest:
    players: "list[Player]"
    starts: list[Start]
    worlds: int
    sample: bool

    def run(self, task: "Task", title: str) -> list[Performance]:
        from imitate.envs.overtime import with_time_for

        results, tallies, count = [], [], len(self.starts)
        with closing(task.make(self.worlds)) as env:
            actors = [player.actor(task, env, sample=self.sample) for player in self.players]
            for player, actor in zip(self.players, actors, strict=True):
                began = time.perf_counter()
                timed = with_time_for(actor, env)
                if timed is not env:
                    log.info(f"{player.name} keeps its demonstration's pace, and is given the time")
                steps = episode_progress(rollout(timed, actor, self.starts), title, count)
                tallies.append(tally(steps, count))
                results.append(_performance(player.name, tallies, time.perf_counter() - began))
        return results


def _swept(
    contest: _Contest, task: "Task", text: str, plot: Path | None, overwrite: bool
) -> SweptEvaluation:
    from imitate.commands.figures import require_png
    from imitate.commands.sweep import parse_sweep, write_plot

    sweep = parse_sweep(text)
    name = sweep.parameter
    tasks = {value: task.changed({name: value}) for value in sweep.values}
    for value, changed in tasks.items():  # A bad value is refused before any is run.
        try:
            changed.make(1).close()
        except InputError as error:
            raise InputError(f"cannot sweep {name} to {value:g}. {error}") from None
    if plot:
        require_png(plot, overwrite=overwrite)
    points = [Point(at, contest.run(each, f"{name} = {at:g}")) for at, each in tasks.items()]
    if plot:
        write_plot(plot, name, points, task.name)
    first = points[0].results
    return SweptEvaluation(
        **vars(first[0]),
        task=task.name,
        results=first,
        video=None,
        parameter=name,
        sweep=points,
        plot=str(plot) if plot else None,
    )


def _on_dataset(
    names: list[str],
    path: Path,
    task: str | None,
    episodes: int,
    plot: str | Path | None,
    overwrite: bool,
    reading: dict[str, Any],
    acting: dict[str, Any],
) -> DatasetEvaluation:
    from imitate.commands import offline_evaluation as offline
    from imitate.commands.figures import require_png, spread
    from imitate.commands.prediction_plot import write_plot
    from imitate.web.signals import component_names

    if "expert" in names:
        raise InputError("the expert needs its simulator. Leave it out, or leave out --dataset.")
    if plot:
        require_png(Path(plot), overwrite=overwrite)
    trial = offline.prepare(names, path, reading, task)
    comparisons, seconds = offline.run(trial, spread(trial.ids, episodes), **acting)
    action, steps = trial.dataset.spec.action, sum(len(own.recorded) for own in comparisons)
    *errors, repeating, constant = offline.mean_errors(comparisons, action)
    if plot:
        write_plot(Path(plot), comparisons, names, component_names(action))
    results = [
        Performance(name, len(comparisons), None, None, None, steps, took, None)
        for name, took in zip(names, seconds, strict=True)
    ]
    return DatasetEvaluation(
        **vars(results[0]),
        task=trial.dataset.task,
        results=results,
        video=None,
        dataset=str(path),
        is_training_set=trial.is_training_set,
        held_out=[own.id for own in comparisons],
        measure="share wrong" if action.kind == "discrete" else "mean absolute error",
        components=component_names(action),
        errors=list(map(Errors, names, errors)),
        baselines=[Errors("last action", repeating), Errors("constant", constant)],
        plot=str(plot) if plot else None,
    )


def _performance(name: str, tallies: list[Tally], seconds: float) -> Performance:
    """That of the latest tally, compared with the first."""
    first, own = tallies[0], tallies[-1]
    episodes, rate, interval, p_value = len(own.steps), None, None, None
    if own.successes is not None:
        rate = float(own.successes.mean())
        interval = wilson_interval(int(own.successes.sum()), episodes)
        if own is not first and first.successes is not None:
            p_value = paired_p_value(first.successes, own.successes)
    mean_return = None if own.returns is None else float(own.returns.mean())
    steps = int(own.steps.sum())
    found = Performance(name, episodes, rate, interval, mean_return, steps, seconds, p_value)
    found = replace(found, stop_reasons=dict(own.stop_reasons.most_common()))
    if own.scores is None:
        return found
    return replace(found, score=float(own.scores.mean()), score_error=standard_error(own.scores))
