"""`imitate identify`"""

import math
import time
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from imitate.core.errors import InputError, require_between
from imitate.core.progress import log, progress_bar
from imitate.core.spec import Spec, conflicts

if TYPE_CHECKING:
    from imitate.data.dataset import Dataset
    from imitate.envs.arm.rules import ArmRules
    from imitate.envs.task import Task
    from imitate.robot.identifying.identification import Estimate
    from imitate.robot.identifying.stretches import Stretch

HELD_OUT_EVERY = 4
FEWEST_STRETCHES = 4
POOR_ERROR = 10


@dataclass(frozen=True)
class Identification:
    task: str
    out: str
    parameters: dict[str, float]
    """As they were written, by dotted path."""
    undetermined: list[str]
    """These stay as they were, unless that clearly fits the log worse."""
    estimates: "dict[str, Estimate]"
    """Of all that were fitted."""
    error_before: float
    """On stretches that were held out of the fit: how many times the sensors' noise the simulation
    misses the log by, as a geometric mean over the observations. About 1 is the best possible."""
    error_after: float
    errors: dict[str, tuple[float, float]]
    """For each observation, the root mean square miss before and after, in its own units."""
    fitted_seconds: float
    """Of the log."""
    held_out_seconds: float
    seconds: float

    @property
    def caution(self) -> str | None:
        before, after = f"{self.error_before:.3g}", f"{self.error_after:.3g}"
        if self.error_after > self.error_before:
            return (
                f"{self.out} does worse than {self.task} on what was held out ({after} against "
                f"{before}). Keep to that task, or record a longer log."
            )
        if self.error_after > POOR_ERROR:
            return (
                f"{self.out} still misses the log by {after} times the sensors' noise, so do not "
                "rely on it. Check the scene, and that the robot did not hold the actions back."
            )
        return None


def identify(
    dataset: str | Path,
    /,
    *,
    task: str,
    out: str | Path,
    fit: str | None = None,
    mask: str | None = None,
    log_seconds: float = 120,
    overwrite: bool = False,
    **reading: Any,
) -> Identification:
    """Fit a task's masses, frictions, dampings, gains and delay to a robot's log.

    Args:
        dataset: The log: actions, joint_positions, and any other observations of the task.
        task: The arm task that models the robot and its scene.
        out: The task file to write, which extends that task with what the log determines.
        fit: Parameters or whole tables with commas between them, as in mass.cube,friction,delay.
            By default, the delay, the arm's and those of whatever moves in the scene.
        mask: Use only the episodes in this mask.
        log_seconds: The most of the log to use, from its start. The work grows in proportion.
        overwrite: Replace the task file if it exists.
    """
    began = time.perf_counter()
    from imitate.data.opening import open_dataset, require_trainable
    from imitate.envs.catalogue import find_task
    from imitate.envs.task_writing import require_extendable

    require_between("log_seconds", log_seconds, 5, 3600)
    opened, found = open_dataset(dataset, **reading), find_task(task)
    require_trainable(opened)
    require_extendable(Path(out), found.name, overwrite=overwrite)
    rules = _arm_rules(found)

    from imitate.robot.identifying import identification

    present = identification.present_values(rules)
    wanted = [name.strip() for name in (fit or "").split(",") if name.strip()]
    before = {path: present[path] for path in identification.choose(rules, wanted)}
    stretches = _stretches(opened, mask, _compared(opened, rules, found.name), rules, log_seconds)
    held_out = stretches[HELD_OUT_EVERY // 2 :: HELD_OUT_EVERY]
    fitted = [each for each in stretches if all(each is not other for other in held_out)]
    noise, steady = identification.sensor_noise(stretches), identification.steadied(found)
    with progress_bar("fitting", identification.ROUNDS, "rounds") as bar:
        estimates = identification.estimates(steady, before, fitted, noise, bar.update)
    values = {path: float(f"{e.value:.4g}") for path, e in estimates.items() if e.is_adopted}
    old, new = (identification.errors(t, held_out, noise) for t in (steady, steady.changed(values)))

    def overall(errors: dict[str, float]) -> float:
        ratios = [max(errors[name] / (noise[name] ** 2).mean() ** 0.5, 1e-3) for name in errors]
        return float(math.prod(ratios) ** (1 / len(ratios)))

    result = Identification(
        task=found.name,
        out=str(out),
        parameters=values,
        undetermined=[path for path, own in estimates.items() if not own.is_determined],
        estimates=estimates,
        error_before=overall(old),
        error_after=overall(new),
        errors={name: (old[name], new[name]) for name in old},
        fitted_seconds=_seconds(fitted, rules.spec),
        held_out_seconds=_seconds(held_out, rules.spec),
        seconds=time.perf_counter() - began,
    )
    _write(result, opened.path)
    if result.caution:
        log.warning(f"warning    {result.caution}")
    return result


def _arm_rules(task: "Task") -> "ArmRules":
    with closing(task.make(1)) as env:
        from imitate.envs.arm.rules import ArmRules

        if not isinstance(getattr(env, "rules", None), ArmRules):
            raise InputError(
                f"{task.name} is not an arm task, so no state can be rebuilt from a log. Give "
                "--task an arm-* task, or a file that extends one."
            )
    with closing(task.changed({"variety": 0}).make(1)) as env:
        rules: ArmRules = getattr(env, "rules")  # noqa: B009
        return rules


def _compared(dataset: "Dataset", rules: "ArmRules", task: str) -> list[str]:
    """The observations to compare, once it is clear that the log fits the task."""
    from imitate.robot.identifying.identification import SENSED

    logged, poses = dataset.spec.observations, [f"{n}_pose" for n in rules.parameters.objects]
    names = [name for name in (*SENSED, *poses) if name in logged or name == "joint_positions"]
    needed = replace(rules.spec, observations={n: rules.spec.observations[n] for n in names})
    if found := conflicts(needed, dataset.spec):
        raise InputError(
            f"{dataset.path} does not fit {task}, since in the log {'; '.join(found[:3])}. Record "
            "it with the task's actions, rate and joint_positions, or give another --task."
        )
    if untracked := [name for name in poses if name not in logged]:
        log.warning(
            f"warning    the log lacks {', '.join(untracked)}, so contact there cannot be simulated"
        )
    tracked = [name for name in logged if name.endswith("_pose")]
    if strange := [name for name in tracked if name not in rules.spec.observations]:
        log.warning(
            f"warning    the log has {', '.join(strange)}, which {task} lacks. If the arm touches "
            "that, the fit will be wrong: give the --task that it was recorded in"
        )
    return names


def _stretches(
    dataset: "Dataset", mask: str | None, names: list[str], rules: "ArmRules", most: float
) -> "list[Stretch]":
    from imitate.robot.identifying.stretches import stretches

    taken: list[Stretch] = []
    episodes = map(dataset.read, dataset.ids(mask))
    for stretch in (s for each in episodes for s in stretches(each, names, rules.spec.rate or 0)):
        if len(taken) >= FEWEST_STRETCHES and _seconds(taken, rules.spec) >= most:
            log.info(f"using the first {most:g} s of the log; --log-seconds takes more")
            break
        taken.append(stretch)
    if len(taken) < FEWEST_STRETCHES:
        raise InputError(
            f"{dataset.path} has only {_seconds(taken, rules.spec):.1f} s of finite steps that "
            f"follow one another at {rules.spec.rate:g} Hz. Record 20 s or more, best a minute."
        )
    return taken


def _seconds(stretches: "list[Stretch]", spec: Spec) -> float:
    return sum(len(each.actions) for each in stretches) / (spec.rate or math.nan)


def _write(result: Identification, source: object) -> None:
    from imitate.envs.task_writing import base_parameters, write_task

    inherited, parameters = base_parameters(result.task), dict[str, Any]()
    for path, value in result.parameters.items():
        table, _, key = path.partition(".")
        others = parameters.get(table, inherited.get(table, {}))
        parameters[table] = others | {key: value} if key else value
    rough = ", ".join(path for path in result.undetermined if path in result.parameters)
    left = ", ".join(path for path in result.undetermined if path not in result.parameters)
    notes = (
        f"Identified from {source}.",
        rough and f"Not determined, but these fit the log better than before: {rough}.",
        left and f"Not determined, and so left as they were: {left}.",
        result.caution,
    )
    write_task(Path(result.out), result.task, parameters, "\n".join(filter(None, notes)))
