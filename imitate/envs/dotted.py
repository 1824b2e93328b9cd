"""Changing nested settings by dotted path."""

from collections.abc import Mapping
from typing import Any

from imitate.core import schema
from imitate.core.errors import InputError


def with_values(settings: Any, changes: Mapping[str, Any]) -> Any:
    """A dataclass as plain data, changed. A path names keys, or places in a list from 0."""
    data = schema.plain(settings)
    for path, value in changes.items():
        data = _replaced(data, path.split("."), value, path)
    return data


def _replaced(data: Any, keys: list[str], value: Any, path: str) -> Any:
    if not keys:
        return value
    key, *rest = keys
    if isinstance(data, dict):
        return data | {key: _replaced(data.get(key, {}), rest, value, path)}
    if not isinstance(data, list | tuple):
        raise InputError(f"'{path}' leads into a single value. End the path before '{key}'.")
    if key not in map(str, range(len(data))):
        raise InputError(
            f"'{path}' leads into a list of {len(data)}. In place of '{key}', give a position in "
            "it, counting from 0."
        )
    return [_replaced(v, rest, value, path) if i == int(key) else v for i, v in enumerate(data)]
