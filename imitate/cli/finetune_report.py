"""The result of `finetune`, as text for a person."""

from imitate.cli.layout import report, table
from imitate.commands.finetune import Finetuning
from imitate.core.progress import counted
from imitate.finetuning.judging.point import sparkline


@report.register
def _finetuning(result: Finetuning) -> str:
    def measured(value: float | None, interval: tuple[float, float] | None) -> str:
        if value is None or interval is None:
            return "not measured"
        form = ".1%" if result.measure == "success" else ".3g"
        spread = f"{interval[0]:{form}} to {interval[1]:{form}}"
        episodes = counted(result.episodes, "fresh episode")
        return f"{result.measure} {value:{form}} ({spread}) in {episodes}"

    steps = f"{result.env_steps:,} to learn, {result.judging_steps:,} to judge"
    rows = [
        ("before", measured(result.before, result.before_interval)),
        ("after", measured(result.after, result.after_interval)),
        *([("curve", sparkline(result.curve))] if result.curve[1:] else []),
        ("steps", steps),
        ("ended", f"after {result.seconds:.0f} s: {result.stop_reason}"),
    ]
    lines = [table(rows)]
    if result.policy and not result.improved:
        lines.append("nothing clearly beat the starting policy, so that is what was saved")
    if result.policy:
        curve = f", and its curve as {result.picture}" if result.picture else ""
        lines.append(f"saved {result.policy}{curve}")
    if result.checkpoint:
        lines.append(f"run the same command again to carry on from {result.checkpoint}")
    return "\n".join(lines)
