"""What the HDF5 formats with a group for each episode have in common."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError
from imitate.core.spec import SINGLE_OBSERVATION, Arrays, Spec
from imitate.data import hdf5, implied
from imitate.data.dataset import Entry
from imitate.data.hdf5 import Group, LayoutError, Numbers

Found = TypeVar("Found")
VOTERS = 5
MOST_STEPS = 10**8


def survey(names: Sequence[str], entry: Callable[[str], Entry]) -> list[Entry]:
    """A bad episode must not hide the rest: it counts no steps, and reading it says why."""
    if not names:
        raise LayoutError("it has no episodes. Record some, or give another dataset.")
    sound = {found.id: found for found in _where_possible(names, entry)}
    return [sound.get(name) or Entry(name, 0) for name in names]


def usual_spec(entries: list[Entry], spec_of: Callable[[str], Spec]) -> tuple[str, Spec]:
    """The Spec that most of the first episodes have, lest one odd episode condemn the rest, and
    an episode that has it."""
    names = [entry.id for entry in entries if entry.steps] or [entries[0].id]
    votes = list(islice(_where_possible(names, lambda name: (name, spec_of(name))), VOTERS))
    specs = [spec for _, spec in votes]
    return max(votes, key=lambda v: (specs.count(v[1]), v[1].action.size, len(v[1].observations)))


def _where_possible(names: Sequence[str], look: Callable[[str], Found]) -> Iterator[Found]:
    any_sound = False
    for name in names:
        with contextlib.suppress(InputError, *hdf5.DAMAGE):
            yield look(name)
            any_sound = True
    if not any_sound:
        yield look(names[0])  # This says what is wrong.


@dataclass(frozen=True)
class Layout:
    """The names that a format gives to the members of an episode's group."""

    observations: str
    actions: str
    reserved: tuple[str, ...]
    """Members with a meaning of their own. Any other array with a row a step is an extra."""
    next_observations: str | None = None

    def steps(self, group: Group) -> int:
        if (steps := group.rows(self.actions)) is None:
            arrays = _members(group, self.actions)[0] or self.observed(group)[0]
            arrays = arrays or group.contents()[0]
            lengths = [len(array) for array in arrays.values()]
            steps = max(lengths, key=lengths.count, default=0)
        if steps > MOST_STEPS:
            raise LayoutError(
                f"{group.name} has {steps:,} steps, over the limit of {MOST_STEPS:,}. Split it."
            )
        return steps

    def observed(self, group: Group) -> tuple[dict[str, Numbers], list[str]]:
        """The observed arrays, and the names of observations that are not numbers."""
        return _members(group, self.observations)

    def spec(self, group: Group) -> Spec:
        observations = {
            name: implied.observation(array.shape, array.dtype)
            for name, array in self.observed(group)[0].items()
            if all(array.shape[1:])
        }
        if not self._has_actions(group):
            return Spec(observations, implied.NO_ACTION)
        actions = group.numbers(self.actions)
        return Spec(observations, implied.vector(actions.shape, actions.dtype))

    def read(self, path: Path, spec: Spec, group: Group) -> Episode:
        """The observations, actions, rewards and extras in a group of the open file at `path`."""
        needed = [self.actions] * bool(spec.action.size)
        for name in needed + [self.observations] * bool(spec.observations):
            if name not in group:
                raise LayoutError(
                    f"{group.name or 'it'} has no '{name}', only: "
                    f"{', '.join(group.names()[:8]) or 'nothing'}. Add it, or leave that episode "
                    "out with --skip-bad."
                )
        steps = self.steps(group)
        rewards = group.numbers("rewards").read() if "rewards" in group else None
        return Episode(
            observations=self._observations(path, spec, group, steps),
            actions=group.numbers(self.actions).read() if needed else implied.no_actions(steps),
            rewards=rewards[:, 0] if rewards is not None and rewards.shape[1:] == (1,) else rewards,
            extras=self._extras(group, steps),
        )

    def _has_actions(self, group: Group) -> bool:
        """A group of several actions does not say which to use, so they are extras."""
        return self.actions in group and not group.is_group(self.actions)

    def _observations(self, path: Path, spec: Spec, group: Group, steps: int) -> dict[str, Series]:
        stored = self.observed(group)[0]
        later = _members(group, self.next_observations)[0] if self.next_observations else {}
        _require_modest_together(group, [a for a in stored.values() if not _is_image(a)])
        observations: dict[str, Series] = {}
        for name in filter(stored.__contains__, spec.observations):
            array, final = stored[name], later.get(name)
            if final is not None and not (final.shape == array.shape and len(array) == steps > 0):
                final = None
            if spec.observations[name].kind == "image":
                shape = (len(array) + (final is not None), *array.shape[1:])
                final_name = None if final is None else final.name
                frames = hdf5.StoredFrames(path, shape, array.name, final_name)
                observations[name] = implied.as_images(frames)
            elif final is None:
                observations[name] = array.read()
            else:
                observations[name] = np.concatenate([array.read(), final.read()[-1:]])
        return observations

    def _extras(self, group: Group, steps: int) -> Arrays:
        known = {self.observations, self.next_observations or "", "rewards", *self.reserved}
        known |= {self.actions} if self._has_actions(group) else set()
        stored = {
            name: array
            for name, array in group.contents(leave_out=known)[0].items()
            if len(array) == steps and all(array.shape[1:]) and not _is_image(array)
        }
        return read_all(group, stored)


def read_all(group: Group, arrays: dict[str, Numbers]) -> Arrays:
    _require_modest_together(group, arrays.values())
    return {name: array.read() for name, array in arrays.items()}


def _require_modest_together(group: Group, arrays: Iterable[Numbers]) -> None:
    hdf5.require_within_limit(
        f"{group.name}/", sum(len(array) * array.row_bytes for array in arrays)
    )


def _is_image(array: Numbers) -> bool:
    return implied.observation(array.shape, array.dtype).kind == "image"


def _members(group: Group, name: str) -> tuple[dict[str, Numbers], list[str]]:
    if name not in group:
        return {}, []
    if group.is_group(name):
        return group.group(name).contents()
    return {SINGLE_OBSERVATION: group.numbers(name)}, []
