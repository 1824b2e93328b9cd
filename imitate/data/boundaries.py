"""Where episodes end, in arrays that hold them end to end."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from imitate.core.episode import Series
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Array

END_MARKS = frozenset(
    {"terminals", "timeouts", "dones", "lasts", "starts", "ends", "lengths", "episodes"}
)
MOST_EPISODES = 10**6
NUMBERS_AT_ONCE = 2**21


def episode_stops(
    path: Path,
    roles: Mapping[str, Series],
    steps: int,
    seams: list[tuple[Series, Series]],
    time_limit: int | None,
) -> Array:
    """The row after each episode's last. `seams` pairs observations with their next values."""
    is_last = np.zeros(steps, bool)
    # d3rlpy may set `terminals` on an episode's last two rows, and marks its end apart.
    marks = {"lasts"} if "lasts" in roles else {"terminals", "timeouts", "dones"}
    for role in marks.intersection(roles):
        is_last |= flags(path, role, roles[role])
    if "starts" in roles:
        is_last[:-1] |= flags(path, "episode starts", roles["starts"])[1:]
    if "ends" in roles:
        is_last[checked_ends(path, "episode_ends", roles["ends"], steps) - 1] = True
    if "lengths" in roles:
        is_last[_ends_of(path, roles["lengths"], steps) - 1] = True
    if "episodes" in roles:
        is_last[:-1] |= _label_changes(path, roles["episodes"])
    # `terminals` alone leaves out the episodes that a time limit ended.
    if not time_limit and not roles.keys() & (END_MARKS - {"terminals"}):
        restarts = _restarts(path, roles, steps, seams)
        if count := np.count_nonzero(restarts & ~is_last[:-1]):
            log.info("%s: %d episodes end unmarked, where time or observations jump.", path, count)
        is_last[:-1] |= restarts
    if time_limit:
        starts = np.concatenate([[0], np.flatnonzero(is_last[:-1]) + 1])
        age = np.arange(1, steps + 1) - np.repeat(starts, np.diff(starts, append=steps))
        is_last |= age % time_limit == 0
    if not is_last.any() and "episodes" not in roles and "starts" not in roles:
        log.info(
            "%s marks no ends of episodes, so it is one. If it holds several of equal length, add "
            "--episode-steps N.",
            path,
        )
    is_last[-1] = True
    if (count := np.count_nonzero(is_last)) > MOST_EPISODES:
        raise InputError(
            f"{path} has {count:,} episodes, over the limit of {MOST_EPISODES:,}. Split the file."
        )
    return np.flatnonzero(is_last) + 1


def flags(path: Path, role: str, column: Series) -> Array:
    values = column[:].ravel()
    if (odd := (values != 0) & (values != 1)).any():
        raise InputError(
            f"{path}: step {odd.argmax()} has {values[odd.argmax()]:g} for '{role}', which must be "
            "0 or 1. Correct it, or rename that array if it means something else."
        )
    return values.astype(bool)


def checked_ends(path: Path, name: str, column: Series, steps: int) -> Array:
    ends = column[:].ravel()
    is_sound = len(ends) and (ends % 1 == 0).all() and 0 < ends[0] <= ends[-1] <= steps
    if not is_sound or (ends[1:] <= ends[:-1]).any():
        raise InputError(
            f"{path}: '{name}' should be whole numbers that rise from 1 to at most "
            f"{steps:,}, the number of steps. Correct it."
        )
    return ends.astype(np.int64)


def _ends_of(path: Path, lengths: Series, steps: int) -> Array:
    values = lengths[:].ravel()
    if values.sum() != steps or (values < 1).any() or (values % 1).any():
        raise InputError(
            f"{path}: the episodes' lengths should be whole numbers that add up to {steps:,}, the "
            f"number of steps, not {values.sum():g}. Correct them, or remove any padding."
        )
    return values.astype(np.int64).cumsum()


def _require_restart(path: Path, clock: Array, lasts: Array) -> None:
    """A clock that is reset goes most of the way back. Rows out of order make it go a little."""
    before, after = clock[lasts] - np.nanmin(clock), clock[lasts + 1] - np.nanmin(clock)
    if len(slips := lasts[after >= before / 2]):
        raise InputError(
            f"{path}: at step {slips[0] + 1} the time or count goes back, but not to its start. "
            "Sort the rows oldest first, or add a column 'episode' that tells episodes apart."
        )


def _label_changes(path: Path, column: Series) -> Array:
    labels = column[:].ravel()
    if np.isnan(labels).any():
        raise InputError(
            f"{path}: step {np.isnan(labels).argmax()} names no episode. Name it in every row."
        )
    changes = labels[1:] != labels[:-1]
    starts = np.flatnonzero(np.concatenate([[True], changes]))
    if len(again := np.delete(starts, np.unique(labels[starts], return_index=True)[1])):
        raise InputError(
            f"{path}: step {again[0]} returns to an episode that had ended. Sort the rows by "
            "episode, then by time."
        )
    return changes


def _restarts(
    path: Path, roles: Mapping[str, Series], steps: int, seams: list[tuple[Series, Series]]
) -> Array:
    """Where a clock goes back, or an observation is not the one that was to come next."""
    for role in ("counter", "timestamps"):
        if role in roles and roles[role].shape[0] == steps:
            clock = roles[role][:].ravel()
            if (goes_back := clock[1:] < clock[:-1]).any():
                _require_restart(path, clock, np.flatnonzero(goes_back))
                return goes_back
    jumps = np.zeros(steps - 1, bool)
    for now, later in seams:
        if now.shape != later.shape or now.shape[0] != steps:
            continue
        rows = NUMBERS_AT_ONCE // max(math.prod(now.shape[1:]), 1) + 1
        for start in range(0, steps - 1, rows):
            stop = min(start + rows, steps - 1)
            same = np.isclose(now[start + 1 : stop + 1], later[start:stop], equal_nan=True)
            jumps[start:stop] |= ~same.reshape(stop - start, -1).all(axis=1)
    # Observations with noise of their own never follow on, and say nothing about episodes.
    return jumps if 2 * jumps.sum() <= len(jumps) else np.zeros_like(jumps)
