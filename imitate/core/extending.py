"""Settings files that extend one another."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from imitate.core import schema
from imitate.core.errors import InputError
from imitate.core.files import require_exists

MOST_EXTENDED = 8


def read_chain(
    path: Path, kind: str, built_in: Mapping[str, Path]
) -> list[tuple[Path, dict[str, Any]]]:
    """A TOML file with its keys, then the one that it `extends`, and so on.

    `extends` is a name in `built_in`, or a path from the folder of the file that gives it.
    """
    chain = [(path, schema.read_toml(path))]
    while (name := chain[-1][1].get("extends")) is not None:
        path = chain[-1][0]
        if not isinstance(name, str):
            raise InputError(f"{path}: 'extends' is not valid. Give one name or path, in quotes.")
        if len(chain) > MOST_EXTENDED:
            raise InputError(
                f"{path} extends itself, or over {MOST_EXTENDED} files in a chain. "
                "Correct 'extends'."
            )
        base = built_in.get(name, path.absolute().parent / name)
        try:
            require_exists(base, kind, also=built_in)
        except InputError as error:
            raise InputError(f"{path} extends another, but {error}") from None
        chain.append((base, schema.read_toml(base)))
    return chain
