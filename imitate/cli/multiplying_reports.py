"""The result of `multiply`, as text for a person."""

from imitate.cli.layout import report
from imitate.commands.multiply import Multiplication
from imitate.core.progress import counted


@report.register
def _multiplication(result: Multiplication) -> str:
    return (
        f"added {counted(result.episodes, 'episode')} ({counted(result.steps, 'step')}) to "
        f"{result.dataset}\nfrom {counted(result.demonstrations, 'demonstration')}, in "
        f"{counted(result.attempts, 'attempt')} at {result.task}"
    )
