"""Finding and making Gymnasium environments by ID."""

import importlib
import os
import sys
from typing import Any

import gymnasium

from imitate.core.errors import InputError, unknown
from imitate.envs import opengl, robotics

LONGEST_EPISODE = 30_000
"""Steps allowed where an environment has no time limit, since an actor may go round for ever."""
REFUSALS = (TypeError, ValueError, KeyError, AssertionError, OSError)


def require_registered(identifier: str) -> None:
    """Refuse an unknown ID. Given MODULE:ID, first import the module that registers it."""
    module, colon, name = identifier.rpartition(":")
    if colon:
        _import(module)
    # Whoever imported gymnasium-robotics, its environments still need our repair.
    if robotics.PACKAGE in sys.modules or not _is_registered(name):
        robotics.register_environments()
    if not _is_registered(name):
        hint = "" if module else "If another package registers it, write gym:MODULE:ID."
        raise unknown("Gymnasium environment", name, gymnasium.registry, hint)


def make(identifier: str, /, **options: Any) -> gymnasium.Env[Any, Any]:
    # pygame draws into arrays here, and would print errors while it looks for a screen and sound.
    for driver in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER"):
        os.environ.setdefault(driver, "dummy")
    try:
        with opengl.importing_mujoco():
            env = gymnasium.make(identifier, disable_env_checker=True, **options)
    # The rest are how environments refuse arguments that are missing, unknown or wrong.
    except (gymnasium.error.Error, ImportError, *REFUSALS) as error:
        raise InputError(f"Gymnasium cannot make {identifier}: {error}") from None
    limited = env.spec is not None and env.spec.max_episode_steps is not None
    return env if limited else gymnasium.wrappers.TimeLimit(env, LONGEST_EPISODE)


def _is_registered(name: str) -> bool:
    """Gymnasium takes a name with no version to mean the latest."""
    versioned = (known for known in gymnasium.registry if "-v" in known)
    return name in gymnasium.registry or name in (known.rpartition("-v")[0] for known in versioned)


def _import(module: str) -> None:
    if not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"'{module}' is not a module's name. Write gym:ID or gym:MODULE:ID.")
    if module == robotics.PACKAGE:
        robotics.register_environments()
    try:
        with opengl.importing_mujoco():
            importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"cannot import {module}: {error}. Install it, or add its folder to PYTHONPATH."
        ) from None
