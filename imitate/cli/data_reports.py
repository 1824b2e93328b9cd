"""The results of `data info` and `data edit`, as text for a person."""

import logging
import os

from imitate.cli.layout import report, table, with_list
from imitate.commands.data_edit import Edit
from imitate.commands.data_info import DatasetInfo
from imitate.core.progress import counted, log

OUTPUT, ERRORS = 1, 2


@report.register
def _dataset(result: DatasetInfo) -> str:
    verdict = f"{len(result.problems) or 'none'}"
    if result.checked is None:
        verdict += " in the index; without --quick, every episode is checked"
    elif result.checked < result.episodes:
        verdict += f" in the first {counted(result.checked, 'episode')}"
    rows = [*_facts(result), *(("note", note) for note in result.notes), ("problems", verdict)]
    # The second pass began by logging the summary, and one screen needs it only once.
    is_shown = result.checked is not None and os.path.sameopenfile(OUTPUT, ERRORS)
    lines = table(rows).split("\n")[len(_facts(result)) if is_shown else 0 :]
    return with_list("\n".join(lines), result.problems)


@report.register
def _edit(result: Edit) -> str:
    lines = [
        f"wrote {counted(result.episodes, 'episode')} ({counted(result.steps, 'step')}, from "
        f"{result.source_steps:,}) to {result.dataset}"
    ]
    if result.held_out:
        lines.append(
            f"wrote {counted(result.held_out_episodes, 'held-out episode')} to {result.held_out}"
        )
    if result.masks:
        lines.append(f"masks: {_counts(result.masks)}")
    if result.dropped:
        lines.append(with_list(f"dropped {len(result.dropped):,}:", result.dropped))
    return "\n".join(lines)


def _facts(info: DatasetInfo) -> list[tuple[str, str]]:
    judged = "" if info.successes is None else f" ({info.successes:,} successful)"
    return [
        ("format", info.format),
        ("task", info.task or "unknown"),
        ("episodes", f"{info.episodes:,}{judged}"),
        ("steps", f"{info.steps:,}"),
        ("rate", f"{info.rate:g} Hz" if info.rate else "unknown"),
        ("observations", "" if info.observations else "none"),
        *((f"  {name}", str(feature)) for name, feature in info.observations.items()),
        ("action", str(info.action) if info.action.size else "none"),
        ("masks", _counts(info.masks) or "none"),
    ]


def _counts(masks: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count:,})" for name, count in masks.items())


def _lay_out_summary(record: logging.LogRecord) -> bool:
    if isinstance(record.msg, DatasetInfo):
        record.msg = table(_facts(record.msg))
    return True


log.addFilter(_lay_out_summary)
