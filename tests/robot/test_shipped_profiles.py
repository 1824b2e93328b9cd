from dataclasses import replace

import mujoco
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from imitate.core.spec import Spec, conflicts
from imitate.envs.catalogue import find_task
from imitate.robot.meaning import action_of
from imitate.robot.profile import find_profile, shipped_profiles
from imitate.robot.senses import Senses
from tests.conftest import ROOT
from tests.robot.fakes import MemoryTransport


@pytest.mark.parametrize("name", shipped_profiles())
def test_every_shipped_profile_loads_and_only_the_simulated_ones_claim_to_be_tried(name):
    profile = find_profile(name)
    assert profile.description
    assert profile.untried != name.startswith("sim-")


def test_the_profiles_for_hardware_are_shipped():
    assert {"franka", "ur5e", "so101"} <= shipped_profiles().keys()


def ur5e_flange(joints):
    """From the Denavit-Hartenberg parameters that Universal Robots publishes."""
    lengths, offsets = [0, -0.425, -0.3922, 0, 0, 0], [0.1625, 0, 0, 0.1333, 0.0997, 0.0996]
    position, turn = np.zeros(3), Rotation.identity()
    for angle, a, d, twist in zip(joints, lengths, offsets, [1, 0, 0, 1, -1, 0], strict=True):
        turn *= Rotation.from_euler("z", angle)
        position += turn.apply([a, 0, d])
        turn *= Rotation.from_euler("x", twist * np.pi / 2)
    return position


def franka_hand(joints):
    model = mujoco.MjModel.from_xml_path(str(ROOT / "sim/arm/panda.xml"))
    data = mujoco.MjData(model)
    data.qpos[:7] = joints
    mujoco.mj_kinematics(model, data)
    return data.site("grip").xpos


@pytest.mark.parametrize(("name", "hand"), [("ur5e", ur5e_flange), ("franka", franka_hand)])
def test_home_puts_the_hand_well_within_the_workspace(name, hand):
    (arm,) = find_profile(name).arms.values()
    position = hand(arm.home[-1])
    assert (position > np.add(arm.limits.workspace_low, 0.05)).all()
    assert (position < np.subtract(arm.limits.workspace_high, 0.05)).all()


def test_the_franka_means_what_an_arm_task_driven_by_joints_does(tmp_path):
    task = tmp_path / "joints.toml"
    task.write_text('extends = "arm-lift"\nparameters.control = "joints"')
    spec = find_task(str(task)).make(1).spec
    sensed = {name: spec.observations[name] for name in ("joint_positions", "ee_pose", "gripper")}
    profile = find_profile("franka")
    features = Senses(MemoryTransport(), profile.observations).features
    offered = Spec(features, *action_of(profile), profile.rate)
    assert conflicts(replace(spec, observations=sensed), offered) == []
