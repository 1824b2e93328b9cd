"""A gathering that was cut short, and taken up again: what its pieces hold, and their joining."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from imitate.coarse_to_fine.arm import CAMERA
from imitate.coarse_to_fine.gathering import CHECKED, FILMING, MOVED, NONE, Headway
from imitate.core.episode import Episode
from imitate.core.spec import Array


def headway(pieces: Sequence[Episode]) -> dict[int, Headway]:
    """By the `entry` of each stage that has been begun."""
    found: dict[int, Headway] = {}
    for piece in pieces:
        filming = _trusted(piece)
        for entry in set(filming.tolist()) - {int(NONE)}:
            checked = np.flatnonzero(piece.extras[CHECKED] == entry)
            earlier = found.get(entry) or Headway(0, piece.observations[CAMERA][int(checked[0])])
            found[entry] = replace(earlier, views=earlier.views + int((filming == entry).sum()))
    return found


def joined(pieces: Sequence[Episode], names: Sequence[str]) -> Episode:
    """As one episode of those observations. The arm leaps where two pieces meet."""
    last = pieces[-1]

    def series(name: str) -> Array:
        whole = [piece.observations[name][: len(piece)] for piece in pieces[:-1]]
        return np.concatenate([*whole, last.observations[name][:]])

    extras = {
        name: np.concatenate([piece.extras[name] for piece in pieces]) for name in last.extras
    }
    return Episode(
        {name: series(name) for name in names},
        np.concatenate([piece.actions for piece in pieces]),
        timestamps=None if pieces[1:] else last.timestamps,
        extras=extras | {FILMING: np.concatenate([_trusted(piece) for piece in pieces])},
        stop_reason=last.stop_reason,
    )


def _trusted(piece: Episode) -> Array:
    """Its notes of filming, less the views in which the object is not known to be in its place."""
    filming, checked = piece.extras[FILMING].astype(int), piece.extras[CHECKED].astype(int)
    filming[~np.isin(filming, checked)] = NONE
    if piece.stop_reason == MOVED:
        filming[np.flatnonzero(checked != NONE).max(initial=-1) + 1 :] = NONE
    return filming
