"""Off-screen pictures of a MuJoCo scene."""

import importlib
import weakref
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from imitate.core.spec import Array
from imitate.envs import opengl

WIDTH, HEIGHT = 480, 360


@dataclass(frozen=True)
class View:
    """Where a viewer stands: metres and degrees around a point in the world frame."""

    look_at: tuple[float, float, float]
    distance: float
    azimuth: float
    elevation: float


class Camera:
    """Draws `data` in `model`, both of which it owns and the caller may overwrite."""

    def __init__(self, model: mujoco.MjModel, view: View) -> None:
        self.model = model
        self.data = mujoco.MjData(model)
        # mujoco.Renderer is tied to the back end that was set when mujoco was first imported.
        self._gl = importlib.import_module(f"mujoco.{opengl.backend()}").GLContext(WIDTH, HEIGHT)
        self._gl.make_current()
        model.vis.global_.offwidth, model.vis.global_.offheight = WIDTH, HEIGHT
        # Multisampling, shadows and reflections make software rendering several times slower.
        model.vis.quality.offsamples = 0
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
        self.close = weakref.finalize(self, _free, self._gl, self._context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self._scene = mujoco.MjvScene(model, maxgeom=1000)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        self._eye = mujoco.MjvCamera()
        self._eye.lookat, self._eye.distance = view.look_at, view.distance
        self._eye.azimuth, self._eye.elevation = view.azimuth, view.elevation

    def picture(self) -> Array:
        mujoco.mj_forward(self.model, self.data)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self.model, self.data, mujoco.MjvOption(), None, self._eye, everything, self._scene
        )
        frame = mujoco.MjrRect(0, 0, WIDTH, HEIGHT)
        pixels = np.empty((HEIGHT, WIDTH, 3), np.uint8)
        self._gl.make_current()
        mujoco.mjr_render(frame, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, None, frame, self._context)
        return pixels[::-1].copy()


def _free(gl: Any, context: mujoco.MjrContext) -> None:
    # Left to its destructor, `context` would delete the textures of whichever camera drew last.
    gl.make_current()
    context.free()
    gl.free()
