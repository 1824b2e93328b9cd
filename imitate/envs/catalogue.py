"""From a TASK, as users and files name it, to a Task."""

import re
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from imitate.core.errors import InputError, unknown
from imitate.core.plugins import Plugins
from imitate.core.spec import Spec, conflicts
from imitate.envs.cameras import camera_names
from imitate.envs.gym_task import gym_file_task
from imitate.envs.task import Task, built_in_files, read_task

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
_UPSTREAM_ID = re.compile(
    r"((?P<fetch>Fetch(Reach|Push|Slide|PickAndPlace))(?P<dense>Dense)?"
    r"|(?P<adroit>AdroitHand(Door|Hammer|Pen|Relocate))(?P<sparse>Sparse)?)(-v\d+)?"
)
_BARE_ID = re.compile(r"[^:]+-v\d+")
_INSTALLED: Plugins[Task] = Plugins("task", {})


def task_names() -> list[str]:
    """The built-in tasks, and those of other packages."""
    return sorted(built_in_files().keys() | _INSTALLED.targets().keys())


def find_task(name: str) -> Task:
    """A task by name, as `gym:ID`, or from a task file."""
    if name in built_in_files():
        return read_task(built_in_files()[name], name)
    if task := gym_file_task(name, find_task):
        return task
    if name.startswith(GYM_PREFIX):
        return _gymnasium_task(name.removeprefix(GYM_PREFIX))
    if name.lower().endswith(".toml"):
        return read_task(Path(name), str(Path(name).absolute()))
    if name in _INSTALLED.targets():
        return _INSTALLED.load(name)
    if _BARE_ID.fullmatch(name):
        raise InputError(f"unknown task '{name}'. For a Gymnasium environment, write gym:{name}.")
    hint = "For a Gymnasium environment, write gym:ID. A task file's name ends in .toml."
    raise unknown("task", name, task_names(), hint)


def find_named_task(name: str, source: Path) -> Task:
    """The task that a dataset or policy names, which may be a bare Gymnasium ID of any version."""
    is_file = name.lower().endswith(".toml") and not name.startswith(GYM_PREFIX)
    if ":" in name.removeprefix(GYM_PREFIX) and not is_file:
        # Whatever stands before the colon would be imported.
        raise InputError(
            f"{source} names the task '{name}', which imports a module. If you trust it, pass it "
            "yourself with --task."
        )
    try:
        if name in task_names():
            return find_task(name)
        if match := _UPSTREAM_ID.fullmatch(name):
            return _equivalent(match)
        return find_task(GYM_PREFIX + name if _BARE_ID.fullmatch(name) else name)
    except InputError as error:
        raise InputError(f"{source} names its task, but: {error} Choose one with --task.") from None


def suggestion(spec: Spec) -> str:
    """Words for an error about a missing task, if just one built-in task offers all of `spec`."""
    fitting = []
    for name in built_in_files():
        with suppress(InputError), closing(find_task(name).make(1)) as env:
            undrawn = {k: f for k, f in spec.observations.items() if k not in camera_names(env)}
            if not conflicts(replace(spec, observations=undrawn), env.spec):
                fitting.append(name)
    return f" Its names and shapes fit --task {fitting[0]}." if len(fitting) == 1 else ""


def _gymnasium_task(identifier: str) -> Task:
    match = _UPSTREAM_ID.fullmatch(identifier)
    # Ours equal upstream's and are far faster, except that our dense Adroit rewards differ.
    if match and (match["fetch"] or match["sparse"]):
        return _equivalent(match)

    from imitate.envs.gym_adapter import gym_task

    return gym_task(identifier)


def _equivalent(upstream_id: re.Match[str]) -> Task:
    """Our task for an upstream ID, named so that every spelling of one task gives one name."""
    family = upstream_id["fetch"] or upstream_id["adroit"]
    ours = UPSTREAM_NAMES[family]
    if reward := upstream_id["dense"] or upstream_id["sparse"]:
        name = f"{GYM_PREFIX}{family}{reward}-{'v4' if upstream_id['fetch'] else 'v1'}"
        return read_task(built_in_files()[ours], name, reward=reward.lower())
    return find_task(ours)
