"""Off-screen pictures of the worlds in a MuJoCo batch."""

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from mujoco.batch import Batch

from imitate.core.spec import Array
from imitate.envs import opengl
from imitate.envs.cameras import Size

VIDEO_SIZE: Size = (360, 480)
SPARE_GEOMS = 1000
"""Room in the scene for what is drawn besides geoms and sites, such as tendons."""


@dataclass(frozen=True)
class View:
    """Where a viewer stands: metres and degrees around a point in the world frame."""

    look_at: tuple[float, float, float]
    distance: float
    azimuth: float
    elevation: float


class Renderer:
    """Draws a world from its state alone, so a restored state gives the same picture."""

    def __init__(self, batch: Batch, annotate: Callable[[mujoco.MjModel, int], None]) -> None:
        self._batch, self._annotate = batch, annotate
        self._model = model = batch.get_model(0)
        self._data = mujoco.MjData(model)
        # Multisampling, shadows and reflections make software rendering several times slower.
        model.vis.quality.offsamples = 0
        # The buffer grows as need be, since one that is larger than the picture costs time.
        model.vis.global_.offheight = model.vis.global_.offwidth = 1
        self._scene = mujoco.MjvScene(model, model.ngeom + model.nsite + SPARE_GEOMS)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        self._options = mujoco.MjvOption()
        self._gl = opengl.new_context()
        with self._gl.as_current():
            self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        self.close = weakref.finalize(self, _free, self._gl, self._context)

    def pictures(self, worlds: Array, eyes: Sequence[str | View], size: Size) -> list[Array]:
        """For each camera of the model or view, (worlds, height, width, 3) RGB bytes."""
        cameras = [self._camera(eye) for eye in eyes]
        pixels = np.empty((len(eyes), len(worlds), *size, 3), np.uint8)
        # A context that stayed current would belong to this thread for good.
        with self._gl.as_current():
            self._make_room(*size)
            for row, world in enumerate(worlds):
                self._pose(world)
                for index, camera in enumerate(cameras):
                    self._draw(camera, pixels[index, row])
        return [bottom_up[:, ::-1].copy() for bottom_up in pixels]

    def _make_room(self, height: int, width: int) -> None:
        context = self._context
        if width > context.offWidth or height > context.offHeight:
            larger = max(width, context.offWidth), max(height, context.offHeight)
            mujoco.mjr_resizeOffscreen(*larger, context)

    def _draw(self, camera: mujoco.MjvCamera, pixels: Array) -> None:
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(
            self._model, self._data, self._options, None, camera, everything, self._scene
        )
        if self._scene.camera[0].frustum_width:  # Only a camera with a sensor has one.
            width, height = self._model.cam_sensorsize[camera.fixedcamid]
            for eye in self._scene.camera:
                _crop(eye, pixels.shape[1] / width, pixels.shape[0] / height)
        frame = mujoco.MjrRect(0, 0, pixels.shape[1], pixels.shape[0])
        mujoco.mjr_render(frame, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, None, frame, self._context)

    def _pose(self, world: int) -> None:
        self._batch.get_model(world, self._model)
        self._annotate(self._model, world)
        state = mujoco.mjtState.mjSTATE_INTEGRATION
        mujoco.mj_setState(self._model, self._data, self._batch.state[world], state)
        mujoco.mj_fwdKinematics(self._model, self._data)

    def _camera(self, eye: str | View) -> mujoco.MjvCamera:
        camera = mujoco.MjvCamera()
        if isinstance(eye, View):
            camera.lookat, camera.distance = eye.look_at, eye.distance
            camera.azimuth, camera.elevation = eye.azimuth, eye.elevation
        else:
            camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
            camera.fixedcamid = self._model.camera(eye).id
        return camera


def _crop(eye: mujoco.MjvGLCamera, across: float, down: float) -> None:
    """Keep the middle of a sensor, as of a robot's pictures, where MuJoCo would stretch it all.

    `across` and `down` are the picture's sides over the sensor's.
    """
    zoom = max(across, down)
    margin = (eye.frustum_top - eye.frustum_bottom) * (1 - down / zoom) / 2
    eye.frustum_bottom, eye.frustum_top = eye.frustum_bottom + margin, eye.frustum_top - margin
    eye.frustum_width *= across / zoom


def _free(gl: Any, context: mujoco.MjrContext) -> None:
    # Left to its destructor, `context` would delete the textures of whichever camera drew last.
    with gl.as_current():
        context.free()
    gl.free()
