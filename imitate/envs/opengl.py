"""Finding an OpenGL back end that works here, with or without a screen."""

import functools
import importlib
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from imitate.core.errors import UnavailableError

_TRIAL = """
import mujoco
with mujoco.Renderer(mujoco.MjModel.from_xml_string("<mujoco/>"), 8, 8) as renderer:
    renderer.render()
"""


@functools.cache
def backend() -> str:
    """The name of the first working back end, or of the one in MUJOCO_GL if that is set."""
    automatic = ("cgl",) if sys.platform == "darwin" else ("egl", "osmesa", "glfw")
    chosen = os.environ.get("MUJOCO_GL", "").strip().lower()
    for name in [chosen] if chosen else automatic:
        # A broken driver can abort its process, and PyOpenGL binds to one platform for good.
        trial = subprocess.run(
            [sys.executable, "-P", "-c", _TRIAL],
            env=os.environ | {"MUJOCO_GL": name},
            capture_output=True,
            check=False,
        )
        if trial.returncode == 0:
            return name if name in ("cgl", "egl", "osmesa") else "glfw"
    if chosen:
        raise UnavailableError(
            f"OpenGL does not work with MUJOCO_GL={chosen}. Unset it to let Imitate choose."
        )
    raise UnavailableError(
        f"no OpenGL back end works here (tried {', '.join(automatic)}). On Debian or Ubuntu: "
        "sudo apt-get install libegl1 libgl1 libgl1-mesa-dri libglib2.0-0"
    )


def new_context() -> Any:
    """One of MuJoCo's `GLContext`s, for drawing off screen."""
    # Waking the software rasteriser's threads takes longer than filling a small picture does.
    os.environ.setdefault("LP_NUM_THREADS", "0")
    # mujoco.GLContext is tied to the back end that was set when mujoco was first imported.
    return importlib.import_module(f"mujoco.{backend()}").GLContext(1, 1)


@contextmanager
def importing_mujoco() -> Iterator[None]:
    """MuJoCo will not load, even to simulate, if MUJOCO_GL names no back end of this platform."""
    try:
        yield
    except RuntimeError as error:
        if "MUJOCO_GL" not in str(error):
            raise
        raise UnavailableError(
            f"MuJoCo does not load: {error}. Unset it to let Imitate choose."
        ) from None
