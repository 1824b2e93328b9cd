"""What the names in an arm task's randomisation stand for."""

import mujoco
import numpy as np

from imitate.core.spec import Array
from imitate.envs.arm.scene import ARM, SCENE, TOOL, joint_names
from imitate.envs.arm.settings import GRIPPER, Arm
from imitate.envs.physics import Parts, parts_of


def physical_parts(model: mujoco.MjModel, arm: Arm) -> Parts:
    """The scene's bodies and joints, the arm's joints singly and as `arm`, and the fingers."""
    scene, count = parts_of(model, SCENE), len(arm.joints)
    ids = [model.joint(ARM + name).id for name in joint_names(arm)]
    own = {"arm": ids[:count]} | {name: [ids[i]] for i, name in enumerate(arm.joints)}
    fingers = np.flatnonzero(np.isin(model.body_weldid, model.jnt_bodyid[ids[count:]])).tolist()
    bodies = {GRIPPER: fingers} | scene.bodies | parts_of(model, TOOL).bodies
    return Parts(bodies, own | scene.joints, servos=list(range(count)))


def coloured_parts(model: mujoco.MjModel) -> dict[str, Array]:
    """The geoms of the table, the background, the arm and each of the scene's bodies."""
    arm = parts_of(model, ARM).bodies.values()
    bodies = {"arm": [body for (body,) in arm]}
    bodies |= parts_of(model, SCENE).bodies | parts_of(model, TOOL).bodies
    geoms = {name: np.flatnonzero(np.isin(model.geom_bodyid, ids)) for name, ids in bodies.items()}
    fixed = {"table": "table_top", "background": "floor"}
    return {name: np.array([model.geom(geom).id]) for name, geom in fixed.items()} | geoms
