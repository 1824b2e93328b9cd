import numpy as np
from scipy.spatial.transform import Rotation

from imitate.envs.arm.poses import axes, cross, heading, length


def test_the_shortcuts_agree_with_scipy_and_numpy():
    random = np.random.default_rng(0)
    turns, (a, b) = Rotation.random(50, rng=random), random.normal(size=(2, 50, 3))
    poses = np.hstack([a, turns.as_quat(scalar_first=True)])
    np.testing.assert_allclose(axes(poses), turns.as_matrix(), atol=1e-12)
    np.testing.assert_allclose(heading(poses), turns.as_euler("ZYX")[:, :1])
    np.testing.assert_allclose(cross(a, b), np.cross(a, b))
    np.testing.assert_allclose(length(a), np.linalg.norm(a, axis=1, keepdims=True))
