"""Episode after episode, each of which the person keeps, discards or does again."""

from collections.abc import Generator, Iterable
from dataclasses import replace
from itertools import count

import numpy as np

from imitate.core.actor import DISCARDED
from imitate.core.env import Start
from imitate.core.rollout import Step, rollout
from imitate.web.person import Person, Verdict
from imitate.web.stage import Stage


def demonstrations(
    stage: Stage, person: Person, starts: Iterable[Start], episodes: int
) -> Generator[Step, None, None]:
    """Every step, until that many episodes are kept or the person finishes."""
    numbers = count()
    for start in starts:
        verdict = "redo"
        while verdict == "redo":
            verdict = yield from _attempt(stage, person, start, next(numbers))
        if verdict == "finish" or stage.status.kept >= episodes:
            return


def _attempt(stage: Stage, person: Person, start: Start, number: int) -> Generator[Step, None, str]:
    """Yields each step once the next is taken, since until then it may turn out to be the last."""
    last = None
    try:
        for step in rollout(stage, person, [start]):
            if last:
                yield last
            last = replace(step, episodes=np.array([number]))
        person.judge()
    except Verdict as verdict:
        success = None
        if last:
            yield (last := _conclude(last, verdict.name, stage))
            if last.ended.item() and last.decision.stop_reasons != [DISCARDED]:
                success = stage.judge(verdict.name)
        stage.conclude(success)
        return verdict.name
    except Exception:
        if last:
            yield last
        raise


def _conclude(last: Step, verdict: str, stage: Stage) -> Step:
    if verdict == "finish" and not (last.ended.item() or stage.status.success):
        return last  # Left open, so that it is saved as a partial episode.
    if verdict in ("keep", "fail", "finish"):
        stage.status.kept += 1
        if (success := stage.judge(verdict)) is not None:
            last = replace(last, outcome=replace(last.outcome, success=np.array([success])))
    else:
        stage.status.discarded += 1
        last = replace(last, decision=replace(last.decision, stop_reasons=[DISCARDED]))
    truncated = last.outcome.truncated | ~last.outcome.terminated
    return replace(last, outcome=replace(last.outcome, truncated=truncated))
