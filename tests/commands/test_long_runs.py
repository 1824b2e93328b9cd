"""Stopping and resuming, choosing by rollouts, curves, several processes and Slurm."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch

import imitate
from imitate.commands.trials import Trials
from imitate.core import seeds
from imitate.core.process import Interrupted
from imitate.learn.trainer import Trainer
from tests.conftest import ROOT
from tests.demos import demos_of, steer
from tests.learn.toys import assert_same

SMALL = {"updates": 40, "width": 16, "batch_size": 32, "averaging": 0.2, "device": "cpu"}
CHECKPOINT = Path("p.checkpoint.safetensors")
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
weights = safetensors.torch.load_file

SIGNALLED = """
import os, sys
from imitate.cli.main import main
from imitate.learn import supervision
from imitate.learn.trainer import Trainer

def update(trainer, inputs, update=Trainer._update):
    supervision.CHECKPOINT_SECONDS = 0 if trainer.updates == 10 else 60
    if trainer.updates == 20:
        os.kill(os.getpid(), int(sys.argv[1]))
    update(trainer, inputs)

Trainer._update = update
sys.exit(main(sys.argv[2:]))
"""
"""The program, with a checkpoint after 11 updates and a signal during the 21st."""


@pytest.fixture(autouse=True)
def demos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return demos_of(Path("d.hdf5"), steer, episodes=4)


@pytest.fixture(scope="module")
def reaching(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reaching") / "demos"
    imitate.record("fetch-reach", folder, by="expert", episodes=4)
    return folder


def train(out="p", data="d.hdf5", **changes):
    return imitate.train(data, out=out, **SMALL | changes)


def words(**changes):
    options = (f"--{name.replace('_', '-')}={v}" for name, v in (SMALL | changes).items())
    return ["train", "d.hdf5", "--out=p", "--json", *options]


def interrupted(after, **changes):
    def update(trainer, inputs, update=Trainer._update):
        if trainer.updates + 1 == after:
            signal.raise_signal(signal.SIGINT)
        update(trainer, inputs)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Trainer, "_update", update)
        with pytest.raises(Interrupted) as caught:
            train(**changes)
    return caught.value.result


def test_a_killed_run_ends_with_the_weights_of_one_that_was_not(python, caplog):
    assert python("-c", SIGNALLED, 9, *words()).returncode == -signal.SIGKILL
    assert not Path("p").exists()
    with caplog.at_level("INFO", "imitate"):
        assert train().updates == 40
    assert "at update 11 " in caplog.text
    train("whole")
    assert_same(weights("p"), weights("whole"))
    assert {p.name for p in Path().iterdir()} == {
        *("d.hdf5", "p", "p.train.toml", "whole", "whole.train.toml")
    }


def test_each_ctrl_c_leaves_a_policy_and_the_same_command_carries_on():
    for after in (5, 22):
        assert interrupted(after).checkpoint == str(CHECKPOINT)
        assert imitate.load_policy("p").origin.updates == after
    assert train().checkpoint is None
    train("whole")
    assert_same(weights("p"), weights("whole"))
    with pytest.raises(imitate.InputError, match="already exists"):
        train()


def test_resuming_does_not_replace_another_policy_that_took_the_name():
    interrupted(5)
    Path(train("mine", updates=5).policy).replace("p")
    with pytest.raises(imitate.InputError, match="already exists"):
        train()


def test_another_runs_checkpoint_is_neither_used_nor_lost_unasked(caplog):
    interrupted(5)
    saved = CHECKPOINT.read_bytes()
    with pytest.raises(imitate.InputError, match="seed was 0, not 1.*--overwrite"):
        train(seed=1)
    with pytest.raises(imitate.InputError, match="the data was"):
        train(data=demos_of("e.hdf5", lambda states, _: -states, episodes=4))
    assert CHECKPOINT.read_bytes() == saved

    train(seed=1, overwrite=True)
    assert "starting afresh" in caplog.text
    train("whole", seed=1)
    assert_same(weights("p"), weights("whole"))


def test_a_damaged_checkpoint_is_named():
    interrupted(5)
    CHECKPOINT.write_bytes(CHECKPOINT.read_bytes()[:-9])
    with pytest.raises(imitate.InputError, match="checkpoint.safetensors is damaged"):
        train()


def test_the_weights_that_did_best_are_saved_even_across_a_stop(reaching, monkeypatch):
    values, tried = iter([1, 5, 2, 5, None, 3, 0, 0, 0, 0, 4]), []

    def value(_, network):
        tried.append({name: t.clone() for name, t in network.state_dict().items()})
        return next(values)

    monkeypatch.setattr(Trials, "value", value)
    assert interrupted(20, data=reaching, rollouts=2).chosen_update is None
    result = train(data=reaching, rollouts=2)
    assert (result.updates, result.chosen_update, result.chosen_value) == (40, 16, 5)
    assert_same(tried[5], tried[4])  # The trial that was cut short is repeated.
    assert_same(weights("p"), tried[3])


def test_rollouts_measure_success_on_tuning_starts(reaching, monkeypatch):
    purposes, starts = [], seeds.starts
    monkeypatch.setattr(seeds, "starts", lambda *call: purposes.append(call[0]) or starts(*call))
    monkeypatch.setattr("imitate.learn.selection.TRIALS", 2)
    result = train(data=reaching, rollouts=8, updates=100, width=64)
    assert purposes == [seeds.Purpose.TUNING] * 2
    monkeypatch.setattr(seeds, "starts", lambda _, seed: starts(seeds.Purpose.TUNING, seed))
    assert 0 < result.chosen_value == imitate.evaluate("p", episodes=8).success_rate


@pytest.mark.parametrize(
    ("task", "message"), [(None, "names no task.*--task"), ("fetch-reach", "does not fit")]
)
def test_rollouts_that_cannot_run_are_refused_before_training(task, message):
    with pytest.raises(imitate.InputError, match=message):
        train(rollouts=5, task=task, updates=10**9)


def test_curves_carry_on_across_a_stop():
    reading = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    interrupted(15, curves="curves", held_out=0.25)
    result = train(curves="curves", held_out=0.25)
    events = reading.EventAccumulator("curves").Reload()
    assert sorted(point.step for point in events.Scalars("loss/batch")) == list(range(1, 41))
    last = max(events.Scalars("loss/held out"), key=lambda point: point.step)
    assert last.value == pytest.approx(result.held_out_loss)


def test_two_processes_stop_together_and_end_as_one_with_twice_the_batch(python):
    settings = {"head": "gaussian", "learning_rate": 0.01, "clipping": 0.5}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    local = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    shared = os.environ | local | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    first, second = (
        subprocess.Popen(
            [sys.executable, *program, *words(**settings)],
            env=shared | {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": "2"},
            **PIPES,
        )
        for rank, program in {"0": ["-m", "imitate"], "1": ["-c", SIGNALLED, "15"]}.items()
    )
    try:
        assert json.loads(first.communicate(timeout=300)[0])["updates"] == 21
        assert second.communicate(timeout=300) == ("", "")
    finally:
        first.kill()
        second.kill()
    assert first.returncode == second.returncode == 130

    torchrun = "-m torch.distributed.run --nproc-per-node=2 --master-addr=127.0.0.1 --master-port"
    done = python(*torchrun.split(), port, "-m", "imitate", *words(**settings), **local)
    assert json.loads(done.stdout)["updates"] == 40
    assert done.stderr.count("resuming") == 1
    train("one", batch_size=64, **settings)
    torch.testing.assert_close(weights("p"), weights("one"), atol=1e-5, rtol=0)


def test_the_slurm_job_survives_its_time_limit_and_pre_emption(tmp_path):
    Path("scontrol").write_text('#!/bin/sh\necho "$@" >> asked\n')
    Path("scontrol").chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "SLURM_JOB_ID": "7", "SLURM_GPUS_ON_NODE": "0"}
    script = ["bash", ROOT / "examples/slurm/train.sbatch", *words(updates=10**9)[1:]]
    for number, awaited in {signal.SIGUSR1: "objective", signal.SIGTERM: "resuming"}.items():
        with subprocess.Popen(script, env=environment, **PIPES) as job:
            next(line for line in job.stderr if line.startswith(awaited))
            job.send_signal(number)
            assert json.loads(job.communicate()[0])["checkpoint"] == str(CHECKPOINT)
        assert job.returncode == 130
        assert Path("asked").read_text() == "requeue 7\n"
