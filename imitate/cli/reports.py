"""Each command's result, as text for a person."""

import functools
from collections.abc import Iterable, Sequence

from imitate.commands.data_info import DatasetInfo
from imitate.commands.evaluate import Evaluation, Performance
from imitate.commands.quickstart import Quickstart
from imitate.commands.record import Recording
from imitate.commands.tasks import TaskList
from imitate.commands.train import Training

MOST_PROBLEMS = 20


@functools.singledispatch
def report(result: object) -> str:
    raise TypeError(f"there is no report for {type(result).__name__}")


@report.register
def _tasks(result: TaskList) -> str:
    rows = [(task.name, "yes" if task.expert else "", task.description) for task in result.tasks]
    others = "TASK may also be gym:ID, for any Gymnasium environment, or a task file."
    return f"{_table([('task', 'expert', ''), *rows])}\n\n{others}"


@report.register
def _recording(result: Recording) -> str:
    judged = "" if result.successes is None else f", {result.successes:,} successful"
    return (
        f"added {result.episodes:,} episodes ({result.steps:,} steps{judged}) to {result.dataset}"
    )


@report.register
def _dataset(result: DatasetInfo) -> str:
    judged = "" if result.successes is None else f" ({result.successes:,} successful)"
    masks = ", ".join(f"{name} ({count:,})" for name, count in result.masks.items())
    features = [(f"  {name}", str(feature)) for name, feature in result.observations.items()]
    facts = [
        ("format", result.format),
        ("task", result.task or "unknown"),
        ("episodes", f"{result.episodes:,}{judged}"),
        ("steps", f"{result.steps:,}"),
        ("rate", f"{result.rate:g} Hz" if result.rate else "unknown"),
        ("observations", ""),
        *features,
        ("action", str(result.action)),
        ("masks", masks or "none"),
        ("problems", f"{len(result.problems) or 'none'}"),
    ]
    problems = result.problems[:MOST_PROBLEMS]
    if len(result.problems) > MOST_PROBLEMS:
        problems.append("… and more, which --json lists.")
    return "\n  ".join([_table(facts), *problems])


@report.register
def _training(result: Training) -> str:
    held_out = "" if result.held_out_loss is None else f", held out {result.held_out_loss:.3f}"
    return (
        f"{result.updates:,} updates in {result.seconds:.1f} s; loss {result.loss:.3f}{held_out}\n"
        f"saved {result.policy}, and its settings as {result.config}"
    )


@report.register
def _evaluation(result: Evaluation) -> str:
    def row(own: Performance) -> tuple[str, ...]:
        mean_return = "" if own.mean_return is None else f"{own.mean_return:.2f}"
        p_value = "" if own.p_value is None else f"p = {own.p_value:.2g} against the first"
        return own.policy, _success(own.success_rate, own.interval), mean_return, p_value

    seconds = sum(own.seconds for own in result.results)
    lines = [
        f"{result.task}: {result.episodes:,} episodes in {seconds:.1f} s",
        _table(
            [("policy", "success (95% interval)", "mean return", ""), *map(row, result.results)]
        ),
    ]
    return "\n".join(lines + [f"saved {result.video}"] * bool(result.video))


@report.register
def _quickstart(result: Quickstart) -> str:
    success = _success(result.success_rate, result.interval)
    rows = [
        ("success", f"{success} in {result.episodes} new episodes"),
        ("time", f"{result.seconds:.0f} s"),
        ("dataset", result.dataset),
        ("policy", result.policy),
        ("video", result.video or "none"),
    ]
    return _table(rows)


def _success(rate: float | None, interval: tuple[float, float] | None) -> str:
    if rate is None or interval is None:
        return "not judged"
    return f"{rate:.1%} ({interval[0]:.1%} to {interval[1]:.1%})"


def _table(rows: Iterable[Sequence[str]]) -> str:
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
