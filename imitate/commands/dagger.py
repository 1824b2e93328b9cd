"""`imitate dagger`"""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from imitate.core import seeds
from imitate.core.errors import require_between
from imitate.core.files import require_writable
from imitate.core.process import Interrupted, stop_requests
from imitate.core.progress import log


@dataclass(frozen=True)
class Round:
    labels: int
    """Steps that the teacher has labelled so far in this run."""
    result: float | None


@dataclass(frozen=True)
class Correction:
    """Results are success rates, or mean returns where the task has no success rule."""

    policy: str | None
    """None if nothing was corrected."""
    corrections: str
    before: float | None
    after: float | None
    labels: int
    rounds: list[Round]
    seconds: float


def dagger(
    policy: str | Path,
    /,
    *,
    demos: str | Path,
    out: str | Path,
    by: Literal["expert", "teleop"] = "expert",
    task: str | None = None,
    mask: str | None = None,
    active: bool = False,
    rounds: int | None = None,
    episodes: int = 10,
    trials: int = 200,
    updates: int | None = None,
    corrections: str | Path | None = None,
    seed: int = 0,
    port: int = 0,
    spacemouse: bool = False,
    overwrite: bool = False,
) -> Correction:
    """Improve a policy by correcting it where it goes by itself.

    Args:
        policy: The policy that drives at first. The new one gets the same kind of network.
        demos: The demonstrations that it learned from.
        out: The policy file to write after each round.
        by: expert labels each step. With teleop, you take over in a browser whenever you like.
        task: By default, the one that the policy's dataset named.
        mask: Use only the demonstrations in this mask. By default, the one the policy used.
        active: Ask for help only where the policy is unsure.
        rounds: Times to gather corrections and train again. By default 4, or 1 with teleop.
        episodes: Episodes in each round.
        trials: Episodes that each policy is evaluated on.
        updates: Gradient steps in each round. By default, chosen from the data.
        corrections: The dataset folder that keeps the corrections. Any that it holds already are
            learned from too. By default NAME.corrections, beside the new policy.
        seed: Decides the starts and the training.
        port: With teleop, the page's port on this machine. 0 takes any that is free.
        spacemouse: With teleop, drive with a SpaceMouse too.
        overwrite: Replace the policy file if it exists.
    """
    began = time.perf_counter()
    from imitate.commands.lessons import Lessons, Teaching

    rounds = (1 if by == "teleop" else 4) if rounds is None else rounds
    for name, value in {"rounds": rounds, "episodes": episodes, "trials": trials}.items():
        require_between(name, value, 1, 1_000_000)
    require_between("seed", seed, 0, seeds.LARGEST)
    require_between("port", port, 0, 65_535)
    out = Path(out)
    require_writable(out, overwrite=overwrite)
    folder = Path(corrections or f"{str(out).removesuffix('.safetensors')}.corrections")
    teaching = Teaching(by, active, episodes, port, spacemouse)
    lessons = Lessons(
        Path(policy), Path(demos), folder, task, teaching, mask=mask, updates=updates, seed=seed
    )

    before, labels, history = lessons.result(trials), 0, list[Round]()
    with stop_requests() as stop:
        for number in range(1, rounds + 1):
            if not (new := lessons.gather(stop)):
                break
            labels += new
            # A network cut off in mid-training is worse than the one that it would replace.
            if stop.is_set() or not (fitted := lessons.retrain(stop)):
                break
            fitted.save(out)
            history.append(Round(labels, lessons.result(trials)))
            log.info(f"round {number}: {labels:,} labels, result {history[-1].result}")
    result = Correction(
        policy=str(out) if history else None,
        corrections=str(folder),
        before=before,
        after=history[-1].result if history else before,
        labels=labels,
        rounds=history,
        seconds=time.perf_counter() - began,
    )
    if stop.is_set():
        raise Interrupted(result)
    return result
