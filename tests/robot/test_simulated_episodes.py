import threading
from itertools import islice

import numpy as np
import pytest

from imitate.core import seeds
from imitate.data.formats.ros_messages import raw_pixels
from imitate.envs.cameras import picture
from imitate.envs.catalogue import find_task
from imitate.robot import messages
from imitate.robot.simulated import topics
from imitate.robot.simulated.clock import Metronome
from tests.robot.stepped import stepped  # noqa: F401

# ruff: noqa: F811
ONE = np.array([0])
ASIDE = [0.5, 0.2, 0.3, 0, 1, 0, 0]


def evaluated(task, seed, episodes):
    """An Env at each of the starts of `imitate eval` in turn, and its snapshot."""
    env = find_task(str(task)).make(1)
    for start in islice(seeds.starts(seeds.Purpose.EVALUATION, seed), episodes):
        yield env, env.reset(ONE, [start])
    env.close()


@pytest.fixture
def lift_with(tmp_path):
    def write(parameters):
        (path := tmp_path / "task.toml").write_text(
            f'extends = "arm-lift"\n[parameters]\n{parameters}'
        )
        return path

    return write


def test_episodes_pair_with_eval_however_often_the_scene_is_reset(stepped):
    robot = stepped(seed=7)
    for _, first in evaluated("arm-lift", 7, 3):
        assert robot.ask("reset") + robot.ask("begin") + robot.ask("abandon") == ["ready"]
        assert robot.ask("reset") + robot.ask("reset") == ["ready", "ready"]
        np.testing.assert_allclose(
            robot["cube_pose"], first.observations["cube_pose"][0], atol=1e-4
        )
        assert robot.ask("begin") + robot.ask("end") + robot.ask("end") == ["failure", "failure"]
    assert (robot.robot.keeper.verdicts, robot.robot.keeper.begun) == ([False] * 3, 6)


@pytest.mark.parametrize(("words", "ticks"), [("begin", 400), ("begin 1", 400), ("begin 4.5", 450)])
def test_an_episode_is_judged_by_the_tasks_rule_at_its_horizon(stepped, words, ticks):
    robot = stepped()
    robot.ask(words)
    x, y, _, w, _, _, z = robot["cube_pose"]
    for height, opening in ((0.1, 1), (0.02, 1), (0.02, 0), (0.2, 0)):
        robot.aim([x, y, height, 0, w, z, 0])
        robot.send(topics.GRIPPER_TARGET, messages.float_array(opening))
        robot.run(60)
    robot.run(ticks - 242)
    assert robot.answers == []
    robot.run(1)
    assert robot.answers == ["success"]


@pytest.mark.parametrize("words", ["end", "begin nan", "begin soon", "dance", 7])
def test_a_request_that_cannot_be_met_is_logged(stepped, caplog, words):
    robot = stepped()
    assert robot.ask(words) == []
    assert robot.robot.keeper.begun == 0
    assert str(words) in caplog.text


def test_a_used_scene_must_be_reset(stepped, caplog):
    robot = stepped()
    for words in ("begin", "end", "begin"):
        robot.ask(words)
    assert robot.robot.keeper.begun == 1
    assert "has not been reset" in caplog.text


def test_a_reset_does_not_disturb_the_arm(stepped):
    paths = []
    for resets in (False, True):
        robot = stepped()
        robot.aim(ASIDE)
        robot.run(10)
        robot.ask("reset") if resets else robot.run(1)
        paths.append(robot.run(30)["joint_positions"])
    np.testing.assert_allclose(*paths, atol=1e-6)


def test_the_last_episode_ends_the_run_once_its_client_is_done(stepped):
    robot, words = stepped(), iter(["begin", "end", "abandon", "abandon", "reset"])
    robot.robot.run(
        threading.Event(), 1, lambda: robot.send(topics.REQUEST, {"data": next(words, "")})
    )
    assert robot.answers == ["failure", "ready"]


def test_a_task_files_delay_adds_to_the_options(stepped, lift_with):
    robot = stepped(lift_with("delay = 0.05"), delay=0.07)
    robot.aim(ASIDE)
    moving = np.abs(robot.run(20)["joint_speeds"]).max(axis=1) > 1e-3
    assert moving.argmax() == 12


def test_a_task_files_physics_applies(stepped, lift_with):
    robot = stepped(lift_with("mass.cube = 0.5"))
    robot.ask("reset")
    x, y, _, w, _, _, z = robot["cube_pose"]
    for height, opening in ((0.1, 1), (0.02, 1), (0.02, 0), (0.1, 0)):
        robot.aim([x, y, height, 0, w, z, 0])
        robot.send(topics.GRIPPER_TARGET, messages.float_array(opening))
        robot.run(60)
    assert robot["force"][2] == pytest.approx(-0.5 * 9.81, rel=0.02)


def test_a_nudge_is_timed_from_the_episodes_beginning(stepped, lift_with):
    robot = stepped(
        lift_with('nudge = { object = "cube", after = 0.5, distance = 0.05, within = 9 }')
    )
    before = robot.run(80)["cube_pose"][:, :2]
    robot.ask("begin")
    moves = np.linalg.norm(robot.run(80)["cube_pose"][:, :2] - before[0], axis=1)
    assert 48 <= (moves > 0.04).argmax() <= 55


def forces(robot, ticks):
    robot.listening.add(topics.WRENCH)
    robot.run(ticks)
    return np.array([messages.read_wrench(each)[:3] for each in robot.heard[topics.WRENCH]])


def test_a_task_files_noise_and_the_options_are_independent(stepped, lift_with):
    robot = stepped(lift_with("noise.force = 2"), noise=3)
    assert forces(robot, 300).std() == pytest.approx(np.hypot(2, 1.5), rel=0.1)
    assert np.abs(robot["force"]).max() < 1e-3


def test_noise_and_dropouts_follow_the_seed(stepped):
    first, again, other = (forces(stepped(noise=1, dropouts=0.3, seed=s), 200) for s in (1, 1, 2))
    assert 120 < len(first) < 160
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first[:50], other[:50])


def test_state_comes_at_its_rate_by_name_and_only_to_subscribers(stepped):
    robot = stepped(state_rate=30)
    robot.listening |= {topics.JOINT_STATES, topics.scene("cube_pose")}
    robot.run(100)
    assert len(robot.heard[topics.JOINT_STATES]) == 30
    assert not robot.heard[topics.POSE]
    joints = messages.read_joint_state(robot.heard[topics.JOINT_STATES][-1])
    assert list(joints) != list(robot.world.joints)
    assert joints["joint4"] == pytest.approx(-2.1)
    assert robot.heard["/scene/cube_pose"][-1]["data"] == pytest.approx(
        robot["cube_pose"], abs=1e-6
    )


def test_a_subscribed_camera_shows_what_eval_shows(stepped, opengl):
    robot, topic = stepped("arm-lift-varied", seed=3, image_size=(48, 64)), topics.image("front")
    for words in ("begin", "end", "reset"):
        robot.ask(words)
    robot.listening.add(topic)
    robot.run(4)
    robot.robot.cameras.warm_up()  # It waits for the frame before it.
    earlier, expected = (
        picture(env, 0, "front", (48, 64)) for env, _ in evaluated("arm-lift-varied", 3, 2)
    )
    seen = raw_pixels(robot.heard[topic][0])[0].astype(int)
    assert np.abs(seen - expected).mean() < 0.1 < 5 < np.abs(seen - earlier).mean()
    assert not robot.heard[topics.image("wrist")] + robot.heard[topics.compressed_image("front")]


def test_a_stuck_camera_drops_frames_and_stalls_nothing(stepped, opengl):
    robot, freed, frames = stepped(), threading.Event(), []
    robot.listening.add(topics.image("wrist"))
    robot.publish = lambda topic, _: "image" in topic and frames.append(freed.wait(30))
    robot.run(100)
    freed.set()
    robot.robot.cameras.warm_up()
    assert frames == [True]


def test_time_slips_after_a_stall_instead_of_racing(caplog):
    clock = [0.0]
    metronome = Metronome(0.01, lambda: clock[0], lambda pause: clock.append(clock.pop() + pause))

    def ticks(number):
        return [metronome.wait() or clock[0] for _ in range(number)]

    clock[0] += 0.025
    assert ticks(10)[-1] == pytest.approx(0.1)
    assert (metronome.slipped, caplog.text) == (0, "")
    clock[0] += 1
    assert np.diff(ticks(10)[3:]) == pytest.approx(0.01)
    assert metronome.slipped == pytest.approx(0.96)
    assert "too busy" in caplog.text
