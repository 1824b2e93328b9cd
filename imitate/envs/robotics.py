"""Access to the gymnasium-robotics package: its scenes, and its own environments."""

import contextlib
import functools
import importlib.util
import io
from pathlib import Path

from imitate.envs import opengl

PACKAGE = "gymnasium_robotics"


def asset(name: str) -> Path:
    """A file under its assets folder, found without the cost of importing the package."""
    package = importlib.util.find_spec(PACKAGE)
    assert package is not None and package.origin is not None  # noqa: PT018
    return Path(package.origin).parent / "envs" / "assets" / name


@functools.cache
def register_environments() -> None:
    """Make its environments known to Gymnasium, and able to run on MuJoCo 4."""
    # It prints a notice on every import.
    with opengl.importing_mujoco(), contextlib.redirect_stderr(io.StringIO()):
        from gymnasium_robotics.utils import mujoco_utils

    # Four of this module's assertions compare an enum with a NumPy integer, which has been false
    # since MuJoCo 3.12. Compile it as `python -O` would.
    source = Path(mujoco_utils.__file__)
    exec(compile(source.read_bytes(), source, "exec", optimize=1), vars(mujoco_utils))
