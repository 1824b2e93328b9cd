"""Task: a recipe for an Env, with its success rule and perhaps an expert."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any, cast

from imitate.core import schema
from imitate.core.actor import Actor, Decision
from imitate.core.env import Env
from imitate.core.errors import InputError, require_between, unknown
from imitate.core.extending import read_chain
from imitate.core.plugins import Plugins
from imitate.core.spec import Array, Arrays
from imitate.envs import opengl
from imitate.envs.dotted import with_values
from imitate.envs.judged import judged_by

RULES: Plugins[Any] = Plugins(
    "rule",
    {
        "arm": "imitate.envs.arm.rules:ArmRules",
        "fetch": "imitate.envs.tasks.fetch:Fetch",
        "adroit-door": "imitate.envs.tasks.adroit:Door",
        "adroit-hammer": "imitate.envs.tasks.adroit:Hammer",
        "adroit-pen": "imitate.envs.tasks.adroit:Pen",
        "adroit-relocate": "imitate.envs.tasks.adroit:Relocate",
        "pusht": "imitate.envs.tasks.pusht:PushT",
    },
)
EXPERTS: Plugins[Callable[[Env], Actor]] = Plugins(
    "expert",
    {
        "arm-reach": "imitate.envs.arm.experts:reach",
        "arm-lift": "imitate.envs.arm.experts:lift",
        "arm-stack": "imitate.envs.arm.experts:stack",
        "arm-insert": "imitate.envs.arm.experts:insert",
        "arm-drawer": "imitate.envs.arm.experts:drawer",
        "arm-place": "imitate.envs.arm.experts:place",
        "arm-push": "imitate.envs.arm.experts:push",
        "fetch-reach": "imitate.envs.tasks.fetch_experts:reach",
        "fetch-push": "imitate.envs.tasks.fetch_experts:push",
        "fetch-slide": "imitate.envs.tasks.fetch_experts:slide",
        "fetch-pick-place": "imitate.envs.tasks.fetch_experts:pick_place",
    },
)


@dataclass(frozen=True)
class Task:
    name: str
    """What to pass as TASK to get this task again."""
    description: str
    success: str
    """The success rule, in words."""
    make: Callable[[int], Env]
    """Builds an Env with at most this many worlds."""
    expert: str | None = None
    """The name of its scripted demonstrator."""
    cameras: tuple[str, ...] = ()
    """Those that are recorded unless the user names others."""
    make_changed: Callable[[int, Mapping[str, Any]], Env] | None = None
    """Like `make`, with some parameters or the horizon replaced. See `changed`."""

    def changed(self, changes: Mapping[str, Any]) -> "Task":
        """With other values at some dotted paths, such as `mass.cube` or `objects.cube.x.0`."""
        if (make := self.make_changed) is None:
            raise InputError(f"{self.name} has no parameters to change. Give a task file's task.")
        return replace(
            self,
            make=lambda size: make(size, changes),
            make_changed=lambda size, more: make(size, {**changes, **more}),
        )

    def make_expert(self, env: Env, *, live: bool = True) -> Actor:
        """One that is not `live` may be asked about observations other than the present ones."""
        if self.expert is None:
            raise InputError(
                f"{self.name} has no scripted expert. Give a policy file in its place, or choose "
                "a task that `imitate tasks` lists with an expert."
            )
        expert = EXPERTS.load(self.expert)(env)
        is_noisy = "noise_seed" in getattr(env, "state_fields", ())
        return _Informed(expert, cast(Any, env).exact) if live and is_noisy else expert


@dataclass(frozen=True)
class _Informed:
    """An expert that is told the truth, rather than what noisy sensors read."""

    expert: Actor
    exact: Callable[[Array], Arrays]

    def reset(self, worlds: Array, seeds: Sequence[int]) -> None:
        self.expert.reset(worlds, seeds)

    def decide(self, worlds: Array, observations: Arrays) -> Decision:
        return self.expert.decide(worlds, observations | self.exact(worlds))


@dataclass(frozen=True, kw_only=True)
class _Layer:
    extends: str | None = None
    """A built-in task or a task file, which gives the keys and parameters that are left out."""
    parameters: dict[str, Any] = field(default_factory=dict)
    """The rules' own settings. Paths in them start from the folder of the file that gives them."""


@dataclass(frozen=True)
class TaskFile(_Layer):
    """The keys of a task file."""

    rules: str
    """The name of the code that runs it."""
    horizon: int
    """Steps in an episode."""
    description: str = ""
    success: str = ""
    expert: str | None = None
    cameras: tuple[str, ...] = ()
    reward: str | None = None
    """The name of an installed one, in place of the rules' own. So too `success_test`."""
    success_test: str | None = None

    def __post_init__(self) -> None:
        require_between("horizon", self.horizon, 1, 1_000_000)
        for plugins, name in ((RULES, self.rules), (EXPERTS, self.expert)):
            if name is not None and name not in plugins.built_in and name not in plugins.targets():
                raise unknown(plugins.kind, name, plugins.targets())


@functools.cache
def built_in_files() -> dict[str, Path]:
    files = (resources.files("imitate_scenes") / "tasks").iterdir()
    return {path.stem: path for path in map(Path, map(str, files)) if path.suffix == ".toml"}


def read_task(path: Path, name: str, **parameters: object) -> Task:
    """The task in a file, with any of its parameters replaced."""
    keys, folders = _read_extended(path)
    file = schema.parse(TaskFile, keys, path)

    def make(size: int, changes: Mapping[str, Any] = {}) -> Env:
        with opengl.importing_mujoco():
            rules = RULES.load(file.rules)
        given = schema.parse(rules.Parameters, file.parameters | parameters, f"{path} [parameters]")
        anchored = {key: _anchored(getattr(given, key), folder) for key, folder in folders.items()}
        settings, changes = replace(given, **anchored), dict(changes)
        timed = {"rules": file.rules, "horizon": changes.pop("horizon", file.horizon)}
        horizon = schema.parse(TaskFile, timed, name).horizon
        if changes:
            settings = schema.parse(rules.Parameters, with_values(settings, changes), name)
        if hasattr(rules, "step"):  # It is an Env already, with a simulator of its own.
            return rules(settings, size, horizon)
        with opengl.importing_mujoco():
            from imitate.envs.batched import BatchedEnv

        return BatchedEnv(rules(settings, size), horizon)

    task = Task(name, file.description, file.success, make, file.expert, file.cameras, make)
    return judged_by(task, file.reward, file.success_test, path)


def file_parameters(path: Path) -> dict[str, Any]:
    """A task file's `[parameters]` as they are written, over those of the files that it extends."""
    return _read_extended(path)[0].get("parameters", {})


def extended_files(path: Path) -> list[Path]:
    """A task file, then the one that it extends, and so on."""
    return [file for file, _ in read_chain(path, "task", built_in_files())]


def _read_extended(path: Path) -> tuple[dict[str, Any], dict[str, Path]]:
    """A file's keys over those of the file it extends, and the folder each parameter came from."""
    merged: dict[str, Any] = {}
    folders: dict[str, Path] = {}
    for file, keys in reversed(read_chain(path, "task", built_in_files())):
        own = schema.parse(_Layer, {key: keys[key] for key in vars(_Layer()) if key in keys}, file)
        merged |= keys | {"parameters": merged.get("parameters", {}) | own.parameters}
        folders |= dict.fromkeys(own.parameters, file.absolute().parent)
    return merged, folders


def _anchored(value: Any, folder: Path) -> Any:
    """Settings with every path in them taken from `folder`."""
    if isinstance(value, Path):
        return folder / value
    if is_dataclass(value) and not isinstance(value, type):
        inner = {key.name: _anchored(getattr(value, key.name), folder) for key in fields(value)}
        return replace(value, **inner)
    return value
