"""Policies shown recorded observations, and how far their actions are from the recorded ones."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from imitate.core.actor import Actor
from imitate.core.angles import wrapped
from imitate.core.episode import Episode
from imitate.core.spec import Array, Arrays, Feature
from imitate.data.formats.lazy_frames import batches


@dataclass(frozen=True)
class Comparison:
    """One episode's actions, each (steps, components)."""

    id: str
    recorded: Array
    """What training would be taught: a teacher's labels where there are any."""
    counted: Array
    """Whether each step is scored. The first is not, since the baseline has nothing to repeat."""
    predicted: list[Array]
    """By each policy."""

    @property
    def repeated(self) -> Array:
        return np.concatenate([self.recorded[:1], self.recorded[:-1]])


def compare(episode_id: str, episode: Episode, predicted: list[Array]) -> Comparison:
    actions, taught = episode.teaching()
    recorded = actions.reshape(len(episode), -1)
    counted = np.append(False, taught[1:] & taught[:-1])
    return Comparison(episode_id, recorded.astype(float), counted, predicted)


def predict(
    actor: Actor, names: Sequence[str], episodes: Sequence[Episode], seeds: Sequence[int]
) -> list[Array]:
    """What `actor` does at each step of each episode, with its history and chunks as on a robot.

    It sees the observations in `names` as they were recorded, whatever it did before.
    """
    lengths = np.array([len(episode) for episode in episodes])
    streams = [_observations(episode, names) for episode in episodes]
    actions: list[list[Array]] = [[] for _ in episodes]
    actor.reset(np.arange(len(episodes)), seeds)
    for step in range(lengths.max()):
        worlds = np.flatnonzero(lengths > step)
        seen = [next(streams[world]) for world in worlds]
        batch = {name: np.stack([own[name] for own in seen]) for name in names}
        for world, action in zip(worlds, actor.decide(worlds, batch).actions, strict=True):
            actions[world].append(action.ravel())
    return [np.array(own, float) for own in actions]


def _observations(episode: Episode, names: Sequence[str]) -> Iterator[Arrays]:
    series = [batches(episode.observations[name], len(episode)) for name in names]
    for values in zip(*map(itertools.chain.from_iterable, series), strict=True):
        yield dict(zip(names, values, strict=True))


def errors(predicted: Array, recorded: Array, action: Feature) -> Array:
    """For each step and component: the distance, or for classes 1 if wrong and 0 if right."""
    if action.kind == "discrete":
        return (predicted != recorded).astype(float)
    difference, angles = predicted - recorded, list(action.angles or ())
    difference[:, angles] = wrapped(difference[:, angles])
    return np.abs(difference)


def typical(recorded: Array, action: Feature) -> Array:
    """The action that a policy blind to its observations would do best to take all the time."""
    if action.kind != "discrete":
        return np.median(recorded, axis=0)
    tallies = (np.unique(column, return_counts=True) for column in recorded.T)
    return np.array([values[counts.argmax()] for values, counts in tallies])
