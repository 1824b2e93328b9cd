"""How long it takes to open 10 GB of demonstrations, in each HDF5 layout of another tool.

The images are allocated but never written, so the files take little room on most file systems.
Opening reads none of them.
"""

import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from imitate.data.opening import open_dataset

EPISODES, STEPS, FRAME = 2000, 200, (96, 96, 3)


def add_episode(group: h5py.Group, observations: str, actions: str, steps: int = STEPS) -> None:
    group[actions] = np.zeros((steps, 7), np.float32)
    group[f"{observations}/joints"] = np.zeros((steps, 7), np.float32)
    camera = group.create_dataset(f"{observations}/camera", (steps, *FRAME), np.uint8)
    camera[-1, -1, -1] = 1


def robomimic(path: Path) -> None:
    with h5py.File(path, "w") as file:
        for number in range(EPISODES):
            add_episode(file.create_group(f"data/demo_{number}"), "obs", "actions")


def maniskill(path: Path) -> None:
    with h5py.File(path, "w") as file:
        for number in range(EPISODES):
            add_episode(file.create_group(f"traj_{number}"), "obs", "actions")
    episodes = [{"episode_id": number, "success": True} for number in range(EPISODES)]
    path.with_suffix(".json").write_text(json.dumps({"episodes": episodes}))


def aloha(path: Path) -> None:
    path.mkdir()
    for number in range(EPISODES):
        with h5py.File(path / f"episode_{number}.hdf5", "w") as file:
            add_episode(file, "observations", "action")


def d4rl(path: Path) -> None:
    with h5py.File(path, "w") as file:
        add_episode(file, "observations", "actions", EPISODES * STEPS)
        file["timeouts"] = np.arange(EPISODES * STEPS) % STEPS == STEPS - 1


def opening_times() -> Iterator[tuple[str, str]]:
    for write in (robomimic, maniskill, aloha, d4rl):
        folder = Path(f"opening-{write.__name__}")
        folder.mkdir()
        write(folder / "data")
        size = sum(file.stat().st_size for file in folder.rglob("*"))
        started, cpu_started = time.perf_counter(), time.process_time()
        episodes = len(open_dataset(folder / "data").entries)
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu_started
        shutil.rmtree(folder)
        yield (
            f"open {write.__name__}, {size / 1e9:.1f} GB in {episodes:,} episodes",
            f"{seconds:.2f} s ({cpu:.2f} s of CPU)",
        )


PARTS = (opening_times,)
