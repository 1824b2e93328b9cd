"""`one-shot --robot`, on a robot with latency, whose time passes only while it is driven."""

import json
import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import imitate
from imitate.cli.main import main
from imitate.coarse_to_fine.gathering import FILMING, Volume
from imitate.commands import live_player
from imitate.commands.one_shot_material import plan, read_views
from imitate.commands.one_shot_sweep import Sweep
from imitate.robot.profile import find_profile
from tests.robot.plugging import Filmed, plug  # noqa: F401

TARGET = "/cartesian_motion_controller/target_frame"
GATHER = [
    "one-shot",
    "one",
    "--out=lift.safetensors",
    "--images=200",
    "--updates=1",
    "--height=0.4",
]
ON_ROBOT = [*GATHER, "--json", "--robot", "low.toml", "--yes"]
CEILING = 0.39
LOW = f"""extends = "sim-arm"
arms.arm.lag = 0.08
arms.arm.home_speed = 1
arms.arm.limits.workspace_high = [0.82, 0.45, {CEILING}]
observations.remove = ["front"]
"""


class Patient:
    """The expert at half its pace, as a person would go on a robot with latency."""

    horizon = 110

    def __init__(self, expert):
        self._expert, self.reset = expert, expert.reset

    def decide(self, worlds, observations):
        decision = self._expert.decide(worlds, observations)
        return replace(decision, actions=decision.actions * [*[0.45] * 6, 1])


@pytest.fixture
def wire(plug, opengl, monkeypatch):  # noqa: F811
    """It has been shown one lift."""
    wire = plug(Filmed("arm-lift", delay=0.1, camera_rate=20))
    Path("low.toml").write_text(LOW)
    expert = live_player.find_live_player("expert", "arm-lift")
    with monkeypatch.context() as patch:
        patient = replace(expert, make=lambda: Patient(expert.make()))
        patch.setattr(live_player, "find_live_player", lambda *_: patient)
        imitate.record("arm-lift", "one", by="expert", episodes=1, robot="low.toml", yes=True)
    return wire


def after(wire, seconds, act):
    due = wire.seconds + seconds
    wire.each_tick = lambda: abs(wire.seconds - due) < 0.005 and act()


def test_a_gathering_is_shown_first_survives_two_stops_and_stays_in_the_workspace(wire, capsys):
    sent = len(wire.sent(TARGET))
    assert main(GATHER) == 2
    assert "add --robot" in capsys.readouterr().err
    assert main(ON_ROBOT[:-1]) == 2
    said = capsys.readouterr().err
    assert f"to {CEILING:.3f} m, cut to the workspace" in said
    assert np.std(Image.open("lift-views.unfinished/volume.png")) > 5
    assert len(wire.sent(TARGET)) == sent

    after(wire, 7, lambda: os.kill(os.getpid(), signal.SIGINT) or time.sleep(0.2))
    assert main(ON_ROBOT) == 130
    first = json.loads(capsys.readouterr().out)["gathered"]
    after(wire, 7, lambda: wire.deliver("/imitate/stop", {"data": True}))
    assert main(ON_ROBOT) == 3
    second = json.loads(capsys.readouterr().out)["gathered"]
    assert 0 < first < second < 200

    ticks = len(wire.truths)
    assert main(ON_ROBOT) == 0
    assert not Path("lift-views.unfinished").exists()
    material = read_views(imitate.open_dataset("lift-views"))
    assert material.arm.delay == 2
    views = (material.gathered.extras[FILMING] >= 0).sum()
    assert 200 <= views <= second + (len(wire.truths) - ticks) / 5
    assert CEILING - 0.01 < material.poses(material.stages()[0])[:, 2, 3].max() < CEILING + 0.003
    imitate.load_policy("lift.safetensors")
    assert main(["one-shot", "lift-views", "--out=again.safetensors", "--robot", "low.toml"]) == 2
    assert "--robot do not apply" in capsys.readouterr().err


def test_the_way_across_from_one_volume_to_the_next_is_shown(opengl, tmp_path):
    imitate.record("arm-stack", tmp_path / "one", episodes=1, cameras="wrist", image_size=64)
    stacking = plan(imitate.open_dataset(tmp_path / "one"), None, [], 200)
    sweep = Sweep.of(stacking, Volume(0.2, 0.05, 0.01), find_profile("sim-arm"))
    (ends,) = sweep.crossings
    assert ends == pytest.approx(np.array(sweep.bottlenecks)[:, :3, 3] + [0, 0, 0.2])
    assert f"straight from ({ends[0, 0]:.3f}, " in sweep.words()
    sweep.draw(tmp_path / "volume.png")


def test_views_are_not_added_to_once_the_object_stands_elsewhere(wire, capsys):
    after(wire, 7, lambda: wire.deliver("/imitate/stop", {"data": True}))
    assert main(ON_ROBOT) == 3
    kept = json.loads(capsys.readouterr().out)["gathered"]
    keeper = wire.robot.keeper
    keeper._judged = keeper._start
    assert main(ON_ROBOT) == 3
    result = json.loads(capsys.readouterr().out)
    assert "the object has moved" in result["stop_reason"]
    assert result["gathered"] == kept > 0
