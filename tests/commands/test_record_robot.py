"""`record --robot` and `dagger --robot`, on robots whose time passes only while they are driven."""

import asyncio
import json
import queue
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import imitate
from imitate.cli.main import main
from imitate.commands import robot_lessons, teleop
from imitate.core.episode import LABELLED
from imitate.core.process import SafetyStop
from imitate.robot import messages
from imitate.robot.driving.spaces import Poses
from tests.robot.lockstep import TWO_ARMS, Simulated, TwoArms
from tests.robot.plugging import Filmed, plug  # noqa: F401
from tests.web.driving import converse

ROBOT = ["--robot", "two.toml"]
LEADERS = """
[leaders.left]
topic = "/leader"
type = "sensor_msgs/JointState"
joints = ["a", "b"]

[leaders.left_grip]
topic = "/leader"
type = "sensor_msgs/JointState"
joints = ["trigger"]
closed = 0
open = 1
"""
ABSOLUTE = TWO_ARMS.replace('mode = "delta"\nscale = 0.05', 'mode = "absolute"')


class Led(TwoArms):
    """`leader` gives the leader's two joints and trigger, by the seconds into the episode."""

    def __init__(self):
        super().__init__()
        self.leader, self.began, self.trace = lambda seconds: [1.0, -1.0, 0.0], None, []

    def publish(self, topic, message):
        if topic == "/request":
            self.began = self.seconds if message["data"].startswith("begin") else None
        super().publish(topic, message)

    def tick(self):
        super().tick()
        if self.began is not None:
            self.trace.append(self.joints["left"])
        if values := self.leader(0 if self.began is None else self.seconds - self.began):
            names = ["a", "b", "trigger"]
            self.deliver("/leader", messages.joint_state(messages.header(0), names, values))


@pytest.fixture
def arms(plug):  # noqa: F811
    def arms(profile=TWO_ARMS, seconds=1):
        episodes = f'request = "/request", seconds = {seconds}'
        Path("two.toml").write_text(profile.replace("seconds = 1", episodes) + LEADERS)
        return plug(Led())

    return arms


def episodes(path="demos"):
    dataset = imitate.open_dataset(path)
    return [dataset.read(name) for name in dataset.ids()]


def record(by, count=1, **options):
    return imitate.record("demos", by=by, episodes=count, robot="two.toml", yes=True, **options)


@pytest.mark.parametrize("profile", [TWO_ARMS, ABSOLUTE], ids=["delta", "absolute"])
def test_an_arm_waits_for_a_leader_that_is_elsewhere_then_comes_to_agree(arms, profile):
    wire = arms(profile, seconds=8)
    swing = lambda t: 0.4 * np.sin(np.pi * np.clip(t - 1, 0, 6))  # noqa: E731
    wire.leader = lambda t: [1 + swing(t), -1.0, 0.9 if t < 2 else 0.5]
    record("leader")
    (episode,) = episodes()
    left, opening = (episode.observations[name][:] for name in ("left_joints", "left_opening"))
    assert not left[:20].any()
    assert left[-1] == pytest.approx([1, 0], abs=0.01)  # The second joint's leader never moved.
    assert np.abs(np.diff(left, axis=0)).max() <= 1 / 20 + 1e-9  # The leader is faster.
    assert (opening[30], opening[-1]) == (1, 0.5)
    assert not episode.observations["right_joints"][:].any()


@pytest.mark.parametrize(
    ("home", "triggers", "openings"),
    [
        (0, [1, 0.6, 0, 0.4], [0, 0, 0, 0.4]),
        (1, [0, 0.4, 1, 0.6], [1, 1, 1, 0.6]),
        (0.5, [1, 1, 0.8, 0.2], [0.5, 0.5, 0.5, 0.2]),
    ],
)
def test_a_gripper_never_moves_against_a_leader_that_is_elsewhere(arms, home, triggers, openings):
    wire = arms(TWO_ARMS.replace("effort = 20", f"effort = 20\nhome = {home}"), seconds=2)
    wire.leader = lambda t: [1.0, -1.0, triggers[min(3, int(2 * t))]]
    record("leader")
    assert episodes()[0].observations["left_opening"][:][8::10, 0] == pytest.approx(openings)


def test_an_arm_moves_and_turns_as_a_pose_does_from_wherever_that_is(plug):  # noqa: F811
    wire = plug(Simulated("arm-lift"))
    Path("led.toml").write_text(
        'extends = "sim-arm"\narms.arm.home = []\nepisodes.seconds = 3\n'
        'leaders.arm = { topic = "/leader", type = "geometry_msgs/PoseStamped", frame = "desk" }'
    )
    way, far, began = np.array([0.03, -0.05, 0.04, 0, 0, 0.3]), [2, 1, -1, 0.6, 0.8, 0, 0], []

    def lead():
        if not began and wire.sent("/cartesian_motion_controller/target_frame"):
            began.append(wire.seconds)
        share = np.clip(wire.seconds - began[0] - 0.5, 0, 1) if began else 0
        pose = Poses().moved(np.array(far), share * way)
        pose[3:] *= (-1) ** round(wire.seconds * 100 / 7)  # Either sign is the same rotation.
        wire.deliver("/leader", messages.pose(messages.header(0, "desk"), pose))

    wire.each_tick = lead
    imitate.record("demos", by="leader", episodes=1, cameras="none", robot="led.toml", yes=True)
    poses = episodes()[0].observations["ee_pose"][:]
    assert Poses().between(poses[0], poses[8]) == pytest.approx(0 * way, abs=0.001)
    assert Poses().between(poses[0], poses[-1]) == pytest.approx(way, abs=0.003)


@pytest.mark.parametrize(("then", "cause"), [(None, "silent"), ([2.0, -1.0, 0.0], "leapt")])
def test_a_faulty_leader_is_a_safety_stop_that_keeps_the_recording(arms, capsys, then, cause):
    wire = arms(seconds=5)
    wire.leader = lambda t: [1.0, -1.0, 0.0] if t < 0.5 else then
    assert main(["record", "wave", "demos", "--by", "leader", *ROBOT, "--yes", "--json"]) == 3
    result = json.loads(capsys.readouterr().out)
    assert cause in result["stop_reason"]
    assert (result["partial"], imitate.open_dataset("demos").task) == (1, "wave")
    assert len(episodes()[0]) >= 10
    assert not np.any(wire.trace)


@pytest.mark.parametrize("profile", [TWO_ARMS, ABSOLUTE], ids=["delta", "absolute"])
def test_hand_guiding_commands_nothing_and_its_actions_lead_where_the_arm_went(arms, profile):
    wire = arms(profile)

    def guide():
        seconds = 0 if wire.began is None else wire.seconds - wire.began
        wire.joints["right"] = np.array([min(1.5 * seconds, 0.6), 0.1])  # Over the speed limit.
        wire.goals = [("left", messages.gripper_goal(0.04 - min(seconds, 0.02), 0))]

    wire.each_tick = guide
    imitate.record("demos", by="hand", episodes=1, robot="two.toml")
    assert {topic for topic, _ in wire.published} == {"/request"}
    (episode,) = episodes()
    right, went = episode.actions[:, 3:5], episode.observations["right_joints"][:]
    if profile is ABSOLUTE:
        assert right == pytest.approx(went[1:])
    else:
        assert np.abs(right).max() == 1
        assert 0.05 * right.sum(axis=0) == pytest.approx([0.6, 0])
    assert (episode.actions[-1, [2, 5]] == [-1, 1]).all()  # Closed on a thing, and open.
    assert episode.proposed_actions is None


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["record", "demos", "--by", "leader", *ROBOT], "add --yes"),
        (["record", "arm-lift", "demos", "--yes"], "Add --robot"),
        (["record", "arm-lift", "demos", "--by", "hand"], "Add --robot"),
        (["record", "demos", "--by", "leader", "--robot", "sim-arm"], "[leaders.arm]"),
        (["record", "demos", "--robot", "sim-arm", "--cameras", "wirst"], "wrist"),
        (["dagger", "p", "--demos", "d", "--out", "o", "--by", "expert", *ROBOT], "--by teleop"),
        (["dagger", "p", "--demos=d", "--out=o", "--by=leader", "--port=1", *ROBOT], "--by teleop"),
        (["one-shot", "d", "--out", "o", "--trials", "5", *ROBOT], "Leave out --trials"),
    ],
)
def test_what_will_not_do_is_refused_before_anything_moves(arms, capsys, arguments, cure):
    wire = arms()
    assert main(arguments) == 2
    assert cure in capsys.readouterr().err
    assert not wire.published
    assert not Path("demos").exists()


class Page:
    """The page's side of the conversation."""

    def __init__(self, socket):
        self._socket, self.status, self.pictures = socket, {}, []

    async def until(self, holds, pushes=None, bank=0, command=None):
        while not (self.status and holds(self.status)):
            await self._socket.send_json(
                {"type": "input", "pushes": pushes or [0] * 7, "bank": bank}
            )
            if command:
                await self.say(command)
            try:
                update = await self._socket.receive_json(timeout=0.02)
            except TimeoutError:
                continue
            self.status = update.get("status", self.status)
            self.pictures = update.get("pictures", self.pictures)

    async def say(self, command):
        await self._socket.send_json({"type": command})


def state(name):
    return lambda status: status["state"] == name


@pytest.fixture
def at_the_page(monkeypatch):
    """Runs a command while `drive(page)` is awaited."""
    said = queue.Queue()
    monkeypatch.setattr(teleop.log, "info", said.put)

    def run(wire, command, drive):
        async def talk(connect):
            async with connect() as socket:
                await drive(Page(socket))

        def sit():
            try:
                while not (link := re.search(r"http\S+", line := said.get(timeout=120))):
                    assert line != "over", "the command ended without a link"
                converse(f"{link[0]}drive", talk)
            except BaseException:
                wire.deliver("/imitate/stop", {"data": True})
                raise

        with ThreadPoolExecutor(1) as pool:
            person = pool.submit(sit)
            try:
                return command()
            finally:
                said.put("over")
                person.result()

    return run


def slowed(wire):
    """Steps take no time here, so give the page a chance to be heard between them."""
    wire.each_tick = lambda: wire.began is not None and time.sleep(0.002)
    return wire


def test_keys_move_one_arm_from_where_it_is_and_judge_each_episode(arms, at_the_page):
    profile = ABSOLUTE.replace("[0, 0]]", "[0.3, -1.5]]")
    wire = slowed(arms(profile.replace("effort = 20", "effort = 20\nhome = 0.5")))

    async def drive(page):
        for kept, verdict in enumerate(("keep", "fail")):
            await page.until(lambda s, n=kept: s["kept"] == n and s["state"] == "ready")
            await page.until(lambda s: s["steps"] >= 8, [1, 0, 0, 0, 0, 0, 0], bank=1)
            await page.until(
                lambda s, n=page.status["steps"]: s["steps"] >= n + 30, command="start"
            )
            await page.say(verdict)
        await page.until(state("done"))

    result = at_the_page(wire, lambda: record("teleop", 2), drive)
    assert (result.episodes, result.successes) == (2, 1)
    for episode, success in zip(episodes(), (True, False), strict=True):
        right, left = (episode.observations[f"{side}_joints"][:] for side in ("right", "left"))
        assert episode.success is success
        assert right[0] == pytest.approx([0.3, -1.5])
        assert right[-1, 0] > 0.4
        assert episode.observations["right_opening"][:] == pytest.approx(0.5)
        assert np.abs(np.diff(right, axis=0)).max() <= 1 / 20 + 1e-6
        assert np.ptp(right[-5:], axis=0).max() < 1e-6
        assert max(np.ptp(right[:, 1]), np.ptp(left, axis=0).max()) < 1e-6


def test_a_page_that_leaves_with_a_key_down_leaves_the_arm_still(plug, at_the_page, opengl):  # noqa: F811
    wire = plug(Filmed("arm-lift", image_size=(32, 32)))
    Path("near.toml").write_text('extends = "sim-arm"\narms.arm.home = []')

    async def drive(page):
        await page.until(state("ready"))
        await page.until(lambda s: s["steps"] >= 3 and page.pictures, [0, 0, -0.1, 0, 0, 0, 0])
        assert [picture["name"] for picture in page.pictures] == ["wrist", "front"]
        # Its reports cease, and only its listening goes on.
        while page.status["state"] != "paused":
            page.status = (await page._socket.receive_json()).get("status", page.status)
        sent = len(wire.published)
        await asyncio.sleep(0.3)
        assert len(wire.published) == sent
        wire.deliver("/imitate/stop", {"data": True})

    with pytest.raises(SafetyStop) as stop:
        at_the_page(wire, lambda: imitate.record("demos", robot="near.toml", yes=True), drive)
    assert stop.value.result.partial == 1
    assert episodes()[0].actions[:, 2].min() == pytest.approx(-0.1)


@pytest.fixture
def pupil(arms):
    wire = arms()
    wire.leader = lambda t: [1 + 0.2 * t, -1.0, 0.0]
    record("leader", 2)
    imitate.train("demos", out="first.safetensors", updates=5)
    return wire


def correct(by, **options):
    given = {"demos": "demos", "out": "next.safetensors", "episodes": 1, "updates": 5, "yes": True}
    return imitate.dagger("first.safetensors", by=by, robot="two.toml", **given | options)


def test_dagger_learns_from_the_steps_after_a_takeover_on_the_page(pupil, at_the_page):
    async def drive(page):
        await page.until(state("ready"))
        await page.until(lambda s: s["steps"] >= 3, command="start")
        await page.until(lambda s: s["driver"] == "person", [0.5, 0, 0, 0, 0, 0, 0])
        await page.say("keep")
        await page.until(state("done"))

    result = at_the_page(slowed(pupil), lambda: correct("teleop"), drive)
    (episode,) = episodes(result.corrections)
    assert (episode.acted_by[0], episode.acted_by[-1]) == ("policy", "person")
    assert result.labels == episode.extras[LABELLED].sum() == (episode.acted_by == "person").sum()
    imitate.load_policy(result.policy)


def test_dagger_asks_again_after_training_and_a_no_moves_nothing(pupil, monkeypatch):
    pupil.leader = lambda t: [1 + 0.3 * max(0, t - 0.5), -1.0, 0.0]
    asked = []
    terminal = SimpleNamespace(
        is_attended=lambda: True, is_confirmed=lambda _: asked.append(len(pupil.published))
    )
    monkeypatch.setattr(robot_lessons, "console", terminal)
    result = correct("leader", rounds=3)
    assert asked == [len(pupil.published)]
    (episode,) = episodes(result.corrections)
    assert list(episode.acted_by[[0, 9, -1]]) == ["policy", "policy", "leader"]
    assert (len(result.rounds), result.policy) == (2, "next.safetensors")
