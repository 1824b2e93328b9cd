"""The result of `deploy`, as text for a person."""

from imitate.cli.layout import report
from imitate.commands.deploy import Deployment
from imitate.core.progress import counted


@report.register
def _deployment(result: Deployment) -> str:
    cut = ", and one that was cut short," if result.partial else ""
    lines = [
        f"recorded {counted(result.episodes, 'episode')}{cut} in {result.dataset}",
        f"{counted(result.steps, 'step')}: {result.late_steps:,} late, and "
        f"{result.limited_steps:,} changed by a limit",
    ]
    if result.success_rate is not None and result.interval:
        low, high = result.interval
        lines.append(f"success {result.success_rate:.0%} (95% interval: {low:.0%} to {high:.0%})")
    return "\n".join(lines)
