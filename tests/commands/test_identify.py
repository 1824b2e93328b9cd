import tomllib
from dataclasses import replace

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
    assert found.undetermined == ["friction.cube"]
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
