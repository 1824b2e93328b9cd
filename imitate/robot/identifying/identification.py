"""From stretches of a log to an arm task's parameters, and how well the log tells each."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy.sparse.csgraph import connected_components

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
from imitate.robot.identifying.uncertainty import FLAT, Surroundings

OFFSETS = {"friction": 0.01, "damping": 2.0, "joint_friction": 0.5, "delay": 0.1}
"""The unknowns are the logarithms of the parameters plus these, which lets them reach zero."""
LARGEST_DEVIATION = 0.05
"""Of an unknown that counts as determined. Twice this is about a tenth of the parameter."""
MEMORY = 3
"""Objects are compared by how they move in so many steps."""
SENSED = ("joint_positions", "ee_pose", "gripper", "force", "torque")
"""Of the robot itself. Whatever else is compared is the pose of an object."""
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
    """Of about 95%, if the model is otherwise right. None if the log does not narrow it down."""
    is_determined: bool
    """Whether the interval reaches no further than about a tenth."""
    tied_to: list[str]
    """If it is not determined: others, of which knowing any would help much."""
    is_adopted: bool
    """Whether it is determined, or `before` clearly fits worse."""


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
            found = shooting.misses(named)
            return np.concatenate([_telling(*each, shooting.owners) for each in found.items()], 2)

        floors = np.concatenate(list(noise.values())) / 2
        problem = Problem(misses, start, low, high, floors, shooting.owners)
        found, curvature = fit(problem, tick)
        around = Surroundings(problem, found)
        # Stronger servos move heavier objects alike: a valley too narrow for the fit to follow.
        found, doubts = around.slide(np.isin(tables, ("mass", "gains")) * ("gains" in tables))
        doubts = doubts + around.covariance(curvature)
        deviations, ties = np.sqrt(np.diagonal(doubts)), _ties(doubts)
        is_determined, is_adopted = (deviations <= LARGEST_DEVIATION for _ in range(2))
        # Those that make up for one another go back together, or the fit would surely suffer.
        _, groups = connected_components(ties & ~is_determined, directed=False)
        undone = np.where(groups[:, None] == groups, start, found)
        is_adopted[~is_determined] = around.are_worse(undone[~is_determined])
        tick()
    paths = np.array(list(before))
    best, least, most = (values(found + by * deviations) for by in (0, -2, 2))
    return {
        path: Estimate(
            before[path],
            best[index],
            (least[index], most[index]) if deviations[index] < FLAT / 2 else None,
            bool(is_determined[index]),
            paths[ties[index]].tolist(),
            bool(is_adopted[index]),
        )
        for index, path in enumerate(before)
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


def _telling(name: str, misses: Array, owners: Array) -> Array:
    """One observation's misses, less what lingers whatever the parameters are."""
    if name in ("joint_positions", "ee_pose"):
        # The noise of a stretch's first reading shifts all of it, which would pass for a load.
        _, firsts, lengths = np.unique(owners, return_index=True, return_counts=True)
        return misses - (np.add.reduceat(misses, firsts, axis=1) / lengths[:, None])[:, owners]
    if name in SENSED:
        return misses
    # An object that has bounced the wrong way stays misplaced, which must count only once.
    is_same = owners[MEMORY:] == owners[:-MEMORY]
    return misses - np.pad(misses[:, :-MEMORY] * is_same[:, None], [(0, 0), (MEMORY, 0), (0, 0)])


def _ties(doubts: Array) -> Array:
    """Whether each row's unknown is in a doubt which knowing the column's would at least halve."""
    variances = np.diagonal(doubts)
    explained = doubts**2 / np.outer(variances, variances) - np.eye(len(doubts))
    return np.asarray((explained >= 3 / 4) & (variances > LARGEST_DEVIATION**2)[:, None])
