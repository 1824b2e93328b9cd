"""The results of sweeping a parameter and of identifying a robot, as text for a person."""

from imitate.cli.layout import report, table
from imitate.cli.reports import success_text
from imitate.commands.evaluate import Performance, SweptEvaluation
from imitate.commands.identify import Identification
from imitate.core.progress import counted


@report.register
def _sweep(result: SweptEvaluation) -> str:
    def cell(own: Performance) -> str:
        if own.success_rate is None and own.mean_return is not None:
            return f"return {own.mean_return:.2f}"
        return success_text(own.success_rate, own.interval)

    heading = result.parameter, *(own.policy for own in result.results)
    rows = [(f"{point.value:g}", *map(cell, point.results)) for point in result.sweep]
    title = f"{result.task}: success (95% interval) in {counted(result.episodes, 'episode')} each"
    return "\n".join(
        [title, table([heading, *rows]), *[f"saved {result.plot}"] * bool(result.plot)]
    )


@report.register
def _identification(result: Identification) -> str:
    rows = [("parameter", "before", "after", "")]
    for path, own in result.estimates.items():
        span = " to ".join(f"{end:.3g}" for end in own.interval or ())
        if own.is_determined:
            remark = span
        elif own.tied_to:
            remark = f"told only in combination with {', '.join(own.tied_to)}"
        else:
            remark = f"told only roughly: {span}" if span else "the log does not tell"
        after = result.parameters.get(path, own.before)
        rows.append((path, f"{own.before:.3g}", f"{after:.3g}", remark))
    errors = [(name, f"{old:.2g}", f"{new:.2g}", "") for name, (old, new) in result.errors.items()]
    overall = f"{result.error_before:.1f}", f"{result.error_after:.1f}", "times the sensors' noise"
    heading = f"error on {result.held_out_seconds:.0f} s held out", "before", "after", ""
    lines = [table([*rows, ("",) * 4, heading, *errors, ("overall", *overall)]), ""]
    if any(own.tied_to for own in result.estimates.values()):
        lines.append("measure one of a combination, give it in the task, and leave it out of --fit")
    return "\n".join([*lines, f"saved {result.out}"])
