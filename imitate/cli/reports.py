"""The results of recording, training and evaluating, as text for a person."""

from imitate.cli.layout import report, table, with_list
from imitate.commands.dagger import Correction
from imitate.commands.data_convert import Conversion
from imitate.commands.data_render import Rendering
from imitate.commands.data_replay import Replay
from imitate.commands.evaluate import Evaluation, Performance
from imitate.commands.quickstart import Quickstart
from imitate.commands.record import Recording
from imitate.commands.tasks import TaskList
from imitate.commands.train import Training
from imitate.core.progress import counted


@report.register
def _tasks(result: TaskList) -> str:
    rows = [(task.name, "yes" if task.expert else "", task.description) for task in result.tasks]
    others = "TASK may also be gym:ID, for any Gymnasium environment, or a task file."
    return f"{table([('task', 'expert', ''), *rows])}\n\n{others}"


@report.register
def _recording(result: Recording) -> str:
    judged = "" if result.successes is None else f", {result.successes:,} successful"
    added = f"added {counted(result.episodes, 'episode')} ({counted(result.steps, 'step')}{judged})"
    counts = {
        "late steps": result.late_steps,
        "dropped frames": result.dropped_frames,
        "unfinished episodes, saved as partial": result.partial,
    }
    notes = [f"{name}: {count:,}" for name, count in counts.items() if count]
    return "\n".join([f"{added} to {result.dataset}", *notes])


@report.register
def _conversion(result: Conversion) -> str:
    counts = f"{counted(result.episodes, 'episode')} ({counted(result.steps, 'step')})"
    return f"wrote {counts} to {result.dataset}, as {result.format}"


@report.register
def _rendering(result: Rendering) -> str:
    cameras = ", ".join(result.cameras)
    return f"drew {cameras} for {counted(result.episodes, 'episode')}, in {result.dataset}"


@report.register
def _replay(result: Replay) -> str:
    rows = [("episodes", f"{result.episodes:,} in {result.task} ({counted(result.steps, 'step')})")]
    if result.successes is not None:
        recorded = "unknown" if result.recorded_successes is None else result.recorded_successes
        rows.append(("successes", f"{result.successes:,} (as recorded: {recorded})"))
    if result.diverged is not None:
        rows.append(("diverged", f"{result.diverged:,}, by more than {result.tolerance:g}"))
        rows.append(
            ("error", f"median {result.median_error:.2g}, largest {result.largest_error:.2g}")
        )
    strays = [
        f"{own.id}: from step {own.diverged_at}, most in {own.error_in}"
        for own in result.results
        if own.diverged_at is not None
    ]
    return with_list(table(rows), strays)


@report.register
def _correction(result: Correction) -> str:
    lines = [f"before: {result.rounds[0]}"]
    if result.policy:
        lines += [f"after:  {result.rounds[-1]}", f"saved {result.policy}"]
    elif result.labels:
        lines.append("no policy is saved yet; run the command again to learn from the corrections")
    else:
        lines.append("nothing was labelled, so no policy is saved")
    if result.before is not None and result.after is not None and result.after < result.before:
        lines.append("it did worse than the policy that you began with; try more --rounds")
    return "\n".join([*lines, f"the corrections are in {result.corrections}"])


@report.register
def _training(result: Training) -> str:
    held_out = "" if result.held_out_loss is None else f", held out {result.held_out_loss:.3f}"
    spent = f"{counted(result.updates, 'update')} in {result.seconds:.1f} s"
    lines = [f"{spent}; loss {result.loss:.3f}{held_out}"]
    if result.chosen_update is not None:
        lines.append(
            f"update {result.chosen_update:,} did best in rollouts ({result.chosen_value:.3f}); "
            "`imitate eval` measures it on other starts"
        )
    lines.append(f"saved {result.policy}, and its settings as {result.config}")
    if result.checkpoint:
        lines.append(f"run the same command again to carry on from {result.checkpoint}")
    return "\n".join(lines)


@report.register
def _evaluation(result: Evaluation) -> str:
    def row(own: Performance) -> tuple[str, ...]:
        mean_return = "" if own.mean_return is None else f"{own.mean_return:.2f}"
        p_value = "" if own.p_value is None else f"p = {own.p_value:.2g} against the first"
        success = success_text(own.success_rate, own.interval)
        return own.policy, *([_score(own)] if is_scored else []), success, mean_return, p_value

    is_scored = result.score is not None
    judged = *["score (± standard error)"] * is_scored, "success (95% interval)"
    seconds = sum(own.seconds for own in result.results)
    lines = [
        f"{result.task}: {counted(result.episodes, 'episode')} in {seconds:.1f} s",
        table([("policy", *judged, "mean return", ""), *map(row, result.results)]),
    ]
    for own in result.results:
        stops = own.stop_reasons.items()
        lines += [f"{own.policy} stopped in {counted(n, 'episode')}: {why}" for why, n in stops]
    return "\n".join(lines + [f"saved {result.video}"] * bool(result.video))


@report.register
def _quickstart(result: Quickstart) -> str:
    success = success_text(result.success_rate, result.interval)
    rows = [
        ("success", f"{success} in {result.episodes} new episodes"),
        ("time", f"{result.seconds:.0f} s"),
        ("dataset", result.dataset),
        ("policy", result.policy or "none"),
        ("video", result.video or "none"),
    ]
    return table(rows)


def _score(own: Performance) -> str:
    return f"{own.score:.3f}" + ("" if own.score_error is None else f" ± {own.score_error:.3f}")


def success_text(rate: float | None, interval: tuple[float, float] | None) -> str:
    if rate is None or interval is None:
        return "not judged"
    return f"{rate:.1%} ({interval[0]:.1%} to {interval[1]:.1%})"
