"""Prints the samples a second that a peer's loader gives in random batches, at its best.

Arguments: the batch size, then `lerobot FOLDER BACKEND` or `robomimic FILE CACHE_MODE`.
"""

import contextlib
import os
import sys
import time

import h5py
import torch

SECONDS = 2


def lerobot(folder: str, backend: str) -> torch.utils.data.Dataset:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    return LeRobotDataset("local/timed", root=folder, video_backend=backend)


def robomimic(path: str, cache: str) -> torch.utils.data.Dataset:
    from robomimic.utils import obs_utils
    from robomimic.utils.dataset import SequenceDataset

    with h5py.File(path) as file:
        axes = {name: values.ndim for name, values in file["data/demo_0/obs"].items()}
    kinds = {"rgb": [n for n in axes if axes[n] == 4], "low_dim": [n for n in axes if axes[n] < 4]}
    obs_utils.initialize_obs_utils_with_obs_specs({"obs": kinds})
    return SequenceDataset(path, [*axes], ["actions"], hdf5_cache_mode=cache, load_next_obs=False)


def samples_a_second(steps: torch.utils.data.Dataset, size: int, workers: int) -> float:
    """Timed once the workers have started, and the batches made meanwhile are used up."""
    endless = torch.utils.data.RandomSampler(steps, replacement=True, num_samples=10**9)
    loader = torch.utils.data.DataLoader(steps, size, sampler=endless, num_workers=workers)
    batches = iter(loader)
    for _ in range(1 + 2 * workers):
        next(batches)
    began, count = time.perf_counter(), 0
    while (seconds := time.perf_counter() - began) < SECONDS or count % max(1, workers):
        next(batches)
        count += 1
    return count * size / seconds


if __name__ == "__main__":
    size, peer, *arguments = sys.argv[1:]
    cores = len(os.sched_getaffinity(0))
    with contextlib.redirect_stdout(sys.stderr):
        steps = {"lerobot": lerobot, "robomimic": robomimic}[peer](*arguments)
        # No worker comes last, so that none inherits an open decoder.
        tried = sorted({0, max(1, cores // 2), cores, 2 * cores}, reverse=True)
        rate, workers = max((samples_a_second(steps, int(size), n), n) for n in tried)
    print(rate, workers)
