"""Dataset: episodes on disk, whatever their format."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from imitate.core.episode import Episode
from imitate.core.errors import InputError, unknown
from imitate.core.spec import Feature, Spec

Mark = Literal["good", "bad"]


@dataclass(frozen=True)
class Entry:
    """What is known of an episode without reading its arrays."""

    id: str
    steps: int
    """0 if the episode is too damaged to tell. Reading it says what is wrong."""
    success: bool | None = None
    seed: int | None = None
    partial: bool = False
    """Its recording was cut off, so it is not to be trained on unless a user asks."""


@dataclass(frozen=True)
class Dataset:
    """It holds no open file, so it needs no closing and can cross into other processes."""

    path: Path
    format: str
    spec: Spec
    task: str | None
    entries: list[Entry]
    masks: dict[str, list[str]]
    """Named lists of episode ids."""
    load: Callable[[str], Episode]
    """The format's own reader, by id. Use `read`, which checks the id and what it returns."""
    marks: dict[str, Mark] = field(default_factory=dict)
    """What users think of episodes, by id."""

    def ids(self, mask: str | None = None, *, partial: bool = True) -> list[str]:
        """The ids of all episodes, or of those in a mask, in the order they were recorded.

        `partial=False` leaves out the episodes whose recording was cut off.
        """
        wanted = [entry.id for entry in self.entries if partial or not entry.partial]
        if mask is None:
            return wanted
        if mask not in self.masks:
            raise InputError(f"{self.path}: {unknown('mask', mask, self.masks)}")
        chosen = set(self.masks[mask])
        if absent := chosen.difference(entry.id for entry in self.entries):
            raise InputError(
                f"{self.path}: the mask '{mask}' lists the episode {min(absent)}, which is not in "
                "the dataset. Correct the mask, or restore the episode."
            )
        return [episode_id for episode_id in wanted if episode_id in chosen]

    def require_episode(self, episode_id: str) -> None:
        if episode_id not in self._known:
            raise InputError(f"{self.path}: {unknown('episode', episode_id, self._known)}")

    @functools.cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.ids())

    def read(self, episode_id: str) -> Episode:
        self.require_episode(episode_id)
        episode = self.load(episode_id)
        if fault := shape_fault(episode, self.spec):
            raise InputError(
                f"{self.path}: in episode {episode_id}, {fault}. Repair or remove that episode, or "
                "leave it out with --skip-bad."
            )
        return episode


def shape_fault(episode: Episode, spec: Spec) -> str | None:
    """How an episode's arrays disagree with the Spec or with each other, if they do."""
    steps = len(episode)

    def fault(name: str, shape: tuple[int, ...], feature: Feature, extra_rows: int) -> str | None:
        if shape[1:] != feature.shape:
            return (
                f"each step of '{name}' has shape {list(shape[1:])}, but the dataset's shape for "
                f"it is {list(feature.shape)}"
            )
        if not steps <= shape[0] <= steps + extra_rows:
            return f"'{name}' has {shape[0]} rows for {steps} actions"
        return None

    for name, feature in spec.observations.items():
        if name not in episode.observations:
            return f"'{name}' is missing, though the dataset has it"
        if found := fault(name, episode.observations[name].shape, feature, extra_rows=1):
            return found
    if episode.rewards is not None and len(episode.rewards) != steps:
        return f"there are {len(episode.rewards)} rewards for {steps} actions"
    return fault("actions", episode.actions.shape, spec.action, extra_rows=0)
