"""The results of `draft-profile` and `deploy --check`, as text for a person."""

from imitate.cli.layout import report, table, with_list
from imitate.commands.draft_profile import Draft


@report.register
def _draft(result: Draft) -> str:
    rows = [
        *(("observes", name, topic) for name, topic in result.observations.items()),
        *(("drives", name, topic or "none found") for name, topic in result.controllers.items()),
    ]
    advice = f"Saved {result.profile}. Read it, and fill these in as its comments say:"
    return f"{table(rows)}\n\n{with_list(advice, result.blanks)}"
