"""What is wrong with a dataset's actions as a whole."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from imitate.core.spec import ActionGroup, Array, Spec
from imitate.data import response
from imitate.data.copies import copied_columns
from imitate.data.findings import some
from imitate.data.motion import Motion, observed_columns

LEAST_STEPS = 10
SATURATED = 0.6
"""The share of steps at its limits from which a component has lost the detail of its commands."""


def action_problems(
    spec: Spec, sample: Sequence[Motion], extremes: Motion, *, is_paired: bool
) -> Iterator[str]:
    """`extremes` has the lowest and the highest of every column, in all episodes. If each action
    `is_paired` with what it answered, a late effect is the robot's latency and no fault."""
    actions = np.vstack([motion.actions for motion in sample])
    if not actions.size or len(actions) < LEAST_STEPS:
        return
    if not extremes.spans().actions.any():
        cure = "Record the commands, or take the next joint positions with --actions next:NAME."
        if not extremes.spans().observed.any():
            cure = "No vector observation changes either. Check the robot's link, and record again."
        yield (
            "the actions are constant: they never change in any episode, so there is nothing to "
            f"learn. {cure}"
        )
        return
    observed = np.vstack([motion.observed for motion in sample])
    copies = copied_columns(observed, actions)
    if copies:
        yield (
            f"the observation {_slices(spec, copies)} is a copy of the action in the same step, "
            "which a policy will not have when it acts. Training leaves it out unless --obs names "
            "it. If these are measured positions, use --actions next:NAME."
        )
    correlations = response.responses(sample)
    if correlations is not None:
        correlations[..., copies] = 0
        if (delay := response.delay_of(correlations)) < 0 or not is_paired:
            yield from _shifted(delay)
    if spec.action.kind != "discrete" and np.dtype(spec.action.dtype).kind == "f":
        yield from _stuck(spec, sample, extremes, correlations)
        yield from _saturated(spec, actions, extremes.actions)
        yield from _out_of_bounds(spec, extremes.actions)


def component_names(spec: Spec, components: Sequence[int] | Array) -> list[str]:
    names = spec.action.names
    return [f"action[{c}]" + (f" ({names[c]})" if names else "") for c in components]


def _shifted(delay: int) -> Iterator[str]:
    if delay < 0:
        yield (
            f"the actions look shifted by {'one step' if delay == -1 else 'two steps'} throughout: "
            "the robot moves before it is told to. Realign them with `imitate data edit "
            f"--shift-actions {delay}`."
        )
    # A longer wait is what many a real robot has.
    if delay == 1:
        yield (
            "the actions look shifted by one step throughout: each takes effect only with the "
            "next. Unless the robot has that delay, use `imitate data edit --shift-actions 1`."
        )


def _stuck(
    spec: Spec, sample: Sequence[Motion], extremes: Motion, correlations: Array | None
) -> Iterator[str]:
    """A task need not use every component, so a constant one must give some other sign."""
    values, is_constant = extremes.actions[0], extremes.spans().actions[0] == 0
    travel = np.mean([motion.spans().observed[0] for motion in sample], axis=0)

    def is_stuck(component: int) -> bool:
        mode, value = _group(spec, component).mode, values[component]
        is_resting = value == 0 or mode == "absolute" or may_be_gripper(spec, component)
        return not is_resting or _moves_anyway(spec, component, travel, correlations)

    if stuck := [c for c in np.flatnonzero(is_constant).tolist() if is_stuck(c)]:
        names = component_names(spec, stuck)
        listed = some([f"{name} at {values[c]:.3g}" for name, c in zip(names, stuck, strict=True)])
        yield (
            f"part of the action is constant in all episodes, and looks lost rather than unused: "
            f"{listed}. Check that the recorder saves it, or name other actions with --actions."
        )


def _moves_anyway(spec: Spec, component: int, spans: Array, correlations: Array | None) -> bool:
    """Whether its neighbours drive consecutive columns, and the one left for it moves as well."""
    if correlations is None:
        return False
    drivers, columns = np.nonzero(response.driven_columns(correlations))
    offsets, owners = columns - drivers, [name for name, _ in observed_columns(spec)]
    for offset in set(offsets.tolist()):
        neighbours, own = drivers[offsets == offset], component + offset
        if len(neighbours) < 2 or not 0 <= own < len(spans):
            continue
        # x, y and z come together, but what follows the last of them could be anything.
        is_among = component < max(3, neighbours.max())
        is_alike = {owners[c] for c in neighbours + offset} == {owners[own]}
        if is_among and is_alike and spans[own] > 0.25 * np.median(spans[neighbours + offset]):
            return True
    return False


def _saturated(spec: Spec, actions: Array, extremes: Array) -> Iterator[str]:
    bounds = np.reshape(spec.action.bounds(), (2, -1))
    low, high = np.where(np.isfinite(bounds), bounds, extremes)
    # Zero is rest, even where it is the lowest value.
    shares = (((actions <= low) | (actions >= high)) & (actions != 0)).mean(axis=0)
    found = [
        component
        for component in np.flatnonzero((shares > SATURATED) & (extremes[0] < extremes[1])).tolist()
        if not may_be_gripper(spec, component) and not _is_switch(actions[:, component])
    ]
    if found:
        names = component_names(spec, found)
        listed = some([f"{n} in {shares[c]:.0%}" for n, c in zip(names, found, strict=True)])
        yield (
            f"the actions are saturated, at their limits for most of all episodes: {listed} of "
            "steps. Lower the controller's gain or widen the limits, and record again."
        )


def _out_of_bounds(spec: Spec, extremes: Array) -> Iterator[str]:
    low, high = np.reshape(spec.action.bounds(), (2, -1))
    excess = np.maximum(low - extremes[0], extremes[1] - high)
    if len(found := np.flatnonzero(excess > 0.01 * np.abs(extremes).max(axis=0))):
        yield (
            f"the actions pass the bounds that the dataset states, by up to {excess.max():.3g}: "
            f"{some(component_names(spec, found))}. Check their units, or correct the bounds."
        )


def _group(spec: Spec, component: int) -> ActionGroup:
    groups = (group for group in spec.groups or () if group.start <= component < group.stop)
    return next(groups, ActionGroup("action", 0, spec.action.size))


def may_be_gripper(spec: Spec, component: int) -> bool:
    """Where a file does not say, by the custom that a gripper comes last in each arm's part."""
    if space := _group(spec, component).space:
        return space == "gripper"
    size, names = spec.action.size, spec.action.names
    is_named = names is not None and "grip" in names[component].lower()
    return (
        is_named or (size > 2 and component + 1 == size) or (size > 7 and component + 1 == size / 2)
    )


def _is_switch(values: Array) -> bool:
    """A button, or keys that push either way and leave it at rest between."""
    distinct = np.unique(values)
    return len(distinct) <= 3 and 0 in distinct


def _slices(spec: Spec, columns: list[int]) -> str:
    """Columns of `Motion.observed`, as --obs would name them."""
    places, parts = observed_columns(spec), []
    runs = itertools.groupby(
        enumerate(columns), lambda pair: (places[pair[1]][0], pair[1] - pair[0])
    )
    for (name, _), run in runs:
        own = [places[column][1] for _, column in run]
        is_whole = len(own) == spec.observations[name].size
        parts.append(name if is_whole else f"{name}[{own[0]}:{own[-1] + 1}]")
    return some(parts)
