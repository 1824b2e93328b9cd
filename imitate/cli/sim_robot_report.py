"""The result of `sim-robot`, as text for a person."""

from imitate.cli.layout import report
from imitate.commands.sim_robot import Service
from imitate.core.progress import counted


@report.register
def _service(result: Service) -> str:
    counts = {"abandoned episodes": result.abandoned, "protective stops": result.protective_stops}
    lines = [
        f"{result.successes:,} of {counted(result.episodes, 'episode')} succeeded in {result.task}",
        *(f"{name}: {count:,}" for name, count in counts.items() if count),
    ]
    if result.slipped >= 0.05:
        lines.append(f"fell {result.slipped:,.1f} s behind the clock in {result.seconds:,.0f} s")
    return "\n".join(lines)
