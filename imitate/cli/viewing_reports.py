"""The results of `data view` and `eval --dataset`, as text for a person."""

from statistics import fmean

from imitate.cli.layout import report, table
from imitate.commands.data_view import Viewing
from imitate.commands.evaluate import DatasetEvaluation
from imitate.core.progress import counted


@report.register
def _viewing(result: Viewing) -> str:
    episodes = counted(result.episodes, "episode")
    if result.sheet:
        return f"saved {result.sheet}, with {len(result.shown)} of {episodes}"
    return f"{episodes}: {result.good:,} marked good, {result.bad:,} marked bad"


@report.register
def _dataset_evaluation(result: DatasetEvaluation) -> str:
    columns = [*result.errors, *result.baselines]
    rows = [
        (name, *(f"{column.by_component[index]:.3g}" for column in columns))
        for index, name in enumerate(result.components)
    ]
    if len(rows) > 1:
        rows.append(("mean", *(f"{fmean(column.by_component):.3g}" for column in columns)))
    why = "held out from training" if result.is_training_set else "not among the training sets"
    lines = [
        f"{result.dataset}: {counted(result.episodes, 'episode')} ({result.steps:,} steps), {why}",
        table([(result.measure, *(column.name for column in columns)), *rows]),
    ]
    return "\n".join(lines + [f"saved {result.plot}"] * bool(result.plot))
