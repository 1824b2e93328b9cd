"""Arrays that hold all episodes end to end, as D4RL, .npz and CSV files do."""

import functools
import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import SINGLE_OBSERVATION, Array, Spec
from imitate.data import implied
from imitate.data.boundaries import episode_stops, flags
from imitate.data.dataset import Dataset, Entry
from imitate.data.episode_groups import MOST_STEPS
from imitate.data.reading import Reading
from imitate.data.window import Window

ROLES = {
    "actions": "actions?|acts?|acs",
    "observations": "observations?|obs(_old)?",
    "rewards": "(next[.])?rewards?|rews?",
    "terminals": "terminals?|terminated|terminations?|is_terminal",
    "timeouts": "timeouts?|truncated|truncations?",
    "dones": "(next[.])?dones?|is_last",
    "lasts": "episode_terminals",
    "starts": "episode_starts?|is_first",
    "ends": "episode_ends",
    "lengths": "(ep|episode|traj|trajectory)_len(gth)?s",
    "episodes": "(episode|demo|trajectory|trial)(_?(index|idx|id|number))?",
    "counter": "(time_?)?step|frame|(step|frame)_(index|idx|id)",
    "timestamps": "t|time(_?stamps?)?(_s)?",
    "success": "(is_|next[.])?success",
}
"""The names, in any letter case, that give an array a meaning. Others are observations."""
PER_EPISODE = ("ends", "lengths")
LATEST_SECOND = 1e11
"""Later than any time in seconds since 1970, and earlier than any recent one in milliseconds."""
NOT_OBSERVED = re.compile(
    r"infos?([/_].*)?|(task_)?index|id|.*time(stamp)?_(ms|us|ns)", re.IGNORECASE
)
NEXT = re.compile(r"(?:next|new)_(.+)|([^/]+)_(?:next|new)(/.+)?", re.IGNORECASE)


class Column(Series, Protocol):
    """An array of numbers, which may stay on disk until it is indexed."""

    @property
    def dtype(self) -> np.dtype[Any]: ...


def role_of(name: str) -> str | None:
    fitting = (role for role, names in ROLES.items() if re.fullmatch(names, name, re.IGNORECASE))
    return next(fitting, None)


def is_observed(name: str, others: Container[str]) -> bool:
    """Whether a policy may see this array: it is no outcome, count, or other array's next value."""
    is_later = (later := NEXT.fullmatch(name)) and "".join(later.groups("")) in others
    return role_of(name) in (None, "observations") and not is_later


@dataclass(frozen=True)
class Table:
    """A file's arrays, sorted by what they mean."""

    roles: dict[str, Column]
    observations: dict[str, Column]
    next_observations: dict[str, Column]
    extras: dict[str, Column]
    steps: int


def open_flat(
    path: Path,
    format_name: str,
    columns: Mapping[str, Column],
    not_numbers: list[str],
    reading: Reading,
) -> Dataset:
    for name in filter(role_of, not_numbers):
        if role_of(name) in ("actions", "observations"):
            raise InputError(
                f"{path}: '{name}' is not an array of numbers, and Python objects are never "
                "unpickled. Save it as plain arrays of numbers, with a row for each step."
            )
    table = _sort(path, columns)
    seams: list[tuple[Series, Series]] = [
        (column, table.next_observations[name])
        for name, column in table.observations.items()
        if name in table.next_observations and len(column.shape) <= 2
    ]
    stops = episode_stops(path, table.roles, table.steps, seams, reading.episode_steps)
    if (clock := table.roles.get("timestamps")) is not None and (clock[:1] > LATEST_SECOND).any():
        log.info("%s: its times are too large to be seconds, so they are only an extra.", path)
        table.extras["time"] = table.roles.pop("timestamps")
    table, misfits = _without_misfits(path, table, len(stops))
    implied.note_passed_over(path, [*not_numbers, *misfits])

    outcomes: dict[str, list[bool]] = {
        role: flags(path, role, table.roles[role])[stops - 1].tolist()
        for role in ("terminals", "timeouts", "success")
        if role in table.roles
    }
    successes = outcomes.get("success")
    entries = [
        Entry(f"episode_{number}", steps, successes[number] if successes else None)
        for number, steps in enumerate(np.diff(stops, prepend=0).tolist())
    ]
    actions = table.roles.get("actions")
    spec = Spec(
        {name: implied.observation(c.shape, c.dtype) for name, c in table.observations.items()},
        implied.NO_ACTION if actions is None else implied.vector(actions.shape, actions.dtype),
    )
    numbers = {entry.id: number for number, entry in enumerate(entries)}
    load = functools.partial(_read, spec, table, stops, outcomes, numbers)
    return Dataset(path, format_name, spec, None, entries, {}, load)


def _sort(path: Path, columns: Mapping[str, Column]) -> Table:
    named: dict[str, str] = {}
    table = Table({}, {}, {}, {}, 0)
    for name, column in columns.items():
        later = NEXT.fullmatch(name)
        plain = "".join(later.groups("")) if later else name
        head, _, rest = plain.partition("/")
        role = role_of(name)
        if role_of(head) == "observations":
            observed = table.next_observations if later else table.observations
            role = f"{'next ' if later else ''}observation '{rest or SINGLE_OBSERVATION}'"
            observed[rest or SINGLE_OBSERVATION] = column
        elif role is not None and (role == "actions" or all(n == 1 for n in column.shape[1:])):
            table.roles[role] = column
        else:
            role = None
            if later and plain in columns:
                table.next_observations[plain] = column
            elif NOT_OBSERVED.fullmatch(name) or role_of(head) == "actions":
                table.extras[name] = column
            else:
                table.observations[name] = column
        if role is not None and named.setdefault(role, name) != name:
            raise InputError(
                f"{path}: both '{named[role]}' and '{name}' could hold the {role}. Rename one."
            )
    timed = {named[role]: column for role, column in table.roles.items() if role not in PER_EPISODE}
    lengths = [column.shape[0] for column in (timed or table.observations).values()]
    actions = table.roles.get("actions")
    steps = max(lengths, key=lengths.count, default=0) if actions is None else actions.shape[0]
    if not 0 < steps <= MOST_STEPS:
        raise InputError(
            f"{path} has {steps:,} steps of numbers, but must have 1 to {MOST_STEPS:,}. Give a "
            "file whose arrays have a row for each step."
        )
    for name, column in timed.items():
        if column.shape[0] != steps and role_of(name) != "timestamps":
            raise _wrong_length(path, name, column, steps)
    return replace(table, steps=steps)


def _without_misfits(path: Path, table: Table, episodes: int) -> tuple[Table, list[str]]:
    """An array has a row for each step, and perhaps a final one for each episode."""

    def fits(column: Column) -> bool:
        return column.shape[0] in (table.steps, table.steps + episodes) and all(column.shape[1:])

    for name, column in table.observations.items():
        # An array that is a few rows out is damaged, not something else.
        is_near = abs(column.shape[0] - table.steps) <= max(episodes, table.steps // 10)
        if not fits(column) and all(column.shape[1:]) and (is_near or name == SINGLE_OBSERVATION):
            raise _wrong_length(path, name, column, table.steps)
    if "timestamps" in table.roles and not fits(table.roles["timestamps"]):
        raise _wrong_length(path, "timestamps", table.roles["timestamps"], table.steps)
    observations = {name: column for name, column in table.observations.items() if fits(column)}
    fitted = replace(
        table,
        observations=observations,
        next_observations={
            name: column
            for name, column in table.next_observations.items()
            if name in observations
            and column.shape == observations[name].shape
            and column.shape[0] == table.steps
        },
        extras={
            name: column
            for name, column in table.extras.items()
            if column.shape[0] == table.steps and len(column.shape) <= 2
        },
    )
    used = observations | fitted.extras
    return fitted, [name for name in table.observations | table.extras if name not in used]


def _wrong_length(path: Path, name: str, column: Column, steps: int) -> InputError:
    return InputError(
        f"{path}: '{name}' has {column.shape[0]:,} rows, but the file has {steps:,} steps. Give it "
        "a row for each step, or remove it."
    )


def _read(
    spec: Spec,
    table: Table,
    stops: Array,
    outcomes: dict[str, list[bool]],
    numbers: dict[str, int],
    episode_id: str,
) -> Episode:
    number = numbers[episode_id]
    start, stop = int(stops[number - 1]) if number else 0, int(stops[number])

    def span(column: Column) -> tuple[int, int]:
        has_finals = column.shape[0] > table.steps
        return (start + number, stop + number + 1) if has_finals else (start, stop)

    def rows(column: Column) -> Array:
        return np.array(column[slice(*span(column))])

    def observed(name: str) -> Series:
        column, later = table.observations[name], table.next_observations.get(name)
        if spec.observations[name].kind == "image":
            final = None if later is None else Window(later, stop - 1, stop)
            return implied.as_images(Window(column, *span(column), final))
        values = rows(column)
        return values if later is None else np.concatenate([values, later[stop - 1 : stop]])

    known = {
        role: rows(table.roles[role]).ravel()
        for role in ("rewards", "timestamps")
        if role in table.roles
    }
    outcome = {role: values[number] for role, values in outcomes.items()}
    terminated = outcome.get("terminals")
    actions = table.roles.get("actions")
    return Episode(
        observations={name: observed(name) for name in spec.observations},
        actions=implied.no_actions(stop - start) if actions is None else rows(actions),
        rewards=known.get("rewards"),
        timestamps=known.get("timestamps"),
        terminated=terminated,
        # Whatever ended an episode that did not terminate, be it the end of the file, cut it short.
        truncated=True if terminated is False else outcome.get("timeouts"),
        success=outcome.get("success"),
        extras={name: rows(column) for name, column in table.extras.items()},
    )
