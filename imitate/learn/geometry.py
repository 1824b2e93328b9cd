"""Which numbers are rotations, and which actions are targets for where the robot is.

The Spec is believed where it says. Most files do not, and there the demonstrations show it.
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from imitate.core.angles import wrapped
from imitate.core.spec import Array, Feature
from imitate.data.action_checks import may_be_gripper
from imitate.learn.demonstrations import Demonstrations
from imitate.policy.architecture import Anchor, Bearing
from imitate.policy.inputs import Input

NEAR = 0.2
"""The most that a target's mean squared distance from its anchor can be, over its variance."""
SMOOTH = 0.4
"""The most that a position usually moves in a step, over its deviation."""
STALLED = 0.05
"""The most steps, as a share, in which a free part stands still well short of its target."""
RATE = 0.9
"""A column is a velocity if it has this correlation with the steps of another."""


def observed_rotations(sample: Demonstrations) -> tuple[tuple[Input, ...], tuple[Input, ...]]:
    """The angles and the quaternions among the inputs."""
    angles, quaternions, previous = [], [], sample.shifted(-1)
    for name, values in sample.observations.items():
        feature = sample.spec.observations[name]
        if feature.kind == "vector":
            turning = _wrapping(values, previous) if feature.angles is None else feature.angles
            angles += [Input(name, column, column + 1) for column in turning]
            fours = _quaternions(name, feature, values, previous)
            quaternions += [Input(name, first, first + 4) for first in fours]
    is_read = partial(Input.is_within, inputs=sample.inputs)
    return tuple(filter(is_read, angles)), tuple(filter(is_read, quaternions))


def action_rotations(sample: Demonstrations) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The angles, if they do wrap around in the data, and the first column of each quaternion."""
    action, previous = sample.spec.action, sample.shifted(-1)
    if action.kind != "vector":
        return (), ()
    wrapping = _wrapping(sample.actions, previous)
    angles = [column for column in wrapping if action.angles is None or column in action.angles]
    return tuple(angles), tuple(_quaternions("", action, sample.actions, previous))


def find_anchors(
    sample: Demonstrations, components: Sequence[int], angles: Sequence[int]
) -> tuple[Anchor, ...]:
    """For each of these components that is a target, the input that follows it most closely.

    A gripper has none: its opening stops at whatever it holds, while its target must stay beyond.
    Nor is a velocity or the last action one, since offsets from those would only add up errors.
    """
    spec = sample.spec
    excluded = {component for component in components if may_be_gripper(spec, component)} | {
        component
        for group in spec.groups or ()
        if group.mode not in (None, "absolute")
        for component in range(group.start, group.stop)
    }
    vectors = [
        chosen
        for chosen in sample.inputs
        if spec.observations[chosen.name].kind == "vector" and "action" not in chosen.name.lower()
    ]
    places = [(i.name, column) for i in vectors for column in range(i.start, i.stop)]
    if not places:
        return ()
    rows = slice(None, None, 1 + len(sample.actions) // 4096)
    seen, before = (
        np.hstack([sample.observations[i.name][at, i.columns] for i in vectors])
        for at in (rows, sample.shifted(-1)[rows])
    )
    steps = seen - before
    is_jumpy = np.median(np.abs(steps), axis=0) > SMOOTH * seen.std(axis=0)
    anchors = []
    for component in sorted(set(components) - excluded):
        target = sample.actions[rows, component, None].astype(float)
        gaps, variance = target - seen, target.var()
        if component in angles:
            gaps, variance = wrapped(gaps), -2 * np.log(abs(np.exp(1j * target).mean()))
        distances = np.where(is_jumpy, np.inf, (gaps**2).mean(axis=0))
        if distances[best := distances.argmin()] < NEAR * variance:
            stalls = np.abs(gaps[:, best]) > np.maximum(variance**0.5 / 5, 50 * abs(steps[:, best]))
            if stalls.mean() <= STALLED and not _is_rate(seen[:, best], np.delete(steps, best, 1)):
                anchors.append(Anchor(component, *places[best]))
    return tuple(anchors)


def _is_rate(values: Array, steps: Array) -> bool:
    values, steps = values - values.mean(), steps - steps.mean(axis=0)
    lengths = np.linalg.norm(values) * np.linalg.norm(steps, axis=0)
    return bool((values @ steps > RATE * lengths).any())


def find_bearings(
    sample: Demonstrations, angles: Sequence[Input], anchors: Sequence[Anchor]
) -> tuple[Bearing, ...]:
    """Each (x, y, angle) that lies among the first two coordinates of the robot's own position.

    Contact goes the same way wherever it happens, which only the object's own frame shows.
    """
    if len(anchors) < 2:
        return ()
    x, y = anchors[:2]
    if (x.observation, x.column + 1) != (y.observation, y.column):
        return ()
    robot = Input(x.observation, x.column, y.column + 1)
    taken = [
        *angles,
        Input(robot.name, x.column, y.column),
        Input(robot.name, y.column, robot.stop),
    ]

    def is_pose(angle: Input) -> bool:
        place = Input(angle.name, angle.start - 2, angle.start)
        clashes = (i.name == place.name and place.start <= i.start < place.stop for i in taken)
        return (
            place.is_within(sample.inputs)
            and not any(clashes)
            and share_a_space(sample, place, robot)
        )

    return tuple(Bearing(Input(a.name, a.start - 2, a.stop), robot) for a in angles if is_pose(a))


def share_a_space(sample: Demonstrations, *parts: Input) -> bool:
    """Whether two inputs look like points in one space, as a goal and an object do."""
    first, second = (sample.observations[part.name][:, part.columns] for part in parts)
    kinds = {sample.spec.observations[part.name].kind for part in parts}
    if first.shape != second.shape or kinds != {"vector"}:
        return False
    spreads = np.linalg.norm(first.std(axis=0)), np.linalg.norm(second.std(axis=0))
    apart = np.linalg.norm(first.mean(axis=0) - second.mean(axis=0))
    return bool(apart < sum(spreads) and max(spreads) < 5 * min(spreads))


def _wrapping(values: Array, previous: Array) -> list[int]:
    """Columns that span one turn and move smoothly, except that they leap from end to end."""
    steps, span = values - values[previous], np.ptp(values, axis=0)
    spans_a_turn = (0.95 * math.tau < span) & (span < 1.001 * math.tau)
    leaps = (np.abs(steps) > 0.9 * math.tau).any(axis=0)
    is_smooth = (np.abs(wrapped(steps)) > 1).mean(axis=0) < 0.01
    return np.flatnonzero(spans_a_turn & leaps & is_smooth).tolist()


def _quaternions(name: str, feature: Feature, values: Array, previous: Array) -> Iterator[int]:
    """A unit length alone is not enough: the sign of a direction or of (sin, cos) matters."""
    if feature.quaternions is not None:
        yield from (quaternion.start for quaternion in feature.quaternions)
        return
    errors = {}
    for first in range(values.shape[1] - 3):
        four = values[:, first : first + 4]
        error = np.abs((four**2).sum(axis=1) - 1).max()
        # A gripper at ±1 beside three small turns has unit length and changes its sign, too.
        is_switch = (np.abs(four) == 1).all(axis=0).any()
        flips = not is_switch and ((four * four[previous]).sum(axis=1) < -0.95).any()
        if error <= 0.01 and (flips or "quat" in name.lower()):
            errors[first] = error
    # A small neighbour can pass for a component that is near 0, but it fits less well.
    found: list[int] = []
    for first in sorted(errors, key=errors.__getitem__):
        if all(abs(first - other) >= 4 for other in found):
            found.append(first)
    yield from sorted(found)
