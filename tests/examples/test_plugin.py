"""examples/plugin, installed by pip and used through the command line."""

import json
import shutil

import pytest

import imitate
from tests.conftest import ROOT


def test_another_package_adds_a_head_and_a_task(python, tmp_path):
    # pip leaves a build folder in whatever it builds.
    source, site = shutil.copytree(ROOT / "examples/plugin", tmp_path / "source"), tmp_path / "site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    installed = python("-m", "pip", "install", *offline, "--target", site, source)
    assert installed.returncode == 0, installed.stderr

    def run(command):
        done = python("-m", "imitate", *command.split(), "--json", PYTHONPATH=str(site))
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    assert run("record docking demos.hdf5 --episodes 60")["successes"] == 60
    training = run("train demos.hdf5 --out huber.safetensors --head huber --updates 600")
    assert training["objective"].startswith("Huber")
    evaluation = run("eval huber.safetensors --episodes 100")
    assert evaluation["task"] == "docking"
    assert evaluation["success_rate"] >= 0.9
    assert run("export huber.safetensors huber.onnx")["max_error"] < 1e-5

    with pytest.raises(imitate.InputError, match="unknown head 'huber'"):
        imitate.load_policy(tmp_path / "huber.safetensors")
