import json
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import imitate
from imitate.cli.main import main
from imitate.cli.parser import parse
from imitate.core.progress import log
from tests.demos import demos_of, steer, write_demos


@pytest.fixture
def cli(python):
    return lambda line, **environment: python("-m", "imitate", *shlex.split(line), **environment)


def test_each_step_prints_one_json_object_with_the_promised_keys(cli):
    promised = {
        "tasks": "tasks",
        "record fetch-reach d --by expert --episodes 3 --seed 1": "episodes steps successes",
        "data info d": "format episodes steps observations action problems",
        "train d --out p --updates 5 --head laplace --device cpu": "updates seconds",
        "eval p expert --episodes 2": (
            "episodes success_rate interval mean_return steps seconds results"
        ),
    }
    for line, keys in promised.items():
        done = cli(f"{line} --json")
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout).keys() >= set(keys.split())


def test_each_step_reports_in_words(cli):
    expected = {
        "tasks": "adroit-door",
        "record fetch-reach d --episodes 3": "added 3 episodes (150 steps, 3 successful) to d",
        "data info d": "desired_goal",
        "eval expert --task fetch-reach --episodes 4": "100.0% (51.0% to 100.0%)",
        "train d --out p --updates 5": "saved p, and its settings as p.train.toml",
    }
    for line, text in expected.items():
        done = cli(line)
        assert text in done.stdout, done.stderr
    assert "−log π(a|s)" in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("trian", "train"),
        ("train demos.hdf5", "--out"),
        ("train demos.hdf5 --out p --updates many", "many"),
        ("train demos.hdf5 --out p --widht 3", "--width"),
        ("train demo.hdf5 --out p --json", "Did you mean demos.hdf5?"),
        ("eval expert --task fetch-pick-plaec", "Did you mean 'fetch-pick-place'?"),
        ("eval demos.hdf5", "not a policy file"),
    ],
)
def test_bad_usage_exits_with_2_and_no_traceback(cli, tmp_path, line, message):
    demos_of(tmp_path / "demos.hdf5", steer)
    done = cli(line)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("error: ")
    assert message in done.stderr


def test_a_note_on_many_files_is_said_once_and_logging_is_left_as_it_was(tmp_path, capsys):
    for number in range(3):
        (tmp_path / f"{number}.csv").write_text(f"x,who,action\n0,me,{number}\n")
    assert main(["data", "info", str(tmp_path)]) == 0
    assert capsys.readouterr().err.count("passing over 'who'") == 1
    assert (log.handlers, log.propagate) == ([], True)


def test_names_in_a_file_cannot_drive_the_terminal(cli, tmp_path):
    write_demos(tmp_path / "d.hdf5", [({"\x1b[2Jstate": np.eye(3)}, np.eye(3))])
    for line in (
        "data info d.hdf5",
        "train d.hdf5 --out p --updates 1",
        "train d.hdf5 --out q --obs x",
    ):
        done = cli(line)
        assert "\\x1b[2Jstate" in done.stdout + done.stderr
        assert "\x1b" not in done.stdout + done.stderr


def interrupt_training(folder, number):
    demos_of(folder / "d.hdf5", steer)
    line = "-m imitate train d.hdf5 --out p --overwrite --updates 4000 --json"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, *line.split()], cwd=folder, text=True, **pipes
    ) as process:
        next(line for line in process.stderr if line.startswith("update"))
        process.send_signal(number)
        result = json.loads(process.communicate()[0])
    assert process.returncode == 130
    assert result["updates"] < 4000
    return result


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupted_training_leaves_a_usable_policy(tmp_path, number):
    result = interrupt_training(tmp_path, number)
    policy = imitate.load_policy(tmp_path / "p")
    assert policy.origin.updates == result["updates"]
    assert policy.act([0.5, 0.0]) == pytest.approx([1, 0.25], abs=0.3)


def test_ctrl_c_does_not_put_half_a_policy_in_place_of_a_whole_one(tmp_path):
    (tmp_path / "p").write_text("the old policy")
    result = interrupt_training(tmp_path, signal.SIGINT)
    assert (tmp_path / "p").read_text() == "the old policy"
    assert imitate.load_policy(tmp_path / result["policy"]).origin.updates == result["updates"]


def test_help_imports_nothing_heavy(python):
    done = python("-X", "importtime", "-m", "imitate", "train", "--help")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--batch-size" in done.stdout
    assert "cyclopts" in imported
    assert not imported & {"torch", "mujoco", "cv2", "h5py", "gymnasium", "scipy", "pydantic"}


def test_quickstart_succeeds_without_opengl_and_prints_commands_that_parse(cli, tmp_path):
    done = cli("quickstart --json --out 'my run'", MUJOCO_GL="disable")
    result = json.loads(done.stdout)
    assert result["success_rate"] >= 0.9
    assert result["video"] is None
    assert (tmp_path / result["policy"]).is_file()
    shown = [shlex.split(line)[2:] for line in done.stderr.splitlines() if line.startswith("$ ")]
    calls = [parse(words).call for words in shown]
    assert [call.func for call in calls] == [imitate.record, imitate.train, imitate.evaluate]
    assert Path(calls[2].args[0]) == Path("my run/policy.safetensors")
    assert "already exists" in cli("quickstart --out 'my run'").stderr
