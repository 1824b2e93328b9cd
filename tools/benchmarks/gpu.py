"""Training on a GPU: the state policy beside a plain eager loop, and a policy with a camera."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from unittest.mock import patch

import torch

from imitate.data.opening import open_dataset
from imitate.learn.cloning import Cloning
from imitate.learn.defaults import resolve
from imitate.learn.gathering import gather
from imitate.learn.recipe import Recipe
from imitate.learn.settings import TrainSettings
from imitate.learn.trainer import Trainer
from tools.benchmarks.harness import DATA, FETCH, Figures, compared

WARM_UP, TIMED = 50, 1000
"""Updates."""


def state() -> Figures:
    yield from _on_the_gpu(FETCH, None)


def cameras() -> Figures:
    yield from _on_the_gpu(DATA / "zarr" / "pusht.zarr", "img,state[0:2]")


def _on_the_gpu(dataset: object, obs: str | None) -> Figures:
    if not torch.cuda.is_available():
        yield "not measured", "there is no CUDA device here"
        return
    yield "device", f"{torch.cuda.get_device_name()}, torch {torch.__version__}"
    yield from measure(dataset, obs, "cuda")


def measure(dataset: object, obs: str | None, device: str) -> Figures:
    """Every loop has the same network, loss and batch, and all but one have the data resident."""
    given = TrainSettings(obs=obs, updates=WARM_UP + TIMED, device=device)
    data = gather([(open_dataset(str(dataset)), None)], given)
    settings, architecture, recipe = resolve(given, data)

    def speed(loop, recipe: Recipe) -> float:
        cloning = Cloning(data, settings, architecture, recipe)
        updates, times = loop(cloning, recipe), []
        for number in (WARM_UP, TIMED):
            list(islice(updates, number))
            torch.get_device_module(device).synchronize()
            times.append(time.perf_counter())
        updates.close()
        if not math.isfinite(cloning.losses().training):
            raise RuntimeError("training diverged, so its speed means nothing")
        return TIMED * recipe.batch_size / (times[1] - times[0])

    ours = speed(_ours, recipe)
    yield f"our trainer at a batch of {recipe.batch_size}, samples/s", f"{ours:,.0f}"
    with patch("imitate.learn.batches.room_for_data", return_value=0):
        yield "with the data prefetched from the host, samples/s", f"{speed(_ours, recipe):,.0f}"
    yield "with --eager, samples/s", compared(ours, speed(_ours, replace(recipe, eager=True)))
    yield "a plain eager loop, samples/s", compared(ours, speed(_plain, recipe))


def _ours(cloning: Cloning, recipe: Recipe) -> Iterator[float]:
    return Trainer(cloning.objective, cloning.batches, recipe).run()


def _plain(cloning: Cloning, recipe: Recipe) -> Iterator[None]:
    """The textbook loop, at its best: no loader, no logging, and neither sparsity nor Muon."""
    optimiser = torch.optim.AdamW(cloning.network.parameters(), recipe.learning_rate / 10)
    while True:
        rows = torch.randint(cloning.batches.steps, (recipe.batch_size,), device=cloning.device)
        optimiser.zero_grad()
        cloning.objective.loss(cloning.batches.at(rows)).backward()
        optimiser.step()
        yield


PARTS = (state, cameras)
