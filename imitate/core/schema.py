"""Dataclasses from untrusted JSON and TOML, with errors that name the key."""

import dataclasses
import functools
import tomllib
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
        key = ".".join(map(str, problem["loc"]))
        if problem["type"] == "unexpected_keyword_argument":
            valid = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
            raise InputError(f"{source}: {unknown('key', key, valid)}") from None
        where = f"{source}: '{key}'" if key else source
        raise InputError(f"{where} is not valid: {problem['msg']}.") from None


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
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}. Correct it there.") from None
