"""Dataclasses from untrusted JSON and TOML, with errors that name the key."""

import dataclasses
import functools
import json
import tomllib
import typing
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import pydantic

from imitate.core.errors import InputError, unknown

Record = TypeVar("Record")
LARGEST_TOML = 2**20

_adapter: Any = functools.cache(pydantic.TypeAdapter)


def parse(kind: type[Record], data: object, source: object) -> Record:
    """Build the dataclass `kind` from plain data that came from `source`."""
    try:
        return _adapter(kind).validate_python(data, extra="forbid")
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except pydantic.ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the better news.
        problem = min(error.errors(), key=lambda found: found["type"] == "missing")
        key = _key(problem, data)
        if problem["type"] == "unexpected_keyword_argument":
            *parents, name = problem["loc"]
            inside = f"in '{'.'.join(map(str, parents))}', " if parents else ""
            refusal = unknown("key", str(name), _keys(kind, parents))
            raise InputError(f"{source}: {inside}{refusal}") from None
        if problem["type"] == "missing":
            raise InputError(f"{source}: '{key}' is missing. Add it.") from None
        where = f"{source}: '{key}'" if key else source
        causes = dict.fromkeys(own["msg"] for own in error.errors() if _key(own, data) == key)
        cause = "; or ".join(causes).replace("or Input should be", "or")
        cause = cause.replace("a valid tuple", "a list, in square brackets")
        raise InputError(f"{where} is not valid: {cause}.") from None


def _key(problem: Any, data: Any) -> str:
    """Where a problem lies, without the names that pydantic gives to the members of a union."""
    path, missing = list(problem["loc"]), []
    if problem["type"] == "missing":
        missing.append(path.pop())
    kept = []
    for step in path:
        with suppress(LookupError, TypeError):
            data = data[step]
            kept.append(step)
    return ".".join(map(str, kept + missing))


def _keys(hint: Any, path: list[str | int]) -> set[str]:
    """The fields of the dataclass that `path` leads to, within a value of the type `hint`."""
    if dataclasses.is_dataclass(hint):
        fields = typing.get_type_hints(hint)
        return _keys(fields.get(str(path[0])), path[1:]) if path else set(fields)
    # A container takes up one step of the path, and `X | None` takes none.
    rest = path[1:] if typing.get_origin(hint) in (dict, list, tuple) else path
    return {key for option in typing.get_args(hint) for key in _keys(option, rest)}


def read_json(text: str | bytes, source: object) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not JSON: {error}. Correct it, or restore a copy.") from None


def parse_json(kind: type[Record], text: str | bytes, source: object) -> Record:
    return parse(kind, read_json(text, source), source)


def to_json(record: Any) -> str:
    """`plain(record)` as one line of JSON. NumPy's numbers will do for Python's."""

    def simpler(value: Any) -> Any:
        if dataclasses.is_dataclass(value):
            return {key: v for key, v in vars(value).items() if v is not None}
        return value.item()

    return json.dumps(record, default=simpler)


def plain(record: Any) -> dict[str, Any]:
    """A dataclass as data for JSON or TOML, leaving out what is unknown."""
    return dataclasses.asdict(
        record, dict_factory=lambda items: {key: v for key, v in items if v is not None}
    )


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_TOML:
            raise InputError(f"{path} is over {LARGEST_TOML:,} bytes: too large to be settings.")
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Correct it there.") from None
