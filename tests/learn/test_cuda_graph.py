"""The CUDA path: on a GPU if there is one, and on any machine with a graph that is imitated."""

from contextlib import contextmanager, nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
import safetensors.torch
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import imitate
from imitate.learn.cuda_graph import Replayed
from imitate.learn.trainer import Trainer
from imitate.policy.head import HEADS
from tests.demos import demos_of, steer, write_demos
from tests.learn.toys import assert_same, seeing, trained

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
CUDA = torch.device("cuda:0")
SMALL = {"batch_size": 8, "device": "cpu"}
NEEDS_THE_HOST = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "lift_fresh"}


class Graph(TorchDispatchMode):
    """Like a CUDA graph, repeats kernels on the memory that they first had, and runs no Python."""

    def __init__(self):
        super().__init__()
        self.kernels, self.replays = [], 0

    def __torch_dispatch__(self, kernel, types, arguments, options=None):
        name = kernel.overloadpacket.__name__
        masks = name == "index" and any(getattr(i, "dtype", 0) == torch.bool for i in arguments[1])
        if masks or name in NEEDS_THE_HOST:
            raise RuntimeError(f"{name} cannot be captured")
        outputs = kernel(*arguments, **options or {})
        if not kernel.is_view and torch.Tag.inplace_view not in kernel.tags:
            self.kernels.append((kernel, arguments, options or {}, outputs))
        return outputs

    @torch.no_grad()
    def replay(self):
        self.replays += 1
        # Recording ran them, which a real capture does not.
        for kernel, arguments, options, outputs in self.kernels if self.replays > 1 else ():
            results = kernel(*arguments, **options)
            for old, new in zip(tree_leaves(outputs), tree_leaves(results), strict=True):
                if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
                    old.copy_(new)


class AsOnCuda(TorchFunctionMode):
    """`one_hot` reads its classes to check them on the CPU, but not on CUDA."""

    def __torch_function__(self, function, types, arguments=(), options=None):
        if function is torch.nn.functional.one_hot:
            classes, count = arguments
            return (classes[..., None] == torch.arange(count)).long()
        return function(*arguments, **options or {})


@contextmanager
def imitated_graphs():
    graph, update = Graph(), Trainer._update
    with pytest.MonkeyPatch.context() as patch, AsOnCuda():
        patch.setattr(torch.cuda, "CUDAGraph", lambda: graph)
        patch.setattr(torch.cuda, "graph", lambda graph, stream, capture_error_mode: graph)
        patch.setattr(torch.cuda, "stream", nullcontext)
        patch.setattr(torch.cuda, "Stream", Mock)
        patch.setattr(torch.cuda, "current_stream", Mock)
        running = []
        replayed = Replayed(lambda inputs: update(running[-1], inputs))
        patch.setattr(Trainer, "_update", lambda own, x: (running.append(own), replayed(x)))
        yield graph


@pytest.mark.parametrize("streamed", [False, True])
def test_replayed_kernels_train_as_the_code_does(streamed):
    settings = {"updates": 12, "averaging": 0.3, "clipping": 0.1}
    with imitated_graphs() as graph:
        replayed = trained(seeing(streamed=streamed, **settings))
    assert graph.replays == 9
    assert_same(replayed, trained(seeing(**settings)))


@pytest.mark.parametrize(
    "settings",
    [{"head": head, "encoder": "none"} for head in HEADS.built_in] + [{"obs": "camera,state"}],
    ids=lambda settings: settings.get("head", "camera"),
)
def test_an_update_of_each_policy_can_be_captured_in_bfloat16(tmp_path, monkeypatch, settings):
    def weights(name):
        imitate.train(demos, out=tmp_path / name, updates=7, width=16, **settings | SMALL)
        return safetensors.torch.load_file(tmp_path / name)

    monkeypatch.setattr("imitate.learn.devices.has_fast_bfloat16", lambda _: True)
    random = np.random.default_rng(0)
    states, frames = random.normal(size=(40, 2)), random.integers(256, size=(40, 24, 24, 3))
    actions = np.c_[steer(states, None), states[:, 0] > 0]
    actions = actions[:, 2:] if settings.get("head") == "softmax" else actions
    seen = {"state": states, "camera": frames.astype(np.uint8)}
    demos = write_demos(tmp_path / "d.hdf5", [(seen, actions)])
    with imitated_graphs():
        replayed = weights("replayed")
    assert_same(replayed, weights("plain"))


def test_a_loss_that_cannot_be_captured_is_told_of_eager():
    trainer = seeing()
    trainer.module.register_forward_hook(lambda *call: call[-1] / call[-1].max().item())
    with imitated_graphs(), pytest.raises(imitate.InputError, match="CUDA graph.*Add --eager"):
        trained(trainer)


def test_the_imitated_graph_refuses_what_a_real_one_does():
    x = torch.ones(3)
    for wrong in (lambda: x.sum().item(), lambda: x[x > 0], lambda: x[[0, 1]]):
        with pytest.raises(RuntimeError, match="cannot be captured"), Graph():
            wrong()


@needs_cuda
@pytest.mark.parametrize("room", [0, 2**30])
def test_a_real_graph_trains_as_eager_code_does(monkeypatch, room):
    monkeypatch.setattr("imitate.learn.batches.room_for_data", lambda _: room)
    monkeypatch.setattr("imitate.learn.devices.has_fast_bfloat16", lambda _: False)
    graphed, eager = (seeing(CUDA, averaging=0.3, clipping=0.1, eager=e) for e in (False, True))
    torch.testing.assert_close(trained(graphed), trained(eager), atol=5e-3, rtol=0)


@needs_cuda
def test_updates_never_wait_for_the_gpu():
    trainer = seeing(CUDA, updates=60, batch_size=64, averaging=0.1, clipping=1)
    try:
        for done in trainer.run():
            torch.cuda.set_sync_debug_mode("error" if 0.2 < done < 1 else "default")
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert trainer.loss < 0.03


@needs_cuda
def test_a_policy_trained_on_the_gpu_acts_on_the_cpu(tmp_path):
    demos = demos_of(tmp_path / "d.hdf5", steer)
    imitate.train(demos, out=tmp_path / "p", updates=300, device="cuda")
    assert imitate.load_policy(tmp_path / "p").act([0.5, 0.0]) == pytest.approx([1, 0.25], abs=0.1)
