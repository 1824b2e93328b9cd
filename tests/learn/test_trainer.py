import threading
import time
from itertools import islice

import pytest
import torch
from torch import nn

from imitate import InputError
from imitate.learn import devices
from imitate.learn.averaging import Average
from imitate.learn.objective import Objective
from imitate.learn.team import Team
from imitate.learn.trainer import Trainer
from tests.learn.toys import assert_same, pictures, recipe, seeing, trained


@pytest.mark.parametrize("in_bfloat16", [False, True])
def test_it_learns_in_either_precision_and_keeps_float32_weights(monkeypatch, in_bfloat16):
    monkeypatch.setattr(devices, "has_fast_bfloat16", lambda _: in_bfloat16)
    trainer, dtypes = seeing(updates=60, batch_size=64), set()
    trainer.module.register_forward_hook(lambda *call: dtypes.add(call[-1].dtype))
    assert trained(trainer)["0.weight"].dtype == torch.float32
    assert dtypes == {torch.bfloat16 if in_bfloat16 else torch.float32}
    assert trainer.loss < 0.03  # The labels' variance is 0.08.


def test_its_state_is_all_that_a_run_needs_to_carry_on():
    first, second = seeing(averaging=0.3), seeing(averaging=0.3)
    for _ in islice(first.run(), 13):
        with first.evaluating():
            first.module(torch.rand(4, 3, 2, 2))
        torch.rand(1)
    for name, live in second.state().items():
        live.copy_(first.state()[name])
    assert_same(trained(second), trained(seeing(averaging=0.3)))
    assert second.updates == 30


def test_prefetched_batches_are_the_same_batches():
    assert_same(trained(seeing(streamed=True)), trained(seeing()))
    assert not any(thread.name.startswith("prefetch") for thread in threading.enumerate())


class Stranded(Team):
    """One rank of a team, without the others."""

    def mean(self, tensors):
        return tensors

    def greatest(self, *numbers):
        return numbers

    def follow_first(self, tensors):
        pass


def test_noise_is_new_for_each_update_rank_and_seed_and_leaves_the_callers_alone():
    line, drawn = nn.Linear(1, 1), []

    def loss(_):
        drawn.append(torch.rand(1).item())
        return line.bias.sum()

    before = torch.get_rng_state()
    for rank, seed in [(0, 0), (1, 0), (0, 1), (0, 0)]:
        settings = recipe(updates=5, seed=seed)
        trained(Trainer(Objective(line, loss), pictures(), settings, Stranded(rank, 2)))
    assert len(set(drawn)) == 15
    assert drawn[:5] == drawn[15:]
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("updates", [200, 2000])
def test_the_average_looks_back_over_its_fraction_of_however_much_has_run(updates):
    weight = torch.tensor(-1e6)
    average = Average([weight], horizon=0.25)
    for update in range(1, updates + 1):
        weight.fill_(update)
        average.include(update)
    with average.applied():
        assert weight == pytest.approx(updates * 4 / 5, abs=1)  # The mean of a density ∝ t³.
    assert weight == updates


def test_averaged_weights_are_nearer_the_optimum_while_the_rate_is_high():
    def error(averaging):
        line = nn.Linear(1, 200)
        objective = Objective(line, lambda _: (line.bias - torch.randn(200)).square().mean())
        settings = recipe(updates=400, learning_rate=0.5, averaging=averaging)
        trainer = Trainer(objective, pictures(), settings)
        list(islice(trainer.run(), 200))
        trainer.finish()
        return line.bias.square().mean().item()

    assert error(0.3) < error(0) / 3


def test_averaged_weights_get_the_batch_statistics_that_suit_them():
    layers = nn.Sequential(nn.Linear(1, 1), nn.BatchNorm1d(1, momentum=1))
    inputs = torch.linspace(-1, 1, 9)[:, None]
    drifting = Objective(layers, lambda _: 0 * layers(inputs).sum() - layers[0].bias.sum())
    trainer = Trainer(drifting, pictures(), recipe(updates=200, averaging=0.5))
    start = layers[0].bias.item()
    weights = trained(trainer)
    assert weights["0.bias"] > start + 1
    assert weights["1.running_mean"].item() == pytest.approx(weights["0.bias"].item(), abs=0.02)


def test_running_out_of_memory_names_the_cure():
    def loss(_):
        raise torch.OutOfMemoryError("Tried to allocate 2 GiB")

    with pytest.raises(InputError, match="out of memory. Lower --batch-size"):
        trained(Trainer(Objective(nn.Linear(1, 1), loss), pictures(), recipe()))


def test_minutes_count_the_time_already_spent_but_no_pauses(monkeypatch):
    now = [0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    trainer = seeing(updates=None, minutes=1)
    trainer.state()["clock"].copy_(torch.tensor([100, 50]))
    for _ in trainer.run():
        now[0] += 1
        with trainer.paused():
            now[0] += 1000
    assert (trainer.updates, trainer.seconds) == (111, 60)


def test_convolutions_get_every_core_and_small_matrices_one(monkeypatch):
    monkeypatch.setattr(devices, "cores", lambda: 8)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 16)
    assert devices.threads_for(nn.Conv2d(3, 8, 3), 16) == 8
    assert [devices.threads_for(nn.Linear(9, 128), size) for size in (128, 1024)] == [1, 4]
