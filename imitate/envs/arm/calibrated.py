"""Calibrated cameras, in MuJoCo's terms."""

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from imitate.envs.arm.camera_settings import Camera

HALF_TURN = Rotation.from_euler("x", 180, degrees=True)
"""MuJoCo's cameras look along −z, with y up."""


def add_camera(world: mujoco.MjSpec, hand: mujoco.MjsSite, name: str, camera: Camera) -> None:
    """It takes the place of any other of that name."""
    if replaced := world.camera(name):
        world.delete(replaced)
    holder = world.worldbody
    if camera.mount == "hand":
        holder = hand.parent.add_frame(pos=hand.pos, quat=hand.quat)
    attitude = Rotation.from_quat(camera.quaternion, scalar_first=True) * HALF_TURN
    middle = (np.array(camera.resolution) - 1) / 2
    holder.add_camera(
        name=name,
        pos=camera.position,
        quat=attitude.as_quat(scalar_first=True),
        resolution=camera.resolution,
        # Only its shape matters: the renderer crops it to that of the picture.
        sensor_size=np.divide(camera.resolution, 1e5),
        focal_pixel=camera.focal,
        principal_pixel=middle - camera.centre,
    )
