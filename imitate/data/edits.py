"""Changes to a dataset. Each gives a new view, whose episodes are changed as they are read."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError, unknown
from imitate.core.progress import progress_bar
from imitate.core.seeds import choose_held_out
from imitate.core.spec import Array
from imitate.data.dataset import Dataset
from imitate.data.motion import Motion, idle_end, idle_start, steps_in

REST_SECONDS = 0.5
"""Of an idle end, this much stays, so that a policy still learns to stop."""


def keep(dataset: Dataset, ids: Collection[str]) -> Dataset:
    """Only these episodes. Masks and marks follow."""
    kept = set(ids)
    return replace(
        dataset,
        entries=[entry for entry in dataset.entries if entry.id in kept],
        masks={mask: [i for i in listed if i in kept] for mask, listed in dataset.masks.items()},
        marks={name: mark for name, mark in dataset.marks.items() if name in kept},
    )


def split(dataset: Dataset, share: float, seed: int) -> tuple[list[str], list[str]]:
    """Ids to train on, and a random `share` to hold out. Each side gets at least one."""
    ids = dataset.ids()
    if len(ids) < 2:
        raise InputError("one episode cannot be split. Keep or record more, or leave out --split.")
    is_held_out = choose_held_out(len(ids), share, seed)
    return np.array(ids)[~is_held_out].tolist(), np.array(ids)[is_held_out].tolist()


def rename(dataset: Dataset, names: Mapping[str, str]) -> Dataset:
    """Give observations new names. Those that the dataset lacks are passed over."""
    new_names = {old: names.get(old, old) for old in dataset.spec.observations}
    taken = list(new_names.values())
    for name in taken:
        # A file keeps "arm/pose" inside "arm", which then cannot be an array too.
        if sum(other == name or other.startswith(f"{name}/") for other in taken) > 1:
            raise InputError(f"{dataset.path} would have '{name}' twice. Choose another name.")

    def renamed(values: Mapping[str, Any]) -> dict[str, Any]:
        return {new: values[old] for old, new in new_names.items()}

    def load(episode_id: str) -> Episode:
        episode = dataset.read(episode_id)
        return replace(episode, observations=renamed(episode.observations))

    spec = replace(dataset.spec, observations=renamed(dataset.spec.observations))
    return replace(dataset, spec=spec, load=load)


def trim_idle(dataset: Dataset) -> Dataset:
    """Without the steps before anything happens, and most of those after. It reads the numbers.

    An episode in which nothing happens at all stays whole.
    """
    rest, spans = max(1, steps_in(REST_SECONDS, dataset.spec)), {}
    with progress_bar("finding idle steps", len(dataset.entries), "episodes") as bar:
        for episode_id in dataset.ids():
            episode = dataset.read(episode_id)
            spans[episode_id] = start, stop = 0, len(episode)
            if stop and (start := idle_start(motion := Motion.of(episode, dataset.spec))) < stop:
                spans[episode_id] = start, max(start + 1, stop - max(0, idle_end(motion) - rest))
            bar.update()
    return changed(
        dataset,
        lambda name, episode: _cut(episode, *spans[name]),
        {name: stop - start for name, (start, stop) in spans.items()},
    )


def shift_actions(dataset: Dataset, steps: int) -> Dataset:
    """Move every action that many steps later. Steps that are left without one go."""
    lost = abs(steps)
    if short := [entry.id for entry in dataset.entries if entry.steps <= lost]:
        raise InputError(f"episode {short[0]} has too few steps to shift. Add it to --drop.")

    def shifted(_: str, episode: Episode) -> Episode:
        start, kept = max(steps, 0), len(episode) - lost
        source = _cut(episode, start - steps, start - steps + kept)
        return replace(
            _cut(episode, start, start + kept),
            actions=source.actions,
            proposed_actions=source.proposed_actions,
            acted_by=source.acted_by,
        )

    return changed(dataset, shifted, {entry.id: entry.steps - lost for entry in dataset.entries})


def require_known(kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)


def changed(
    dataset: Dataset, change: Callable[[str, Episode], Episode], steps: Mapping[str, int]
) -> Dataset:
    """With `change` applied to each id and episode, which leaves it so many `steps`."""
    entries = [replace(entry, steps=steps[entry.id]) for entry in dataset.entries]
    return replace(dataset, entries=entries, load=lambda name: change(name, dataset.read(name)))


def at_rows(episode: Episode, rows: Array) -> Episode:
    """The episode with a step from each of these rows to the next. The last is its new end."""

    def pick(values: Any, chosen: Array) -> Any:
        if values is None:
            return None
        present = chosen[chosen < values.shape[0]]
        return values[present] if isinstance(values, np.ndarray) else _Picked(values, present)

    firsts = rows[:-1]
    return replace(
        episode,
        observations={name: pick(values, rows) for name, values in episode.observations.items()},
        timestamps=pick(episode.timestamps, rows),
        states=episode.states and {name: pick(v, rows) for name, v in episode.states.items()},
        actions=episode.actions[firsts],
        proposed_actions=pick(episode.proposed_actions, firsts),
        rewards=pick(episode.rewards, firsts),
        acted_by=pick(episode.acted_by, firsts),
        extras={name: values[firsts] for name, values in episode.extras.items()},
    )


def _cut(episode: Episode, start: int, stop: int) -> Episode:
    if (start, stop) == (0, len(episode)):
        return episode
    part = at_rows(episode, np.arange(start, stop + 1))
    # The world goes on after the new last step, so that is no terminal state.
    if stop < len(episode) and episode.terminated:
        return replace(part, terminated=False, truncated=True)
    return part


@dataclass(frozen=True)
class _Picked:
    """Some rows of images, which stay on disk."""

    source: Series
    rows: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.rows), *self.source.shape[1:]

    def __getitem__(self, steps: Any) -> Array:
        return self.source[self.rows[steps]]
