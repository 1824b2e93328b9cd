"""The page in real Chromium, driving `sim-robot` over rosbridge in real time."""

import json

import pytest

from imitate.data.opening import open_dataset
from imitate.robot.profile import find_profile
from tests.robot.simulated import sim_robot  # noqa: F401
from tests.web.driving import reading, recorder, wait_for_state

# A busy machine must slow this test, and not stop the robot.
PATIENT = """extends = "sim-arm"
patience = 30
arms.arm.home = []
arms.arm.limits.joint_speed = 100
""" + "".join(
    f"observations.{name}.max_age = 30\n" for name in find_profile("sim-arm").observations
)


def test_keys_drive_the_robot_and_keep_an_episode(opengl, sim_robot, visit, tmp_path):  # noqa: F811
    robot = sim_robot()
    (tmp_path / "near.toml").write_text(PATIENT)
    options = ["--robot", "near.toml", "--url", robot.url, "--episodes", "1", "--yes"]
    with recorder(tmp_path, "demos", *options) as (process, link):
        page = visit(link)
        wait_for_state(page, "ready")
        before = reading(page, "ee_pose")
        page.keyboard.down("KeyA")
        page.wait_for_function("() => +document.getElementById('steps').textContent >= 10")
        page.wait_for_selector("figcaption:text-is('front')")
        page.keyboard.up("KeyA")
        page.keyboard.press("KeyF")
        wait_for_state(page, "done")
        result = json.loads(process.communicate(timeout=60)[0])
    assert (result["episodes"], result["successes"], result["stop_reason"]) == (1, 0, None)
    dataset = open_dataset(tmp_path / "demos")
    x, y, z = dataset.read(dataset.ids()[0]).observations["ee_pose"][:][-1, :3] - before[:3]
    assert y > 0.005  # To the left, from behind the base.
    assert (x, z) == pytest.approx((0, 0), abs=0.005)
