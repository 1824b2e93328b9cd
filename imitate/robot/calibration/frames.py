"""Whether a robot's pose is of the same point, and in the same frame, as a task's `ee_pose`."""

from collections.abc import Sequence

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from imitate.core.spec import Spec
from imitate.data.dataset import Dataset
from imitate.envs.arm.scene import ARM, END_EFFECTOR
from imitate.learn.task_conditioning import offers
from imitate.robot.calibration.views import View

JOINTS = "joint_positions"


def pose_gap(
    dataset: Dataset, views: Sequence[View], task: Spec, model: mujoco.MjModel
) -> tuple[float, float] | None:
    """Median millimetres and degrees from the recorded hand to the model's, at the same joints.

    None if the dataset lacks the task's joints.
    """
    if not offers(dataset.spec, task, JOINTS):
        return None
    addresses = [
        model.joint(ARM + name).qposadr[0] for name in task.observations[JOINTS].names or ()
    ]
    data, gaps = mujoco.MjData(model), []
    for view in views:
        data.qpos[addresses] = dataset.read(view.episode).observations[JOINTS][view.step]
        if np.isfinite(data.qpos).all():
            mujoco.mj_kinematics(model, data)
            hand = data.site(ARM + END_EFFECTOR)
            turn = view.hand.rotation.inv() * Rotation.from_matrix(hand.xmat.reshape(3, 3))
            gaps.append((np.linalg.norm(hand.xpos - view.hand.translation), turn.magnitude()))
    if not gaps:
        return None
    metres, radians = np.median(gaps, axis=0)
    return float(1000 * metres), float(np.degrees(radians))
