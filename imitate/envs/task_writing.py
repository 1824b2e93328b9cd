"""Writing a task file that extends another with what was measured on a robot."""

import os
from pathlib import Path
from typing import Any

import tomli_w

from imitate.core.errors import InputError
from imitate.core.files import require_writable, write_bytes
from imitate.envs.task import built_in_files, extended_files, file_parameters


def require_extendable(path: Path, base: str, *, overwrite: bool) -> None:
    """Find out before any work whether `path` can be written to extend the task `base`."""
    if path.suffix.lower() != ".toml":
        raise InputError(f"a task file's name ends in .toml, and {path} does not. Change --out.")
    chain = extended_files(_file(base))
    if path.exists() and any(map(path.samefile, chain)):
        raise InputError(
            f"{path} is part of the task {base}, which the new file extends and so cannot replace. "
            "Choose another name for --out."
        )
    require_writable(path, overwrite=overwrite)


def base_parameters(base: str) -> dict[str, Any]:
    """The `[parameters]` of the task `base` as they are written, with those that it inherits."""
    return file_parameters(_file(base))


def write_task(path: Path, base: str, parameters: dict[str, Any], note: str) -> None:
    """`base` is a built-in task or a task file, and `note` becomes the opening comment.

    Each of `parameters` replaces the base's whole, so start a table from `base_parameters`.
    """
    if base not in built_in_files():
        base = os.path.relpath(Path(base).resolve(), path.parent.resolve())
    lines = ("".join(filter(str.isprintable, line)) for line in note.splitlines())
    comment = "".join(f"# {line}\n" for line in lines)
    body = tomli_w.dumps({"extends": base, "parameters": parameters})
    write_bytes(path, (comment + body).encode(errors="replace"))


def _file(base: str) -> Path:
    if base not in built_in_files() and not base.lower().endswith(".toml"):
        raise InputError(
            f"'{base}' has no task file to extend. Give --task a built-in task, such as arm-lift, "
            "or a .toml file."
        )
    return built_in_files().get(base, Path(base))
