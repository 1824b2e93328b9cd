"""`imitate dagger`"""

import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from imitate.core import seeds
from imitate.core.errors import require_between
from imitate.core.evaluation import Tally
from imitate.core.files import require_writable
from imitate.core.process import Interrupted, stop_requests
from imitate.core.progress import log


@dataclass(frozen=True)
class Round:
    """How the policy did after learning from this many labels."""

    labels: int
    success_rate: float | None
    mean_return: float | None

    def __str__(self) -> str:
        if self.success_rate is not None:
            return f"{self.labels:,} labels, {self.success_rate:.1%} success"
        returned = "not measured" if self.mean_return is None else f"{self.mean_return:.2f}"
        return f"{self.labels:,} labels, mean return {returned}"


@dataclass(frozen=True)
class Correction:
    policy: str | None
    """None if no round was finished."""
    corrections: str
    before: float | None
    """The success rate, as is `after`, or the mean return where the task has no success rule."""
    after: float | None
    labels: int
    """The steps that the teacher has labelled."""
    rounds: list[Round]
    """The first is the starting policy."""
    seconds: float


def dagger(
    policy: str | Path,
    /,
    *,
    demos: str | Path | list[str],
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
    device: str | None = None,
    port: int = 0,
    spacemouse: bool = False,
    overwrite: bool = False,
) -> Correction:
    """Improve a policy by correcting it where it goes by itself.

    Args:
        policy: The policy that drives at first. The new one gets the same kind of network.
            If it has cameras, a parent or several tasks, each round continues from its weights.
        demos: The dataset that it learned from. Repeat the option for several.
        out: The policy file to write after each round.
        by: expert labels each step, and takes half of them. With teleop, you take over in a
            browser whenever you like.
        task: By default, the one that the policy's dataset named. A policy of several tasks
            is corrected in this one.
        mask: Use only the demonstrations in this mask. By default, the one the policy used.
        active: Ask for help only where the policy is unsure.
        rounds: Times to gather corrections and train again. By default 4, or 1 with teleop.
        episodes: Episodes in each round.
        trials: Episodes that each policy is evaluated on.
        updates: Gradient steps in each round. By default, chosen from the data.
        corrections: The dataset folder that keeps the corrections. Any that it holds already are
            learned from too. By default NAME.corrections, beside the new policy.
        seed: Decides the starts and the training.
        device: Where to train, as for `imitate train`.
        port: With teleop, the page's port on this machine. 0 takes any that is free.
        spacemouse: With teleop, drive with a SpaceMouse too.
        overwrite: Replace the policy file if it exists.
    """
    began = time.perf_counter()
    from imitate.commands.lessons import Lessons
    from imitate.commands.pupil import enrol
    from imitate.learn.devices import choose_device
    from imitate.learn.fitting import fit

    rounds = (1 if by == "teleop" else 4) if rounds is None else rounds
    for name, value in {"rounds": rounds, "episodes": episodes, "trials": trials}.items():
        require_between(name, value, 1, 1_000_000)
    require_between("seed", seed, 0, seeds.LARGEST)
    require_between("port", port, 0, 65_535)
    out = Path(out)
    require_writable(out, overwrite=overwrite)
    folder = Path(corrections or f"{str(out).removesuffix('.safetensors')}.corrections")
    datasets = demos if isinstance(demos, list) else [demos]
    pupil = enrol(policy, datasets, folder, task, mask, by_expert=by == "expert")
    settings = replace(pupil.settings, updates=updates, seed=seed, device=device)
    choose_device(device)

    network = pupil.network
    learned = pupil.learned.union(pupil.syllabus.demonstrations.fingerprints())
    taught, labels = pupil.syllabus.everything()
    with stop_requests() as stop:
        lessons = Lessons(
            task=pupil.task,
            told=pupil.told,
            corrections=folder,
            by_hand=by == "teleop",
            active=active,
            episodes=episodes,
            trials=trials,
            seed=seed,
            port=port,
            spacemouse=spacemouse,
            stop=stop,
        )
        history = [_round(0, lessons.measure(network), stop)]
        while len(history) <= rounds and not stop.is_set():
            lessons.correct(network, taught, pupil.syllabus.seeds)
            taught, labels = pupil.syllabus.everything()
            if stop.is_set() or learned.issuperset(taught.fingerprints()):
                break
            named = replace(taught, task=None if pupil.told else pupil.task.name)
            fitted = fit(named, settings, stop, quiet=True, parent=pupil.parent)
            if stop.is_set():  # Cut off in mid-training, it is worse than the last one.
                break
            fitted.save(out)
            network, learned = fitted.network.cpu(), frozenset(fitted.origin.learned)
            history.append(_round(labels, lessons.measure(network), stop))
            log.info(f"round {len(history) - 1} of {rounds}: {history[-1]}")
    before, after = (
        r.mean_return if r.success_rate is None else r.success_rate
        for r in (history[0], history[-1])
    )
    saved = str(out) if history[1:] else None
    result = Correction(
        saved, str(folder), before, after, labels, history, time.perf_counter() - began
    )
    if stop.is_set():
        raise Interrupted(result)
    return result


def _round(labels: int, counted: Tally, stop: threading.Event) -> Round:
    """An evaluation that was cut short measures nothing."""
    means = (
        None if x is None or stop.is_set() else float(x.mean())
        for x in (counted.successes, counted.returns)
    )
    return Round(labels, *means)
