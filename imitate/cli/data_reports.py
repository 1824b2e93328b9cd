"""The results of `data info` and `data edit`, as text for a person."""

from imitate.cli.layout import report, table, with_list
from imitate.commands.data_info import DatasetInfo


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
    return with_list(table(facts), result.problems)
