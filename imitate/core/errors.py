"""Errors that are meant for the user, and shown without a traceback."""

import difflib
from collections.abc import Iterable

MOST_NAMES_LISTED = 20


class InputError(Exception):
    """Bad usage or input. The message says what was found, what was expected and what to do."""


class UnavailableError(InputError):
    """This machine lacks something that the request needs, such as OpenGL."""


def unknown(kind: str, name: str, valid: Iterable[str], hint: str = "") -> InputError:
    """The error for a name that is not among the valid ones, which suggests the nearest."""
    names = sorted(valid)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    parts = [f"unknown {kind} '{name}'."]
    if nearest := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        parts.append(f"Did you mean '{by_lower_case[nearest[0]]}'?")
    if not names:
        parts.append("There are none.")
    elif len(names) <= MOST_NAMES_LISTED:
        parts.append(f"Choose from: {', '.join(names)}.")
    return InputError(" ".join([*parts, hint]).rstrip())


def require_between(name: str, value: float | None, low: float, high: float) -> None:
    """Refuse a setting outside [low, high]. None, which stands for "not set", passes."""
    if value is not None and not low <= value <= high:
        raise InputError(f"{name} is {value}, but must be between {low:,} and {high:,}.")


def require_version(path: object, found: object, newest: int) -> None:
    """Refuse a file whose format version this release cannot read."""
    if not isinstance(found, int) or found < 1:
        raise InputError(f"{path} is damaged: its format version is {found!r}. Restore a copy.")
    if found > newest:
        raise InputError(
            f"{path} has format version {found}, but this Imitate reads up to version {newest}. "
            "Upgrade Imitate to open it."
        )


def first_line(error: BaseException) -> str:
    """Of another library's message, to quote within a sentence of ours."""
    return str(error).strip().partition("\n")[0].rstrip(".")
