"""Some columns of named arrays, as users write them: "state[0:2]"."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from imitate.core.errors import InputError, unknown
from imitate.core.spec import Feature

_SLICE = re.compile(r"(.+?)\s*\[\s*(-?\d{1,9})?\s*(:)?\s*(-?\d{1,9})?\s*\]")


def parse_columns(item: str, features: Mapping[str, Feature], kind: str) -> tuple[str, range]:
    """NAME, NAME[INDEX] or NAME[START:STOP], in flattened order. `kind` says what a name is."""
    match = None if item in features else _SLICE.fullmatch(item)
    name, start, colon, stop = match.groups() if match else (item, None, ":", None)
    if name not in features:
        raise unknown(kind, name, features)
    size = features[name].size
    first, last = int(start or 0), size if stop is None else int(stop)
    first, last = (index + size if index < 0 else index for index in (first, last))
    last = last if colon else first + 1
    if not 0 <= first < last <= size or not (colon or (start and not stop)):
        raise InputError(f"'{item}' is not a range within {name}[0:{size}]. Correct it.")
    return name, range(first, last)


def joined(parts: Sequence[tuple[Feature, Sequence[int]]]) -> Feature:
    """Some columns of some arrays, side by side. What is known of them all stays known."""
    features = [feature for feature, _ in parts]
    described: dict[str, Any] = {
        field: tuple(getattr(feature, field)[c] for feature, columns in parts for c in columns)
        for field in ("low", "high", "names", "units")
        if all(getattr(feature, field) for feature in features)
    }
    size, angles, quaternions = 0, [], []
    for feature, columns in parts:
        place = {column: size + position for position, column in enumerate(columns)}
        angles += [place[column] for column in feature.angles or () if column in place]
        quaternions += [
            replace(turn, start=place[turn.start])
            for turn in feature.quaternions or ()
            if all(turn.start + offset in place for offset in range(4))
        ]
        size += len(columns)
    sources = {feature.source for feature in features}
    return Feature(
        "vector",
        (size,),
        np.result_type(*(feature.dtype for feature in features)).name,
        angles=tuple(angles) or None,
        quaternions=tuple(quaternions) or None,
        source="simulator" if "simulator" in sources else None if None in sources else "sensed",
        **described,
    )
