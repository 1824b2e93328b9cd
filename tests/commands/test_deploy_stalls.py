"""`imitate deploy` when the policy, the disk or a stop does not answer."""

import os
import signal
import threading
from dataclasses import replace

import pytest

import imitate
from imitate.commands import live_player
from imitate.core.actor import Reflex
from imitate.core.process import Interrupted, SafetyStop
from imitate.data.drafts import Draft
from imitate.robot import console
from imitate.robot.simulated import topics
from tests.robot.lockstep import Simulated
from tests.robot.plugging import plug  # noqa: F401


@pytest.fixture
def wire(plug):  # noqa: F811
    return plug(Simulated("arm-reach"))


@pytest.fixture
def deploy(wire, monkeypatch):
    """Runs the expert, which calls `act` in place of its eleventh decision."""
    player = live_player.find_live_player("expert", "arm-reach")

    def run(act):
        seen = []

        def decide(observations):
            seen.extend([None] * wire.robot.keeper.begun)
            if len(seen) == 10:
                act()
            return player.make().decide([0], observations).actions

        staged = replace(player, make=lambda: Reflex("expert", decide))
        monkeypatch.setattr(live_player, "find_live_player", lambda *_: staged)
        return imitate.deploy("expert", robot="sim-arm", yes=True, dataset="run")

    return run


@pytest.mark.parametrize("ending", [Interrupted, SafetyStop])
def test_a_policy_that_hangs_keeps_no_stopped_run_from_being_saved(
    wire, deploy, ending, monkeypatch
):
    def hang():
        if ending is Interrupted:
            os.kill(os.getpid(), signal.SIGINT)
        else:
            wire.run(1.5)  # Longer than the profile's patience.
        threading.Event().wait(60)
        pytest.fail("the policy was waited for")

    monkeypatch.setattr(console, "HUNG", 0.05)
    with pytest.raises(ending) as stop:
        deploy(hang)
    assert imitate.data_info("run").steps == stop.value.result.steps == 10


def test_a_stalled_disk_delays_no_step_and_no_hold_and_loses_nothing(wire, deploy, monkeypatch):
    write, stalled, held = Draft.write, threading.Event(), threading.Event()

    def stalling(draft):
        stalled.set()
        assert held.wait(60)
        write(draft)

    def press_later():
        if len(wire.sent(topics.POSE_TARGET)) == sent[0] + 20:
            wire.deliver(topics.STOP, {"data": True})
            if len(wire.sent(topics.POSE_TARGET)) == sent[0] + 21:
                held.set()

    def meet_the_stall():
        assert stalled.wait(60)
        sent.append(len(wire.sent(topics.POSE_TARGET)))
        wire.each_tick = press_later

    sent = []
    monkeypatch.setattr(Draft, "write", stalling)
    with pytest.raises(SafetyStop, match="'stop' was signalled") as stop:
        deploy(meet_the_stall)
    assert imitate.data_info("run").steps == stop.value.result.steps == 29


def test_a_protective_stop_that_is_silent_or_pressed_lets_nothing_move(wire, deploy):
    wire.types[topics.PROTECTIVE_STOP] = "another/Type"
    with pytest.raises(imitate.InputError, match="'protective_stop' has said nothing"):
        deploy(list)
    wire.types.clear()
    wire.robot.world.stop("a test")
    with pytest.raises(SafetyStop, match="'protective_stop' was signalled"):
        deploy(list)
    assert wire.sent(topics.POSE_TARGET) == wire.sent(topics.GRIPPER_TARGET) == []
