"""examples/plugin, installed by pip and used through the command line."""

import json
import shutil

import pytest

import imitate
from tests.conftest import ROOT

COMMANDS = (
    "record docking demos.hdf5 --episodes 60",
    "train demos.hdf5 --out huber.safetensors --head huber --updates 600",
    "eval huber.safetensors --episodes 100",
    "export huber.safetensors huber.onnx",
    "finetune huber.safetensors --demos demos.hdf5 --out tuned.safetensors --steps 10 --trials 20 "
    "--reward thrifty --success-test moored",
)
EACH_COMMAND = """
import sys
from imitate.cli.main import main
sys.exit(any(main([*command.split(), "--json"]) for command in sys.argv[1:]))
"""
"""In one process, since importing torch takes longer than any of them."""


def test_another_package_adds_a_head_and_a_task(python, tmp_path):
    # pip leaves a build folder in whatever it builds.
    source, site = shutil.copytree(ROOT / "examples/plugin", tmp_path / "source"), tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    installed = python("-m", "pip", "install", *offline, "--target", site, source)
    assert installed.returncode == 0, installed.stderr

    done = python("-c", EACH_COMMAND, *COMMANDS, PYTHONPATH=str(site))
    assert done.returncode == 0, done.stderr
    recording, training, evaluation, export, tuning = map(json.loads, done.stdout.splitlines())
    assert recording["successes"] == 60
    assert training["objective"].startswith("Huber")
    assert evaluation["task"] == "docking"
    assert evaluation["success_rate"] >= 0.9
    assert export["max_error"] < 1e-5
    assert tuning["before"] >= 0.9

    with pytest.raises(imitate.InputError, match="unknown head 'huber'"):
        imitate.load_policy(tmp_path / "huber.safetensors")
