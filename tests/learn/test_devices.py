import pytest
import torch

from imitate.core.errors import InputError
from imitate.learn.devices import choose_device


@pytest.fixture(autouse=True)
def working_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda size, device: None)


@pytest.mark.parametrize(
    ("gpus", "mps", "expected"), [(2, True, "cuda:0"), (0, True, "mps"), (0, False, "cpu")]
)
def test_the_best_device_that_exists_is_chosen(monkeypatch, gpus, mps, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert choose_device(None) == torch.device(expected)
    assert choose_device("CPU") == torch.device("cpu")
    with pytest.raises(InputError, match=r"no device 'cuda:2' here. Choose from: .*cpu"):
        choose_device("cuda:2")


def test_under_torchrun_each_process_has_its_own_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for name, value in {"RANK": "3", "WORLD_SIZE": "6", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    assert choose_device(None) == choose_device("cuda") == torch.device("cuda:1")
    with pytest.raises(InputError, match="cannot share cuda:0"):
        choose_device("cuda:0")
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(InputError, match="more processes than GPUs"):
        choose_device(None)


def test_a_gpu_whose_driver_is_too_old_is_passed_over(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert choose_device(None).type != "cuda"


def test_a_gpu_that_runs_no_kernel_is_refused_with_the_cure(monkeypatch):
    def ones(size, device):
        raise RuntimeError("CUDA error: no kernel image is available\nFor debugging, consider …")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)
    with pytest.raises(InputError, match=r"cuda:0 \(.*is available\). Give --device cpu"):
        choose_device(None)
