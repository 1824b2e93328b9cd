"""Which numbers are rotations, and which actions are targets for where the robot is.

The Spec is believed where it says. Most files do not, and there the demonstrations show it.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from imitate.core.spec import Array, Feature
from imitate.learn.demonstrations import Demonstrations
from imitate.policy.architecture import Anchor
from imitate.policy.inputs import Input

NEAR = 0.2
"""The most that a target's mean squared distance from its anchor can be, over its variance."""
SMOOTH = 0.4
"""The most that a position usually moves in a step, over its deviation."""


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

    def is_read(part: Input) -> bool:
        named = (chosen for chosen in sample.inputs if chosen.name == part.name)
        return any(chosen.start <= part.start and part.stop <= chosen.stop for chosen in named)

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
    """
    excluded = {
        component
        for group in sample.spec.groups or ()
        if group.space == "gripper" or group.mode not in (None, "absolute")
        for component in range(group.start, group.stop)
    }
    vectors = [i for i in sample.inputs if sample.spec.observations[i.name].kind == "vector"]
    places = [(i.name, column) for i in vectors for column in range(i.start, i.stop)]
    if not places:
        return ()
    rows = slice(None, None, 1 + len(sample.actions) // 4096)
    seen, before = (
        np.hstack([sample.observations[i.name][at, i.columns] for i in vectors])
        for at in (rows, sample.shifted(-1)[rows])
    )
    is_jumpy = np.median(np.abs(seen - before), axis=0) > SMOOTH * seen.std(axis=0)
    anchors = []
    for component in sorted(set(components) - excluded):
        target = sample.actions[rows, component, None].astype(float)
        gaps, variance = target - seen, target.var()
        if component in angles:
            gaps, variance = _wrapped(gaps), -2 * np.log(abs(np.exp(1j * target).mean()))
        distances = np.where(is_jumpy, np.inf, (gaps**2).mean(axis=0))
        if distances.min() < NEAR * variance:
            anchors.append(Anchor(component, *places[distances.argmin()]))
    return tuple(anchors)


def _wrapped(angles: Array) -> Array:
    return (angles + math.pi) % math.tau - math.pi


def _wrapping(values: Array, previous: Array) -> list[int]:
    """Columns that span one turn and move smoothly, except that they leap from end to end."""
    steps, span = values - values[previous], np.ptp(values, axis=0)
    spans_a_turn = (0.95 * math.tau < span) & (span < 1.001 * math.tau)
    leaps = (np.abs(steps) > 0.9 * math.tau).any(axis=0)
    is_smooth = (np.abs(_wrapped(steps)) > 1).mean(axis=0) < 0.01
    return np.flatnonzero(spans_a_turn & leaps & is_smooth).tolist()


def _quaternions(name: str, feature: Feature, values: Array, previous: Array) -> Iterator[int]:
    """A unit length alone is not enough: the sign of a direction or of (sin, cos) matters."""
    if feature.quaternions is not None:
        yield from (quaternion.start for quaternion in feature.quaternions)
        return
    first = 0
    while first + 4 <= values.shape[1]:
        four = values[:, first : first + 4]
        if np.allclose((four**2).sum(axis=1), 1, atol=0.01) and (
            "quat" in name.lower() or ((four * four[previous]).sum(axis=1) < -0.95).any()
        ):
            yield first
            first += 3
        first += 1
