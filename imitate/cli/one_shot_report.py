"""The result of `one-shot`, as text for a person."""

from imitate.cli.layout import report, table, with_list
from imitate.commands.one_shot import OneShot, Unfinished

SYMMETRIES = {0: "round", 1: "none"}


@report.register
def _unfinished(result: Unfinished) -> str:
    return (
        f"kept {result.gathered:,} of {result.wanted:,} views in {result.folder}\n"
        "run the same command to go on from there, or remove that folder to begin anew"
    )


@report.register
def _one_shot(result: OneShot) -> str:
    rows = [
        (
            str(number),
            str(stage.step),
            " ".join(f"{metres:.3f}" for metres in stage.bottleneck),
            SYMMETRIES.get(stage.symmetry, f"{stage.symmetry}-fold"),
            f"{stage.views:,}",
            f"{stage.replay_steps:,} steps",
        )
        for number, stage in enumerate(result.stages, 1)
    ]
    lines = [table([("stage", "step", "bottleneck (m)", "symmetry", "views", "replay"), *rows])]
    if result.arm_seconds:
        lines.append(f"gathering {result.views} takes a real arm {result.arm_seconds:.0f} s")
    lines.append(f"saved {result.policy} after {result.seconds:.0f} s")
    if result.picture:
        outcome = (
            f"saved {result.picture}: {result.successes:,} of {result.trials:,} trials succeed"
        )
        refusals = [f"{count:,}× {reason}" for reason, count in (result.refusals or {}).items()]
        lines.append(with_list(outcome, refusals))
    return "\n".join(lines)
