"""A dataset at a lower rate: recorded observations, and actions that lead from each to the next."""

import math
import re
from dataclasses import replace
from typing import Any

import numpy as np

from imitate.core.episode import LABEL, Episode
from imitate.core.errors import InputError
from imitate.core.spec import ActionGroup, Array, Feature, Spec
from imitate.data.dataset import Dataset
from imitate.data.edits import at_rows, changed, require_known

MODES = ("absolute", "delta", "velocity", "effort")
EXAMPLE = "--action-modes delta:6,absolute:1"


def with_modes(dataset: Dataset, text: str) -> Dataset:
    """Say what the action means: one mode for all of it, or MODE:COUNT for each part in turn."""
    size, stated = dataset.spec.action.size, dataset.spec.groups or ()
    groups: list[ActionGroup] = []
    for item in text.split(","):
        if not (match := re.fullmatch(r"\s*(\w+)(?::([1-9]\d{0,8}))?\s*", item)):
            raise InputError(f"'{item}' is not MODE or MODE:COUNT. Write it as in {EXAMPLE}.")
        mode: Any = match[1]
        require_known("action mode", [mode], MODES)
        start = groups[-1].stop if groups else 0
        stop = start + int(match[2] or size)
        same = (group for group in stated if (group.start, group.stop) == (start, stop))
        group = next(same, ActionGroup(f"part{len(groups) + 1}", start, stop))
        groups.append(replace(group, mode=mode))
    if groups[-1].stop != size:
        raise InputError(
            f"--action-modes covers {groups[-1].stop} components, but the action of "
            f"{dataset.path} has {size}. Make the counts add up to that."
        )
    for group in (group for group in stated if group.mode):
        if set(_modes(size, groups)[group.start : group.stop]) != {group.mode}:
            raise InputError(
                f"{dataset.path} says that its '{group.name}' is {group.mode}. Correct "
                "--action-modes, or leave it out."
            )
    is_known = all(_modes(size, stated))
    return dataset if is_known else replace(dataset, spec=replace(dataset.spec, groups=(*groups,)))


def resample(dataset: Dataset, rate: float) -> Dataset:
    """Each new step spans whole old ones, so no observation is invented.

    Over that span an absolute action is the last, a delta the sum, and a velocity or effort has
    the same integral over time. Rewards add up.
    """
    spec = dataset.spec
    if spec.rate is None:
        raise InputError(f"{dataset.path} does not state its rate. Give it with --rate.")
    if math.isclose(factor := spec.rate / rate, 1, rel_tol=0.01):
        return dataset
    if factor < 1:
        raise InputError(
            f"{dataset.path} is at {spec.rate:g} Hz, and {rate:g} Hz would need observations that "
            "were never made. Resample to a lower rate, or record at a higher one."
        )
    modes = _modes(spec.action.size, spec.groups or ())
    _require_meaning(dataset, modes)

    def rows(steps: int) -> Array:
        nearest = np.rint(np.arange(0, steps, factor)).astype(int)
        return np.append(nearest[nearest < steps], steps)

    def thinned(_: str, episode: Episode) -> Episode:
        chosen = rows(len(episode))

        def joined(actions: Array) -> Array:
            return _joined(actions, chosen, modes, factor, spec.action)

        if not len(episode):
            return episode
        new, proposed, rewards = at_rows(episode, chosen), episode.proposed_actions, episode.rewards
        if LABEL in episode.extras:
            raise InputError(
                f"{dataset.path} holds a teacher's labels, each of which is for one step at "
                f"{spec.rate:g} Hz. Resample the demonstrations, and gather corrections again."
            )
        return replace(
            new,
            actions=joined(episode.actions),
            proposed_actions=None if proposed is None else joined(proposed),
            rewards=None if rewards is None else np.add.reduceat(rewards, chosen[:-1]),
        )

    steps = {entry.id: len(rows(entry.steps)) - 1 for entry in dataset.entries}
    return replace(changed(dataset, thinned, steps), spec=_spec_at(spec, rate, modes, factor))


def _modes(size: int, groups: Any) -> Array:
    """Each component's mode, or an empty string."""
    modes = np.full(size, "", object)
    for group in groups:
        modes[group.start : group.stop] = group.mode or ""
    return modes


def _require_meaning(dataset: Dataset, modes: Array) -> None:
    action = dataset.spec.action
    if not all(modes):
        raise InputError(
            f"{dataset.path} does not say whether its actions are absolute, delta, velocity or "
            f"effort, and each is resampled differently. Say so for all {action.size} components, "
            f"as in --action-modes absolute or {EXAMPLE}."
        )
    is_whole = action.kind == "discrete" or np.dtype(action.dtype).kind != "f"
    summed = modes != "absolute"
    if (is_whole and summed.any()) or any(summed[q.start] for q in action.quaternions or ()):
        raise InputError(
            f"the actions of {dataset.path} are whole numbers or quaternions, which cannot be "
            "added up. Take positions instead, with --actions next:NAME --action-modes absolute."
        )


def _joined(actions: Array, rows: Array, modes: Array, factor: float, feature: Feature) -> Array:
    flat = actions.reshape(len(actions), feature.size)
    # What lay beyond the bounds moved nothing.
    executed = np.clip(flat, *np.reshape(feature.bounds(), (2, -1)))
    sums = np.add.reduceat(executed, rows[:-1])
    relative = np.where(modes == "delta", sums, sums / factor)
    values = np.where(modes == "absolute", flat[rows[1:] - 1], relative)
    return values.astype(actions.dtype).reshape(len(values), *feature.shape)


def _spec_at(spec: Spec, rate: float, modes: Array, factor: float) -> Spec:
    """A longer step can hold a larger change."""
    longest = math.ceil(factor - 1e-9)
    scales = [{"absolute": 1, "delta": longest}.get(mode, longest / factor) for mode in modes]

    def widened(bounds: tuple[float | None, ...] | None, wider: Any) -> Any:
        pairs = zip(bounds or (), scales, strict=False)
        return bounds and tuple(b and wider(b, b * scale) for b, scale in pairs)

    low, high = widened(spec.action.low, min), widened(spec.action.high, max)
    return replace(spec, action=replace(spec.action, low=low, high=high), rate=rate)
