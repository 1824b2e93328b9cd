"""The results of `draft-profile` and `deploy --check`, as text for a person."""

from imitate.cli.layout import report, table, with_list
from imitate.commands.deploy_check import DeployCheck
from imitate.commands.draft_profile import Draft
from imitate.core.progress import counted


@report.register
def _draft(result: Draft) -> str:
    rows = [
        *(("observes", name, topic) for name, topic in result.observations.items()),
        *(("drives", name, topic or "none found") for name, topic in result.controllers.items()),
    ]
    advice = f"Saved {result.profile}. Read it, and fill these in as its comments say:"
    return f"{table(rows)}\n\n{with_list(advice, result.blanks)}"


@report.register
def _check(result: DeployCheck) -> str:
    count = len(result.problems)
    verdict = f"{counted(count, 'problem')}:" if count else "No problems."
    parts = [
        _observations(result) if result.observations else "",
        _actions(result) if result.actions else "",
        with_list("Notes:", result.notes) if result.notes else "",
        with_list(
            f"Nothing was sent to {result.robot} at {result.url}. {verdict}", result.problems
        ),
    ]
    return "\n\n".join(filter(None, parts))


def _observations(result: DeployCheck) -> str:
    rows = [("observation", "topic", "rate", "age", "shape", "policy needs", "")]
    for heard in result.observations:
        needed = result.needed.get(heard.name)
        rows.append(
            (
                heard.name,
                heard.topic,
                f"{heard.rate:.0f} Hz" if heard.rate else "-",
                "-" if heard.age is None else f"{1000 * heard.age:.0f} ms",
                "-" if heard.shape is None else str(list(heard.shape)),
                "-" if needed is None else str(list(needed)),
                "PROBLEM" if heard.problem else heard.note or "",
            )
        )
    return table(rows)


def _actions(result: DeployCheck) -> str:
    rows = [("step", "", *result.action_names)]
    for number, step in enumerate(result.actions, 1):
        proposed, allowed = ([f"{v:+.3f}" for v in a] for a in (step.proposed, step.allowed))
        rows.append((str(number), "policy", *proposed))
        if allowed != proposed:
            rows.append(("", "limited", *allowed))
    commands = [(topic, _brief(sent)) for topic, sent in result.actions[0].commands.items()]
    return f"{table(rows)}\n\nStep 1 would send:\n{table(commands)}"


def _brief(value: object) -> str:
    """A message without its header and its empty fields."""
    if isinstance(value, dict):
        shown = {k: v for k, v in value.items() if k not in ("header", "layout") and v != []}
        return f"{{{', '.join(f'{key}: {_brief(part)}' for key, part in shown.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_brief, value))}]"
    return f"{round(value, 4) + 0:g}" if isinstance(value, float) else str(value)
