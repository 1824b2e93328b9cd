import cv2
import pytest

import imitate
from imitate.cli.main import main
from imitate.commands.sweep import parse_sweep


def test_each_value_is_evaluated_as_a_task_file_with_it_would_be(tmp_path):
    (path := tmp_path / "late.toml").write_text('extends = "arm-push"\nparameters.delay = 0.15')
    swept = imitate.evaluate("expert", task="arm-push", episodes=8, sweep="delay=0:0.15:2")
    prompt, late = (point.results[0] for point in swept.sweep)
    assert late.mean_return == imitate.evaluate("expert", task=str(path), episodes=8).mean_return
    assert prompt.success_rate == 1
    assert late.success_rate < 0.5


@pytest.mark.parametrize("sweep", ["mass.puck=1,4", "friction.puck=0.4,0.05"])
def test_pushing_depends_on_physics(sweep):
    swept = imitate.evaluate("expert", task="arm-push", episodes=4, sweep=sweep)
    assert [point.results[0].success_rate for point in swept.sweep] == [1, 0]


def test_the_command_prints_a_row_for_each_value_and_plots(tmp_path, capsys):
    plot = tmp_path / "plot.png"
    words = f"eval expert --task arm-reach --episodes 4 --sweep horizon=2,40 --plot {plot}"
    assert main(words.split()) == 0
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert ["2", "0.0%"] in rows
    assert ["40", "100.0%"] in rows
    assert (cv2.imread(str(plot)).std(axis=2) > 30).any()


def test_evenly_spaced_values_are_round():
    assert parse_sweep("delay=0:0.3:4").values == [0, 0.1, 0.2, 0.3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweep": "delay"}, "as in delay=0,0.05"),
        ({"sweep": "delay=nan"}, "finite"),
        ({"sweep": "delay=0:1:1000"}, "count of --sweep's values"),
        ({"sweep": "dealy=0"}, "Did you mean 'delay'"),
        ({"sweep": "delay=0,5"}, "cannot sweep delay to 5"),
        ({"sweep": "delay=0", "video": "a.webm"}, "Leave one out"),
        ({"sweep": "delay=0", "task": "gym:CartPole-v1"}, "no parameters"),
    ],
)
def test_a_bad_sweep_is_refused(options, message):
    with pytest.raises(imitate.InputError, match=message):
        imitate.evaluate("expert", **{"task": "arm-reach"} | options)
