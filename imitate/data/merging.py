"""Several datasets as one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.spec import Feature, Spec, conflicts
from imitate.data.dataset import Dataset


def merge(datasets: Sequence[Dataset]) -> Dataset:
    """Masks of one name are joined. An id that several have gets its dataset's place: 2/demo_0."""
    first = datasets[0]
    if len(datasets) == 1:
        return first
    for number, dataset in enumerate(datasets):
        for earlier in datasets[:number]:
            _require_alike(earlier, dataset)
    spec = _common_spec([dataset.spec for dataset in datasets])
    uses = Counter(episode_id for dataset in datasets for episode_id in dataset.ids())
    sources: dict[str, tuple[Dataset, str]] = {}

    def load(episode_id: str) -> Episode:
        dataset, own_id = sources[episode_id]
        return _in_types_of(spec, dataset.read(own_id))

    merged = Dataset(first.path, first.format, spec, _agreed(datasets, "task"), [], {}, load)
    for number, dataset in enumerate(datasets, start=1):
        ids = {own: own for own in dataset.ids()}
        for own in ids:
            while uses[ids[own]] > (ids[own] == own) or ids[own] in sources:
                ids[own] = f"{number}/{ids[own]}"
            sources[ids[own]] = dataset, own
        merged.entries.extend(replace(entry, id=ids[entry.id]) for entry in dataset.entries)
        merged.marks.update({ids[own]: mark for own, mark in dataset.marks.items() if own in ids})
        for mask, listed in dataset.masks.items():
            merged.masks.setdefault(mask, []).extend(ids[own] for own in listed if own in ids)
    return merged


def _require_alike(first: Dataset, second: Dataset) -> None:
    found = conflicts(first.spec, second.spec) or conflicts(second.spec, first.spec)
    ours, theirs = ({**d.spec.observations, "": d.spec.action} for d in (first, second))
    found = found or [
        f"'{name or 'action'}' is {theirs[name]}, not {feature}"
        for name, feature in ours.items()
        if feature.kind == "image" and feature.dtype != theirs[name].dtype
    ]
    if found:
        raise InputError(
            f"cannot merge {second.path} with {first.path}: {found[0]}. Make them alike with "
            "--rename or --resample, or keep them apart."
        )


def _agreed(records: Sequence[Any], field: str) -> Any:
    """What is not said of every episode is unknown."""
    first, *others = (getattr(record, field) for record in records)
    return first if all(other == first for other in others) else None


def _common_spec(specs: list[Spec]) -> Spec:
    def common(features: list[Feature]) -> Feature:
        agreed = {field.name: _agreed(features, field.name) for field in fields(Feature)}
        agreed["dtype"] = np.result_type(*(feature.dtype for feature in features)).name
        agreed |= {"kind": agreed["kind"] or "vector", "shape": features[0].shape}
        return Feature(**agreed)

    return Spec(
        {
            name: common([spec.observations[name] for spec in specs])
            for name in specs[0].observations
        },
        common([spec.action for spec in specs]),
        _agreed(specs, "groups"),
        specs[0].rate if all(spec.rate for spec in specs) else None,
    )


def _in_types_of(spec: Spec, episode: Episode) -> Episode:
    def cast(values: Any, feature: Feature) -> Any:
        if feature.kind == "image":
            return values
        return values[:].astype(feature.dtype).reshape(values.shape[0], *feature.shape)

    seen = {name: cast(episode.observations[name], f) for name, f in spec.observations.items()}
    return replace(episode, observations=seen, actions=cast(episode.actions, spec.action))
