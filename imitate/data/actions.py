"""Taking the action from other arrays than the file's own: `--actions`, for every format."""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import numpy as np

from imitate.core.columns import joined, parse_columns
from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError
from imitate.core.spec import Array, Arrays, Feature
from imitate.data import implied
from imitate.data.dataset import Dataset
from imitate.data.window import Window

NEXT = "next:"
OWN_NAMES = ("action", "actions")
EPISODES_TRIED = 20


@dataclass(frozen=True)
class Part:
    """Some flattened columns of one array, at the same step or at the next."""

    name: str
    size: int
    columns: tuple[int, ...]
    ahead: bool


def candidates(dataset: Dataset) -> dict[str, Feature]:
    """The arrays that could serve as the action: observations, extras, and the action itself."""
    extras = _sample(dataset).extras
    found = {name: implied.vector(v.shape, v.dtype) for name, v in extras.items()}
    found |= dataset.spec.observations
    found.setdefault(OWN_NAMES[0], dataset.spec.action)
    return {name: f for name, f in found.items() if f.kind != "image" and f.size}


def with_actions(dataset: Dataset, text: str) -> Dataset:
    """The dataset with the actions that `text` names, as in "gripper,next:joints[0:6]".

    What is taken from the same step leaves the observations, or a policy would learn to copy it.
    """
    features = candidates(dataset)
    try:
        parts = list(_parts(text, features))
    except InputError as error:
        raise InputError(f"{dataset.path}: in --actions, {error}") from None
    kept: dict[str, tuple[int, ...]] = {}
    observations = dict(dataset.spec.observations)
    for name in {part.name for part in parts if not part.ahead}.intersection(observations):
        taken = {c for part in parts if part.name == name and not part.ahead for c in part.columns}
        kept[name] = tuple(c for c in range(features[name].size) if c not in taken)
        observations[name] = _joined([(features[name], kept[name])])
        if not kept[name]:
            del observations[name]
    # With no final observation, the last step has no next value: it becomes the final one.
    sample = _sample(dataset)
    lost = any(part.ahead and len(_array(sample, part.name)) == len(sample) for part in parts)
    action = _joined([(features[part.name], part.columns) for part in parts])
    return replace(
        dataset,
        spec=replace(dataset.spec, observations=observations, action=action, groups=None),
        entries=[replace(entry, steps=max(entry.steps - lost, 0)) for entry in dataset.entries],
        load=functools.partial(_read, dataset, parts, kept, action, lost),
    )


def _sample(dataset: Dataset) -> Episode:
    failures = []
    for entry in [entry for entry in dataset.entries if entry.steps][:EPISODES_TRIED]:
        try:
            return dataset.read(entry.id)
        except InputError as error:
            failures.append(error)
    raise failures[0] if failures else InputError(f"{dataset.path} has no steps. Record some.")


def _parts(text: str, features: dict[str, Feature]) -> Iterator[Part]:
    ahead = False
    for item in map(str.strip, text.split(",")):
        ahead = ahead or item.startswith(NEXT)
        for name, columns in _select(item.removeprefix(NEXT).strip(), features):
            yield Part(name, features[name].size, tuple(columns), ahead)


def _select(item: str, features: dict[str, Feature]) -> list[tuple[str, range]]:
    """An array, a slice of one, a named component, or all that fit a pattern with * in it."""
    known = {
        component: (name, range(column, column + 1))
        for name, feature in features.items()
        for column, component in enumerate(feature.names or ())
    }
    components = [component for feature in features.values() for component in feature.names or ()]
    whole = {name: (name, range(feature.size)) for name, feature in features.items()}
    known |= whole
    if OWN_NAMES[0] in whole:
        known.setdefault(OWN_NAMES[1], whole[OWN_NAMES[0]])
    # A spreadsheet's headings are read in lower_case, and a topic loses its first slash.
    for name in (item, re.sub("[ -]", "_", item.lower()), item.lstrip("/")):
        if name not in whole and components.count(name) > 1:
            raise InputError(f"several arrays have a column '{name}'. Give a slice: NAME[0:2].")
        if name in known:
            return [known[name]]
    if "*" in item and (fitting := [name for name in whole if fnmatchcase(name, item)]):
        return [whole[name] for name in implied.in_natural_order(fitting)]
    own = {OWN_NAMES[1]: features[OWN_NAMES[0]]} if OWN_NAMES[0] in features else {}
    name, columns = parse_columns(item.lstrip("/"), own | features, "array")
    return [(known[name][0], columns)]


def _joined(parts: list[tuple[Feature, tuple[int, ...]]]) -> Feature:
    """The Feature of some columns of some arrays, side by side. It keeps what all of them say."""
    first, columns = parts[0]
    if len(parts) == 1 and len(columns) == first.size and len(first.shape) == 1:
        return first
    return joined(parts)


def _array(episode: Episode, name: str) -> Array:
    if name in episode.observations:
        return episode.observations[name][:]
    return episode.actions if name == OWN_NAMES[0] else episode.extras.get(name, np.empty(0))


def _columns(values: Array, columns: tuple[int, ...]) -> Array:
    return values.reshape(len(values), math.prod(values.shape[1:]))[:, list(columns)]


def _read(
    source: Dataset,
    parts: list[Part],
    kept: dict[str, tuple[int, ...]],
    action: Feature,
    lost: bool,
    episode_id: str,
) -> Episode:
    episode = source.read(episode_id)
    steps, blocks = max(len(episode) - lost, 0), []
    for part in parts:
        values = _array(episode, part.name)[part.ahead :][:steps]
        if len(values) < steps or math.prod(values.shape[1:]) != part.size:
            raise InputError(
                f"{source.path}: in episode {episode_id}, '{part.name}' is missing or unlike "
                "that of the others. Repair that episode, or leave it out with --skip-bad."
            )
        blocks.append(_columns(values, part.columns))
    observations = {name: v for name, v in episode.observations.items() if name not in kept}
    observations |= {n: _columns(_array(episode, n), left) for n, left in kept.items() if left}
    episode = replace(
        episode,
        observations=observations,
        actions=np.hstack(blocks).astype(action.dtype),
        proposed_actions=None,
    )
    return _ending_after(episode, steps) if lost else episode


def _ending_after(episode: Episode, steps: int) -> Episode:
    def cut(values: Array | None, rows: int) -> Array | None:
        return None if values is None else values[:rows]

    def cut_all(arrays: Arrays, rows: int) -> Arrays:
        return {name: values[:rows] for name, values in arrays.items()}

    def head(series: Series) -> Series:
        if isinstance(series, np.ndarray):
            return series[: steps + 1]
        return Window(series, 0, min(series.shape[0], steps + 1))

    return replace(
        episode,
        observations={name: head(series) for name, series in episode.observations.items()},
        rewards=cut(episode.rewards, steps),
        timestamps=cut(episode.timestamps, steps + 1),
        states=episode.states and cut_all(episode.states, steps + 1),
        acted_by=cut(episode.acted_by, steps),
        extras=cut_all(episode.extras, steps),
    )
