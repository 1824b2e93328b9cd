"""From a TASK, as users and files name it, to a Task."""

import functools
import re
from importlib import resources
from pathlib import Path

from imitate.core.errors import InputError, unknown
from imitate.core.plugins import Plugins
from imitate.envs.task import Task, read_task

GYM_PREFIX = "gym:"
UPSTREAM_NAMES = {
    "FetchReach": "fetch-reach",
    "FetchPush": "fetch-push",
    "FetchSlide": "fetch-slide",
    "FetchPickAndPlace": "fetch-pick-place",
    "AdroitHandDoor": "adroit-door",
    "AdroitHandHammer": "adroit-hammer",
    "AdroitHandPen": "adroit-pen",
    "AdroitHandRelocate": "adroit-relocate",
}
_UPSTREAM_ID = re.compile(rf"({'|'.join(UPSTREAM_NAMES)})(Dense|Sparse)?(-v\d+)?")
_INSTALLED: Plugins[Task] = Plugins("task", {})


def task_names() -> list[str]:
    """The built-in tasks, and those of other packages."""
    return sorted(_built_in().keys() | _INSTALLED.targets().keys())


def find_task(name: str) -> Task:
    """A task by name, as `gym:ID`, or from a task file."""
    if name in _built_in():
        return read_task(_built_in()[name], name)
    if name.startswith(GYM_PREFIX):
        return _gymnasium_task(name)
    if name.lower().endswith(".toml"):
        return read_task(Path(name), str(Path(name).absolute()))
    if name in _INSTALLED.targets():
        return _INSTALLED.load(name)
    hint = "For a Gymnasium environment, write gym:ID."
    raise unknown("task", name, task_names(), hint)


def find_named_task(name: str, source: Path) -> Task:
    """The task that a dataset or policy names, which may be a bare Gymnasium ID of any version."""
    if match := _UPSTREAM_ID.fullmatch(name):
        return _equivalent(match, name if match[2] else UPSTREAM_NAMES[match[1]])
    if ":" in name.removeprefix(GYM_PREFIX) and not name.lower().endswith(".toml"):
        # Gymnasium would import whatever stands before the colon.
        raise InputError(
            f"{source} names the task '{name}', which imports a module. If you trust it, pass it "
            "yourself with --task."
        )
    try:
        is_bare_id = re.fullmatch(r"[^:]+-v\d+", name) and name not in task_names()
        return find_task(GYM_PREFIX + name if is_bare_id else name)
    except InputError as error:
        raise InputError(f"{source} names its task, but: {error} Choose one with --task.") from None


@functools.cache
def _built_in() -> dict[str, Path]:
    files = (resources.files("imitate_scenes") / "tasks").iterdir()
    return {path.stem: path for path in map(Path, map(str, files)) if path.suffix == ".toml"}


def _gymnasium_task(name: str) -> Task:
    identifier = name.removeprefix(GYM_PREFIX)
    match = _UPSTREAM_ID.fullmatch(identifier)
    # Our Fetch tasks equal upstream's and are far faster. Our Adroit rewards differ on purpose.
    if match and identifier.startswith("Fetch"):
        return _equivalent(match, name)

    from imitate.envs.gym_adapter import GymEnv, require_registered

    require_registered(identifier)
    success = "the last step's info says is_success or success, where it has either"
    return Task(name, "A Gymnasium environment.", success, functools.partial(GymEnv, identifier))


def _equivalent(upstream_id: re.Match[str], name: str) -> Task:
    family, reward, _ = upstream_id.groups()
    parameters = {"reward": reward.lower()} if reward else {}
    return read_task(_built_in()[UPSTREAM_NAMES[family]], name, **parameters)
