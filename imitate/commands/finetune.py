"""`imitate finetune`"""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from imitate.core import seeds
from imitate.core.errors import InputError, require_between
from imitate.core.process import Interrupted, stop_requests
from imitate.core.progress import log, progress_bar
from imitate.finetuning.judging.point import Point

if TYPE_CHECKING:
    from imitate.commands.finetune_output import Output
    from imitate.finetuning.campaign import Campaign
    from imitate.finetuning.judging.marks import Marks

WORLDS, WORLDS_WITH_CAMERAS = 128, 32
DEMONSTRATED_SHARE = 4
"""Replaying the demonstrations takes at most one part in so many of --steps."""


@dataclass(frozen=True)
class Finetuning:
    policy: str | None
    """None if it was interrupted before anything was worth saving."""
    improved: bool
    """If not, the new file is a copy of the starting policy."""
    before: float | None
    """The mean of `measure` on seeds that played no part in learning or in the choice, as is
    `after`. None if there was no time to measure them."""
    after: float | None
    before_interval: tuple[float, float] | None
    """At 95%, as is `after_interval`."""
    after_interval: tuple[float, float] | None
    measure: str
    """success; or where the task has no such rule, score or return."""
    episodes: int
    """That each of `before` and `after` comes from."""
    method: str | None
    stop_reason: str
    """reliable, out of time, out of steps, interrupted, or what diverged."""
    env_steps: int
    """Every step that was simulated in order to learn."""
    judging_steps: int
    """All the others."""
    diverged_episodes: int
    seconds: float
    """Including those of a run that this one resumed."""
    curve: list[Point]
    picture: str | None
    checkpoint: str | None
    """If the run was interrupted, the file from which the same command carries on."""


def finetune(
    policy: str | Path,
    /,
    *,
    demos: str | Path | list[str],
    out: str | Path,
    mask: str | None = None,
    task: str | None = None,
    minutes: float = 5,
    steps: int | None = None,
    seed: int = 0,
    method: Literal["off-policy", "ppo"] | None = None,
    learning_rate: float | None = None,
    trials: int = 500,
    keep_going: bool = False,
    reward: str | Callable[..., Any] | None = None,
    success_test: str | Callable[..., Any] | None = None,
    device: str | None = None,
    overwrite: bool = False,
) -> Finetuning:
    """Improve a policy by practice in simulation, until it is reliable.

    If nothing beats the starting policy, you get that back. Ctrl-C keeps the best so far.

    After that or a kill, the same command carries on.

    Args:
        policy: A policy of any kind.
        demos: The demonstrations that it learned from. Repeat the option for several datasets.
        out: The policy file to write. The curve is drawn beside it, as NAME.finetune.png.
        mask: Use only the demonstrations in this mask. By default, the one the policy used.
        task: By default, the one that the policy's dataset named. A policy of several tasks
            changes in this one alone.
        minutes: The most that the whole command may take.
        steps: The most steps to simulate in order to learn.
        seed: Decides the starts and the exploration.
        method: By default, ppo for many action components and a dense reward, else off-policy.
        learning_rate: By default, the method's own.
        trials: Episodes that measure the policy before and after, if time allows.
        keep_going: Do not stop once it is reliable, but go on raising the return.
        reward: In place of the task's: the name of an installed one, or from Python a function.
        success_test: Likewise, in place of the task's success rule.
        device: Where to learn, as for `imitate train`.
        overwrite: Replace the policy file if it exists, and the checkpoint of a different run.
    """
    began = time.perf_counter()
    require_between("minutes", minutes, 0.05, 100_000)
    require_between("steps", steps, 1, 10**12)
    require_between("seed", seed, 0, seeds.LARGEST)
    require_between("learning-rate", learning_rate, 1e-9, 10**6)
    require_between("trials", trials, 2, 1_000_000)
    if method not in (None, "off-policy", "ppo"):
        raise InputError(f"there is no method '{method}'. Choose off-policy or ppo.")
    datasets = list(demos) if isinstance(demos, list | tuple) else [demos]

    from imitate.commands.finetune_material import find_trainee, read_material
    from imitate.commands.finetune_output import Keeper, Output
    from imitate.commands.finetune_picture import draw_curve
    from imitate.envs.judged import judged_by, name_of
    from imitate.finetuning.brief import Brief
    from imitate.finetuning.budget import INTERRUPTED, Budget
    from imitate.finetuning.campaign import Campaign
    from imitate.learn.devices import choose_device

    trainee = find_trainee(policy, task)
    output = Output(Path(out), trainee, datasets, overwrite=overwrite)
    chosen_device, found = choose_device(device), judged_by(trainee.task, reward, success_test)
    material = read_material(trainee, datasets, mask, steps and max(1, steps // DEMONSTRATED_SHARE))
    given = {"task": found.name, "seed": seed, "minutes": minutes, "steps": steps}
    given |= {"reward": name_of(reward), "success_test": name_of(success_test)}
    settings = {name: value for name, value in given.items() if value is not None}
    with (
        closing(found.make(WORLDS_WITH_CAMERAS if trainee.has_cameras else WORLDS)) as env,
        stop_requests() as stop,
        progress_bar("fine-tuning", int(60 * minutes), "s") as bar,
    ):
        trainee.player.actor(found, env)  # Refuses a policy that does not fit.
        brief = Brief(
            env=env,
            spec=trainee.policy.spec,
            base=partial(trainee.policy.actor, task=trainee.told),
            architecture=trainee.architecture(),
            extremes=trainee.extremes(),
            episodes=material.episodes,
            method=method,
            learning_rate=learning_rate,
            trials=trials,
            keep_going=keep_going,
            seed=seed,
            device=chosen_device,
        )
        keeper = Keeper(output, material, settings, bar)
        budget = Budget(60 * minutes, steps, began, stop)
        campaign = Campaign(brief, budget, keeper)
        campaign.run()
        is_saved = keeper.finish(campaign.chosen, interrupted=campaign.reason == INTERRUPTED)
        result = _result(campaign, output, is_saved)
        if result.picture:
            draw_curve(output.picture, result, f"{output.path.name} on {Path(found.name).name}")
    if result.diverged_episodes:
        log.warning(
            f"warning    the simulation diverged in {result.diverged_episodes:,} episodes, which "
            "counted as failures and were not learned from"
        )
    result = replace(result, seconds=budget.elapsed)
    if campaign.reason == INTERRUPTED:
        raise Interrupted(result)
    return result


def _result(campaign: "Campaign", output: "Output", is_saved: bool) -> Finetuning:
    measure, spent, curve = campaign.judge.measure, campaign.spent, campaign.contest.standings.curve
    (before, before_interval), (after, after_interval) = (
        _estimate(marks, measure) for marks in (campaign.before, campaign.after)
    )
    checkpoint = output.checkpoint.path
    return Finetuning(
        policy=str(output.path) if is_saved else None,
        improved=campaign.chosen is not None,
        before=before,
        after=after,
        before_interval=before_interval,
        after_interval=after_interval,
        measure=measure,
        episodes=len(campaign.after),
        method=campaign.method.name if campaign.method else None,
        stop_reason=campaign.reason,
        env_steps=spent.env_steps,
        judging_steps=spent.judging_steps,
        diverged_episodes=spent.divergences,
        seconds=spent.seconds,
        curve=curve,
        picture=str(output.picture) if curve and is_saved else None,
        checkpoint=str(checkpoint) if checkpoint.exists() else None,
    )


def _estimate(marks: "Marks", measure: str) -> tuple[float | None, tuple[float, float] | None]:
    if not marks:
        return None, None
    if measure == "success":
        return marks.rate, marks.interval
    return marks.merit, marks.merit_interval
