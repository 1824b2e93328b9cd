"""Robot as an Env, on a clock that a busy machine cannot slow."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from imitate.commands.live_player import find_live_player
from imitate.core.actor import DISCARDED, Decision, Reflex
from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.rollout import rollout
from imitate.robot.driving.homing import go_home
from imitate.robot.profile import Episodes, find_profile
from imitate.robot.simulated import topics
from tests.robot.lockstep import TWO_ARMS, Simulated, TwoArms, with_arm
from tools.benchmarks import faults


def play(wire, profile, actor, episodes=1, needed=None):
    """The finished episodes, and the robot."""
    played = []
    with wire.engaged(profile, needed or {}) as robot:
        steps = rollout(robot, robot.pilot(actor), map(Start, range(episodes)))
        played.extend(collect(steps))
    return played, robot


@pytest.mark.parametrize(
    ("name", "control"), [("sim-arm", "cartesian"), ("sim-arm-joints", "joints")]
)
def test_the_expert_inserts_pegs_through_the_shipped_profiles(name, control, tmp_path):
    (task := tmp_path / "task.toml").write_text(
        f'extends = "arm-insert"\n[parameters]\ncontrol = "{control}"'
    )
    player, wire = find_live_player("expert", str(task)), Simulated(task)
    with closing(wire.robot):
        episodes, robot = play(wire, find_profile(name), player.make(), 2, player.spec.observations)
    assert robot.spec == player.spec
    assert [episode.success for episode in episodes] == wire.robot.keeper.verdicts == [True, True]
    np.testing.assert_allclose(episodes[1].timestamps, np.arange(81) / 20, atol=1e-6)
    starts = [episode.observations["joint_positions"][0] for episode in episodes]
    np.testing.assert_allclose(*starts, atol=1e-3)
    assert not wire.receivers[topics.image("wrist")]


def test_a_peg_3_mm_off_stops_below_the_force_limit_and_stays_stopped(tmp_path):
    wire = Simulated(faults.peg_task(tmp_path))
    limits = {"force": faults.PEG_FORCE, "stop_at": 0.5}
    profile = with_arm(find_profile("sim-arm"), limits, home=(faults.ABOVE_THE_HOLE,), posture=None)
    with closing(wire.robot):
        down = Reflex("down", lambda seen: np.array([[0, 0, -0.05, 0, 0, 0, -1]]))
        _, robot = play(wire, profile, down)
        wire.run(0.5)
    forces = np.linalg.norm(wire.truth("force"), axis=1)
    assert "the limit 'force', 40 N" in robot.guard.reason
    assert 20 < forces.max() < 40
    assert forces[-1] < 10
    assert np.abs(wire.truth("joint_speeds")[-30:]).max() < 0.01


def test_the_posture_is_taken_no_faster_than_the_joints_may_go_home():
    arm, wire = (profile := find_profile("sim-arm")).arms["arm"], Simulated("arm-reach")
    posture = replace(arm.posture, positions=tuple(np.add(arm.posture.positions, 0.02)))
    home = ((np.nan,) * 7,)
    profile = with_arm(profile, {"joint_speed": 0.2}, posture=posture, home=home, home_speed=0.25)
    with closing(wire.robot), wire.engaged(profile, {}) as robot:
        go_home(robot.guard, profile.rate)
    path = [message["points"][0]["positions"] for message in wire.sent(topics.TRAJECTORY)]
    assert 0.04 < np.abs(np.diff(path, axis=0)).max() * profile.rate <= 0.05


class Ending:
    horizon = 200

    def __init__(self, reason):
        self.reason, self.steps = reason, 0

    def reset(self, worlds, seeds):
        pass

    def decide(self, worlds, observations):
        self.steps += 1
        return Decision(np.zeros((1, 7)), "me", {}, [self.reason if self.steps == 90 else None])


@pytest.mark.parametrize(
    ("reason", "success", "word"), [("done", False, "end"), (DISCARDED, None, "abandon")]
)
def test_an_actor_gets_the_time_that_it_asks_for_and_may_end_the_episode(reason, success, word):
    wire = Simulated("arm-reach")
    with closing(wire.robot):
        profile = find_profile("sim-arm")
        profile = replace(profile, episodes=replace(profile.episodes, seconds=1))
        (episode,), _ = play(wire, profile, Ending(reason))
    assert (len(episode), episode.success) == (90, success)
    assert [m["data"] for m in wire.sent(topics.REQUEST)] == ["reset", "begin 10", word]


@pytest.fixture
def two_arms(tmp_path):
    (path := tmp_path / "two.toml").write_text(TWO_ARMS)
    return find_profile(path)


def test_arms_go_home_slowly_in_turn_along_their_waypoints(two_arms):
    wire = TwoArms()
    wire.joints = {"left": np.array([-0.5, 1.0]), "right": np.array([1.0, 1.0])}
    (episode,), _ = play(wire, two_arms, Reflex("still", lambda seen: np.zeros((1, 6))))
    path = np.array([message["data"][::-1] for message in wire.sent("/left/commands")])
    assert np.abs(np.diff(path, axis=0)).max() == pytest.approx(0.25 / 20)
    assert np.abs(path - [0.5, 1]).max(axis=1).min() < 1e-9
    moving = [topic for topic, message in wire.published if any(np.round(message["data"], 9))]
    assert moving == sorted(moving)
    np.testing.assert_allclose(episode.observations["right_joints"][0], 0, atol=1e-9)
    assert (len(episode), episode.success, episode.truncated) == (20, None, True)


def test_nothing_acts_until_the_scene_is_ready_and_early_words_do_not_count(two_arms):
    wire, times = TwoArms(), []
    tick, said = wire.tick, {100: "ready", 3000: "success", 3100: "ready", 3150: "failure"}

    def tick_and_say():
        tick()
        if word := said.get(round(wire.seconds * 100)):
            wire.deliver("/answer", {"data": word})

    wire.tick = tick_and_say
    actor = Reflex("still", lambda seen: times.append(wire.seconds) or np.zeros((1, 6)))
    episodes = Episodes("/request", "/answer", settle=0.1)
    (episode,), _ = play(wire, replace(two_arms, episodes=episodes), actor)
    assert times[0] == pytest.approx(31.1)
    assert (len(episode), episode.success) == (8, False)


def test_thinking_delays_no_observation_and_a_stall_shows_in_the_timestamps(two_arms):
    wire, thoughts = TwoArms(), iter([0, 0.03, 0.03, 0.2] + [0] * 16)
    actor = Reflex("slow", lambda seen: wire.run(next(thoughts)) or np.zeros((1, 6)))
    (episode,), robot = play(wire, two_arms, actor)
    np.testing.assert_allclose(np.diff(episode.timestamps)[:6], [0.05] * 3 + [0.25, 0.05, 0.05])
    np.testing.assert_allclose(robot.delays, 0, atol=1e-9)
