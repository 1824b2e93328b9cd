"""From stretches of a log to an arm task's parameters, and how well the log tells each."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import cast

import numpy as np

from imitate.core.errors import unknown
from imitate.core.spec import Array, Arrays
from imitate.envs.arm.rules import ArmRules
from imitate.envs.batched import BatchedEnv
from imitate.envs.drawn import ends
from imitate.envs.dynamics import LIMITS
from imitate.envs.physics import TABLES
from imitate.envs.task import Task
from imitate.robot.identifying.fitting import WIDTHS, Problem, fit
from imitate.robot.identifying.shooting import Shooting
from imitate.robot.identifying.stretches import Stretch
from imitate.robot.identifying.uncertainty import covariance

OFFSETS = {"friction": 0.01, "damping": 2.0, "joint_friction": 0.5, "delay": 0.1}
"""The unknowns are the logarithms of the parameters plus these, which lets them reach zero."""
LARGEST_DEVIATION = 0.1
"""Of an unknown that counts as determined: about a tenth of the parameter."""
STEADY = {"variety": 0, "noise": {}, "nudge": None}
WORLDS = 256
ROUNDS = len(WIDTHS) + 1
LEAST_NOISE = {"force": 0.05, "torque": 0.002, "gripper": 0.002}
LEAST_POSITION_NOISE = 1e-4
"""No log is matched more closely than these, in the observations' own units."""


@dataclass(frozen=True)
class Estimate:
    before: float
    value: float
    """What fits best, which means little unless it has an interval."""
    interval: tuple[float, float] | None
    """Of about 95%, if the model is otherwise right. None if the log does not determine it."""
    tied_to: list[str]
    """If it is not determined: others, of which knowing any would determine it."""


def present_values(rules: ArmRules) -> dict[str, float]:
    """All that can be fitted, as the task has it. A range counts as its middle."""
    nominal = {path: each.nominal for path, each in rules.quantities.items()} | {"delay": 0.0}
    return nominal | _given(rules)


def choose(rules: ArmRules, wanted: Sequence[str]) -> list[str]:
    """Paths, from paths and names of whole tables. By default, all but the finer parts."""
    offered = list(present_values(rules))
    finer = {"gripper", *rules.parameters.arm.joints}
    usual = [
        path
        for path in offered
        if path.partition(".")[2] not in finer
        if not path.startswith("friction.") or path.replace("friction", "mass", 1) in offered
    ]
    chosen = [] if wanted else usual
    for name in wanted:
        within = [name] if name in offered else [p for p in usual if p.startswith(f"{name}.")]
        if not within:
            raise unknown("parameter to fit", name, offered)
        chosen += within
    return list(dict.fromkeys(chosen))


def sensor_noise(stretches: Sequence[Stretch]) -> Arrays:
    """Each component's deviation, from third differences, which smooth motion hardly has."""
    noise = {}
    for name in stretches[0].observations:
        jerks = np.concatenate([np.diff(each.observations[name], 3, axis=0) for each in stretches])
        deviation = np.median(np.abs(jerks), axis=0) / (0.6745 * np.sqrt(20))
        noise[name] = np.maximum(deviation, LEAST_NOISE.get(name, LEAST_POSITION_NOISE))
    return noise


def estimates(
    task: Task,
    before: dict[str, float],
    stretches: Sequence[Stretch],
    noise: Arrays,
    tick: Callable[[], object],
) -> dict[str, Estimate]:
    """Of the parameters in `before`. `task` is one that `steadied` gave."""
    tables = [path.partition(".")[0] for path in before]
    limits = [LIMITS[table] for table in tables]
    offsets = np.array([OFFSETS.get(table, 0) for table in tables])
    low, high = np.log(np.transpose(limits) + offsets)
    start = np.log(np.array(list(before.values())) + offsets).clip(low, high)

    def values(unknowns: Array) -> list[float]:
        return np.clip(np.exp(unknowns.clip(low, high)) - offsets, *np.transpose(limits)).tolist()

    with closing(task.changed(dict(zip(before, limits, strict=True))).make(WORLDS)) as env:
        shooting = Shooting(cast(BatchedEnv, env), stretches, noise)

        def misses(guesses: Array) -> Array:
            named = [dict(zip(before, values(guess), strict=True)) for guess in guesses]
            return np.concatenate(list(shooting.misses(named).values()), axis=2)

        floors = np.concatenate(list(noise.values())) / 2
        problem = Problem(misses, start, low, high, floors, shooting.owners)
        found, curvature = fit(problem, tick)
        doubts = covariance(problem, found, curvature)
        tick()
    deviations, paths = np.sqrt(np.diagonal(doubts)), list(before)
    best, least, most = (values(found + by * deviations) for by in (0, -2, 2))
    return {
        path: Estimate(
            before[path],
            best[index],
            (least[index], most[index]) if deviations[index] <= LARGEST_DEVIATION else None,
            [paths[other] for other in _ties(doubts, index)],
        )
        for index, path in enumerate(paths)
    }


def steadied(task: Task) -> Task:
    """`task` with nothing left to chance but where things start."""
    with closing(task.changed(STEADY).make(1)) as env:
        return task.changed(STEADY | _given(cast(ArmRules, cast(BatchedEnv, env).rules)))


def errors(task: Task, stretches: Sequence[Stretch], noise: Arrays) -> dict[str, float]:
    """For each observation, the root of the mean squared miss, in its own units."""
    with closing(task.make(len(stretches))) as env:
        misses = Shooting(cast(BatchedEnv, env), stretches, noise).misses([{}])
    return {name: float(np.sqrt(np.mean(values**2))) for name, values in misses.items()}


def _given(rules: ArmRules) -> dict[str, float]:
    settings = rules.parameters.paths(*TABLES, "delay")
    return {path: sum(ends(setting)) / 2 for path, setting in settings.items()}


def _ties(doubts: Array, index: int) -> list[int]:
    variances = np.diagonal(doubts)
    if variances[index] <= LARGEST_DEVIATION**2:
        return []
    given_other = variances[index] - doubts[index] ** 2 / variances
    is_tied = given_other <= np.minimum(LARGEST_DEVIATION**2, variances[index] / 4)
    return [int(other) for other in np.flatnonzero(is_tied) if other != index]
