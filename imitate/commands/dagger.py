"""`imitate dagger`"""

import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from imitate.commands.robot_options import require_robot
from imitate.core import seeds
from imitate.core.errors import InputError, require_between
from imitate.core.evaluation import Tally
from imitate.core.files import require_writable
from imitate.core.process import Interrupted, stop_requests
from imitate.core.progress import log

if TYPE_CHECKING:
    from imitate.robot.profile import Profile


@dataclass(frozen=True)
class Round:
    """How the policy did after learning from this many labels."""

    labels: int
    success_rate: float | None
    mean_return: float | None

    def __str__(self) -> str:
        if self.success_rate is not None:
            return f"{self.labels:,} labels, {self.success_rate:.1%} success"
        if self.mean_return is not None:
            return f"{self.labels:,} labels, mean return {self.mean_return:.2f}"
        return f"{self.labels:,} labels, not measured"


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
    stop_reason: str | None = None
    """Why a robot was stopped, if it was."""


def dagger(
    policy: str | Path,
    /,
    *,
    demos: str | Path | list[str],
    out: str | Path,
    by: Literal["expert", "teleop", "leader"] | None = None,
    task: str | None = None,
    mask: str | None = None,
    active: bool = False,
    rounds: int | None = None,
    episodes: int = 10,
    trials: int | None = None,
    updates: int | None = None,
    corrections: str | Path | None = None,
    seed: int = 0,
    device: str | None = None,
    port: int = 0,
    spacemouse: bool = False,
    overwrite: bool = False,
    robot: str | Path | None = None,
    url: str | None = None,
    yes: bool = False,
) -> Correction:
    """Improve a policy by correcting it where it goes by itself.

    Args:
        policy: The policy that drives at first. The new one gets the same kind of network.
            If it has cameras, a parent or several tasks, each round continues from its weights.
        demos: The dataset that it learned from. Repeat the option for several.
        out: The policy file to write after each round.
        by: expert labels each step, and takes half of them. With teleop, you take over in a
            browser whenever you like; with leader, by moving a robot's leader arm. By default
            expert, or on a robot teleop.
        task: By default, the one that the policy's dataset named. A policy of several tasks
            is corrected in this one.
        mask: Use only the demonstrations in this mask. By default, the one the policy used.
        active: Ask for help only where the policy is unsure.
        rounds: Times to gather corrections and train again. By default 4, or 1 if you correct.
        episodes: Episodes in each round.
        trials: Episodes that each policy is evaluated on, in simulation. By default 200.
        updates: Gradient steps in each round. By default, chosen from the data.
        corrections: The dataset folder that keeps the corrections. Any that it holds already are
            learned from too. By default NAME.corrections, beside the new policy.
        seed: Decides the starts and the training.
        device: Where to train, as for `imitate train`.
        port: With teleop, the page's port on this machine. 0 takes any that is free.
        spacemouse: With teleop, drive with a SpaceMouse too.
        overwrite: Replace the policy file if it exists.
        robot: Correct it on this robot: a shipped profile, such as sim-arm, or a profile's file.
        url: Where the robot is, if not where its profile says. See `imitate deploy`.
        yes: Move the robot without asking first. At a terminal, later rounds still ask.
    """
    began = time.perf_counter()
    from imitate.commands.lessons import Lessons
    from imitate.commands.pupil import enrol
    from imitate.commands.record_robot import RobotRecorder
    from imitate.commands.robot_lessons import RobotLessons
    from imitate.learn.devices import choose_device
    from imitate.learn.fitting import fit

    require_robot(robot, url=url, yes=yes)
    by = by or ("teleop" if robot else "expert")
    if by == "leader" and not robot:
        raise InputError("--by leader needs a robot. Add --robot PROFILE.")
    if by != "teleop" and (port or spacemouse):
        raise InputError("--port and --spacemouse are for driving. Give --by teleop.")
    profile = _profile(robot, by, trials, active=active) if robot else None
    rounds = (4 if by == "expert" else 1) if rounds is None else rounds
    trials = 200 if trials is None else trials
    for name, value in {"rounds": rounds, "episodes": episodes, "trials": trials}.items():
        require_between(name, value, 1, 1_000_000)
    require_between("seed", seed, 0, seeds.LARGEST)
    require_between("port", port, 0, 65_535)
    out = Path(out)
    require_writable(out, overwrite=overwrite)
    folder = Path(corrections or f"{str(out).removesuffix('.safetensors')}.corrections")
    datasets = demos if isinstance(demos, list) else [demos]
    pupil = enrol(policy, datasets, folder, task, mask, by == "expert", on_robot=bool(robot))
    settings = replace(pupil.settings, updates=updates, seed=seed, device=device)
    choose_device(device)

    network = pupil.network
    learned = pupil.learned.union(pupil.syllabus.demonstrations.fingerprints())
    taught, labels = pupil.syllabus.everything()
    with stop_requests() as stop:
        lessons: Lessons | RobotLessons
        if profile:
            recorder = RobotRecorder(
                profile, url, yes, pupil.told or pupil.task_name, episodes, seed, port, spacemouse
            )
            lessons = RobotLessons(recorder, by, pupil.told, folder, stop, active=active)
        else:
            assert pupil.task is not None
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
            named = replace(taught, task=None if pupil.told else pupil.task_name)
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
    session = lessons.session if isinstance(lessons, RobotLessons) else None
    seconds, reason = time.perf_counter() - began, session.stop_reason if session else None
    result = Correction(saved, str(folder), before, after, labels, history, seconds, reason)
    if session:
        session.conclude(result)
    if stop.is_set():
        raise Interrupted(result)
    return result


def _profile(robot: str | Path, by: str, trials: int | None, *, active: bool) -> "Profile":
    from imitate.robot.profile import find_profile
    from imitate.robot.showing.leader import require_leaders

    if by == "expert":
        raise InputError("on a robot, a person corrects. Give --by teleop or --by leader.")
    if trials is not None:
        raise InputError("no trials are run on a robot. Leave out --trials; `imitate deploy` does.")
    profile = find_profile(robot)
    if by == "leader":
        if active:
            raise InputError("--active asks for help on the page. Give --by teleop.")
        require_leaders(profile)
    return profile


def _round(labels: int, counted: Tally | None, stop: threading.Event) -> Round:
    """An evaluation that was cut short measures nothing."""
    if counted is None:
        return Round(labels, None, None)
    means = (
        None if x is None or stop.is_set() else float(x.mean())
        for x in (counted.successes, counted.returns)
    )
    return Round(labels, *means)
