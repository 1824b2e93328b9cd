import tomllib
from dataclasses import replace

import numpy as np
import pytest

import imitate
from imitate.cli.layout import report
from imitate.cli.main import main
from imitate.data.store import Store

NOISE = "noise = { joint_positions = 0.0002, force = 0.1 }"


def logged(folder, task, parameters, horizon, episodes=4):
    """A log as a robot gives it, with no states or seeds."""
    real = folder / "real.toml"
    real.write_text(f'extends = "{task}"\nhorizon = {horizon}\n[parameters]\n{NOISE}\n{parameters}')
    imitate.record(str(real), folder / "whole", episodes=episodes, cameras="none")
    whole = imitate.open_dataset(folder / "whole")
    store = Store(folder / "log", whole.spec, None)
    for episode in map(whole.read, whole.ids()):
        store.append(replace(episode, states=None, seed=None))
    return folder / "log"


def test_mass_and_delay_are_recovered_and_what_has_no_effect_is_left(tmp_path):
    log = logged(tmp_path, "arm-lift", "mass.cube = 0.15\ndelay = 0.03", horizon=50)
    base = tmp_path / "base.toml"
    base.write_text('extends = "arm-lift"\nparameters.friction.cube = [0.8, 1.2]')
    out = tmp_path / "mine.toml"
    found = imitate.identify(log, task=str(base), out=out, fit="mass,friction,delay")
    assert found.parameters == pytest.approx({"mass.cube": 0.15, "delay": 0.03}, rel=0.1)
    low, high = found.estimates["mass.cube"].interval
    assert low < 0.15 < high
    assert "friction.cube" in found.undetermined
    assert found.error_after < found.error_before / 3
    assert tomllib.loads(out.read_text()) == {
        "extends": "base.toml",
        "parameters": {
            "mass": {"cube": found.parameters["mass.cube"]},
            "delay": found.parameters["delay"],
        },
    }
    assert "the log does not tell" in report(found)
    assert imitate.evaluate("expert", task=str(out), episodes=2).success_rate == 1


def test_a_drawers_damping_is_recovered_from_its_tracked_handle(tmp_path):
    log = logged(tmp_path, "arm-drawer", "damping.slide = 30", horizon=55)
    found = imitate.identify(log, task="arm-drawer", out=tmp_path / "a.toml", fit="damping.slide")
    assert found.parameters == pytest.approx({"damping.slide": 30}, rel=0.1)


def test_a_fit_that_does_worse_on_what_was_held_out_says_so(tmp_path, caplog):
    """The robot is late in all but the episode that is held out."""
    episodes = []
    for delay in (0.1, 0):
        (folder := tmp_path / str(delay)).mkdir()
        log = imitate.open_dataset(logged(folder, "arm-reach", f"delay = {delay}", horizon=15))
        episodes.append(list(map(log.read, log.ids())))
    late, prompt = episodes
    store = Store(tmp_path / "mixed", log.spec, None)
    for episode in (*late[:2], prompt[2], late[3]):
        store.append(episode)
    out = tmp_path / "a.toml"
    found = imitate.identify(tmp_path / "mixed", task="arm-reach", out=out, fit="delay")
    assert found.parameters == pytest.approx({"delay": 0.1}, rel=0.1)
    assert "does worse than arm-reach" in caplog.text
    assert "does worse than arm-reach" in out.read_text()


def test_a_jittery_log_of_another_scene_still_tells_the_delay(tmp_path, caplog):
    log = imitate.open_dataset(logged(tmp_path, "arm-reach", "delay = 0.06", horizon=15))
    store, random = Store(tmp_path / "jittery", log.spec, None), np.random.default_rng(0)
    for episode in map(log.read, log.ids()):
        store.append(replace(episode, timestamps=episode.timestamps + random.uniform(0, 0.01, 16)))
    out = tmp_path / "a.toml"
    found = imitate.identify(tmp_path / "jittery", task="arm-push", out=out, fit="delay,mass")
    assert found.parameters == pytest.approx({"delay": 0.06}, rel=0.1)
    assert found.undetermined == ["mass.puck"]
    assert "the log lacks puck_pose" in caplog.text
    assert "which arm-push lacks" in caplog.text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--task arm-reach", "Record 20 s or more"),
        ("--task arm-reach --fit dealy", "Did you mean 'delay'"),
        ("--task fetch-reach", "not an arm task"),
        ("--task joints.toml", "does not fit"),
    ],
)
def test_what_cannot_be_identified_is_refused(words, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "joints.toml").write_text('extends = "arm-reach"\nparameters.control = "joints"')
    log = logged(tmp_path, "arm-reach", "", horizon=12, episodes=1)
    assert main(["identify", str(log), "--out", "out.toml", *words.split()]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out.toml").exists()
