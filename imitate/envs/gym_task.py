"""Task files that give a Gymnasium environment arguments, and rearrange what it observes."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from imitate.core import schema
from imitate.core.env import Env
from imitate.core.errors import InputError
from imitate.core.files import require_exists
from imitate.envs.cameras import camera_names, parse_size, with_cameras
from imitate.envs.judged import judged_by
from imitate.envs.keys import Rekeyed
from imitate.envs.task import Task

SET_BY_US = ("id", "render_mode", "disable_env_checker")
_NAME = re.compile(r"(?P<prefix>gym:[^:]+:)?(?P<file>.+\.(?i:toml))")


@dataclass(frozen=True)
class GymTaskFile:
    """The keys of such a file."""

    gym: str
    """The environment's ID."""
    description: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    """For `gymnasium.make`."""
    keys: dict[str, str] = field(default_factory=dict)
    """If given, all that is observed: each name, and the observations or camera that it holds."""
    image_size: str | int = 96
    """Of the cameras among the keys: the side of a square, or WIDTHxHEIGHT."""
    reward: str | None = None
    """The name of an installed one, in place of the environment's. So too `success_test`."""
    success_test: str | None = None

    def __post_init__(self) -> None:
        # Whatever stood before a colon would be imported, and a file could name another for ever.
        if ":" in self.gym or self.gym.lower().endswith(".toml"):
            raise InputError(
                f"'{self.gym}' is not an ID alone, and a file cannot import a module. If another "
                "package registers the environment, give the task as gym:MODULE:FILE.toml."
            )
        if taken := [name for name in SET_BY_US if name in self.arguments]:
            raise InputError(f"Imitate sets the argument '{taken[0]}' itself. Remove it.")


def gym_file_task(name: str, find: Callable[[str], Task]) -> Task | None:
    """The task that FILE.toml or gym:MODULE:FILE.toml stands for, if the file has the key `gym`.

    `find` gives the plain task of gym:ID.
    """
    if not (match := _NAME.fullmatch(name)):
        return None
    path, prefix = Path(match["file"]), match["prefix"] or ""
    require_exists(path, "task file")
    content = schema.read_toml(path)
    if "gym" not in content and not prefix:
        return None
    file = schema.parse(GymTaskFile, content, path)
    plain = (prefix or "gym:") + file.gym
    try:
        task = _with_arguments(plain, file.arguments) if file.arguments else find(plain)
    except InputError as error:
        message = str(error).replace("gym:MODULE:ID", f"gym:MODULE:{path}")
        raise InputError(f"{path}: {message}") from None

    def make(size: int) -> Env:
        env = task.make(size)
        unobserved = (name for name in camera_names(env) if name not in env.spec.observations)
        cameras = [name for name in unobserved if name in file.keys.values()]
        try:
            return Rekeyed(with_cameras(env, cameras, parse_size(file.image_size)), file.keys)
        except InputError as error:
            env.close()
            raise InputError(f"{path} [keys]: {error}") from None

    named = replace(
        task, name=f"{prefix}{path.absolute()}", description=file.description or task.description
    )
    # An expert would not find what it reads.
    keyed = replace(named, make=make, expert=None) if file.keys else named
    return judged_by(keyed, file.reward, file.success_test, path)


def _with_arguments(name: str, arguments: dict[str, Any]) -> Task:
    from imitate.envs.gym_adapter import gym_task

    return gym_task(name.removeprefix("gym:"), arguments)
