import json
import tomllib

import tomli_w

from imitate.robot.messages import FLOAT_ARRAY
from tests.conftest import ROOT

BOTH = """
import subprocess, sys

def imitate(words, **options):
    return subprocess.Popen([sys.executable, "-m", "imitate", *words.split(), "--json"], **options)

robot = imitate("sim-robot long.toml --ros2 --state-rate 40", stderr=subprocess.PIPE, text=True)
assert any("is ready" in line for line in robot.stderr)
status = imitate("deploy expert --task arm-reach --robot patient.toml --url ros2 --yes").wait()
robot.terminate()
robot.communicate()
sys.exit(status)
"""


def patient_profile():
    """sim-arm, but for a machine that is busy with other things."""
    profile = tomllib.loads((ROOT / "sim/robots/sim-arm.toml").read_text())
    for name in ("target_pose", "target_from_gripper"):
        table = {"topic": f"/scene/{name}", "type": FLOAT_ARRAY, "source": "simulator"}
        profile["observations"][name] = table
    for sensor in profile["observations"].values():
        sensor["max_age"] = 5
    return profile | {"patience": 5}


def test_deploy_succeeds_on_sim_robot_through_real_ros2(ros2, opengl, tmp_path):
    (tmp_path / "patient.toml").write_text(tomli_w.dumps(patient_profile()))
    (tmp_path / "long.toml").write_text('extends = "arm-reach"\nhorizon = 80\n')
    printed = ros2("-c", BOTH)
    ours, end = json.JSONDecoder().raw_decode(printed)
    robots = json.loads(printed[end:])
    assert (ours["stop_reason"], ours["episodes"], ours["success_rate"]) == (None, 1, 1)
    assert robots["outcomes"] == [True]
