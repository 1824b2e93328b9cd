"""Reading users' MJCF and URDF files, with MuJoCo's complaints put down to the right one."""

import functools
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mujoco

from imitate.core.errors import InputError, unknown
from imitate.core.files import require_exists
from imitate.core.progress import log

CONFLICT = "Attach conflict"
"""How MuJoCo begins to say that a file's global settings yield to the table's."""


def read_model(path: Path, kind: str) -> mujoco.MjSpec:
    require_exists(path, kind)
    with blaming(path):
        spec = mujoco.MjSpec.from_file(str(path))
    # A URDF's fixed links, such as the flange, are otherwise merged into their parents.
    spec.compiler.fusestatic = False
    return spec


def named(elements: Iterable[Any], name: str, kind: str) -> Any:
    by_name = {element.name: element for element in reversed(list(elements)) if element.name}
    if name not in by_name:
        raise unknown(kind, name, by_name)
    return by_name[name]


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name `path` in the block's errors, and in MuJoCo's warnings."""
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(functools.partial(_warn_once, path))
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", CONFLICT)  # Compiling says it a second time.
            yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ValueError as error:
        reason = " ".join(str(error).split())
        raise InputError(f"{path}: {reason}. Correct that file, or the task file.") from None
    finally:
        mujoco.set_mju_user_warning(handler)


@functools.cache
def _warn_once(path: Path, message: str) -> None:
    if message.startswith(CONFLICT):
        message = "its <option>, <size> and <visual> are ignored, since arm tasks have their own"
    log.warning("%s: %s", path, message)
