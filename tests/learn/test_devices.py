import pytest
import torch

from imitate.core.errors import InputError
from imitate.learn.devices import choose_device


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
