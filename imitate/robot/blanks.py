"""What a drafted profile leaves for its user to fill in."""

from typing import Any

from imitate.core.errors import InputError

BLANK = "FILL IN"


def blanks(table: dict[str, Any]) -> list[str]:
    """The dotted keys whose values are still blank."""
    found = []
    for key, value in table.items():
        if isinstance(value, dict):
            found += [f"{key}.{inner}" for inner in blanks(value)]
        elif value == BLANK:
            found.append(key)
    return found


def require_filled(table: dict[str, Any], source: object) -> None:
    if found := blanks(table):
        raise InputError(
            f'{source} is still a draft. Replace "{BLANK}" as its comments say, for: '
            f"{', '.join(found)}."
        )
