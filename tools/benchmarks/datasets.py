"""Large datasets: `data info` on 10 GB, batches of images against the peers', and memory.

Memory is anonymous memory, read from Linux's /proc: the working copy of a dataset is a mapped
file, which the system caches only as far as it has room.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

import imitate
from imitate.commands.data_convert import data_convert
from imitate.commands.data_edit import data_edit
from tools.benchmarks.harness import PEER_PYTHON, PEERS, ROOT

PEER = (PEER_PYTHON, PEERS / "batch_loading.py")
IMITATE = (sys.executable, "-m", "imitate")
OUR_LOADER = (sys.executable, ROOT / "tools" / "time_batches.py")
LARGE = 10**10
STEPS, FRAME, BATCH = 200, (96, 96, 3), 64
ALLOWED = 2**30
"""The memory that training is given, in bytes. Its data is twice that."""


@dataclass(frozen=True)
class Run:
    output: str
    seconds: float
    cpu: float
    megabytes: float
    """The most anonymous memory that was seen."""
    first_words: float
    """Seconds until it wrote anything to standard error."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu:.2f} s of CPU), {self.megabytes:.0f} MB"


def run(*command: object, allowed: int | None = None) -> Run:
    def limit() -> None:
        if allowed:
            resource.setrlimit(resource.RLIMIT_DATA, (allowed, allowed))

    output, errors = Path("output.txt"), Path("errors.txt")
    began, peak, first_words = time.perf_counter(), 0, np.inf
    cpu_before = sum(os.times()[2:4])
    with output.open("w") as out, errors.open("w") as err:
        child = subprocess.Popen(
            list(map(str, command)),
            stdout=out,
            stderr=err,
            preexec_fn=limit,
            env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(Path("hub").resolve())},
        )
        while child.poll() is None:
            status = Path(f"/proc/{child.pid}/status").read_text().partition("RssAnon:")[2]
            peak = max(peak, int(status.split()[0]) if status else 0)
            if errors.stat().st_size:
                first_words = min(first_words, time.perf_counter() - began)
            time.sleep(0.01)
    if child.returncode:
        raise RuntimeError(f"{command} failed: {errors.read_text()[-2000:]}")
    seconds, cpu = time.perf_counter() - began, sum(os.times()[2:4]) - cpu_before
    return Run(output.read_text(), seconds, cpu, peak / 1000, first_words)


def write_demos(path: Path, episodes: int, steps: int, columns: int, frames: bool) -> None:
    """In robomimic's layout, with every byte written: a point that drifts as it is told to."""
    if shutil.disk_usage(".").free < 2 * LARGE:
        raise RuntimeError(f"this needs {2 * LARGE / 1e9:.0f} GB of free disk space")
    random = np.random.default_rng(0)
    pictures = random.integers(0, 256, (STEPS, *FRAME), np.uint8)
    with h5py.File(path, "w") as file:
        for number in range(episodes):
            moves = random.standard_normal((steps, columns), np.float32)
            demo = file.create_group(f"data/demo_{number}")
            demo["actions"], demo["obs/state"] = moves[:, :7], moves.cumsum(axis=0) - moves
            if frames:
                demo["obs/front"] = pictures
    with path.open("rb") as written:
        os.fsync(written.fileno())


def info() -> Iterator[tuple[str, str]]:
    path = Path("large.hdf5")
    for size in (LARGE // 10, LARGE):
        episodes = -(-size // (STEPS * int(np.prod(FRAME))))
        try:
            write_demos(path, episodes, STEPS, 7, frames=True)
            name = f"data info, {path.stat().st_size / 1e9:.1f} GB in {episodes:,} episodes"
            runs = [run(*IMITATE, "data", "info", path, "--quick") for _ in range(3)]
            whole = run(*IMITATE, "data", "info", path, "--json")
        finally:
            path.unlink(missing_ok=True)
        result = json.loads(whole.output)
        yield f"{name}, --quick", str(sorted(runs, key=lambda own: own.seconds)[1])
        yield (
            f"{name}, both passes",
            f"summary after {whole.first_words:.2f} s, {result['checked']:,} episodes checked "
            f"after {whole}; {len(result['problems'])} problems",
        )


def uncompressed(packed: Path, path: Path) -> None:
    """As robomimic's own scripts store images by default, which is quicker for it to read."""
    with h5py.File(packed) as source, h5py.File(path, "w") as file:
        for name, demo in source["data"].items():
            for key in ("actions", *(f"obs/{seen}" for seen in demo["obs"])):
                file[f"data/{name}/{key}"] = demo[key][:]
            file["data"][name].attrs.update(demo.attrs)


def batches() -> Iterator[tuple[str, str]]:
    imitate.record("arm-lift", "lift", by="expert", episodes=20)
    data_edit(*["lift"] * 10, out="lift-10")
    data_convert("lift", "lerobot", to="lerobot")
    data_convert("lift", "packed.hdf5")
    uncompressed(Path("packed.hdf5"), Path("plain.hdf5"))
    for name in ("lift-10", "lift"):
        measured = run(*OUR_LOADER, name, BATCH)
        ours = json.loads(measured.output)
        yield (
            f"batches of {BATCH} with two 96×96 cameras, from {ours['steps']:,} steps",
            f"{ours['bytes']:,.0f} samples a second ({ours['floats']:,.0f} as floats), after "
            f"{ours['copying']:.2f} s to make the working copy; {measured.megabytes:.0f} MB",
        )
    # LeRobot's loader gives images as floats, and robomimic's leaves them as bytes.
    peers = {
        "LeRobot": ("floats", "lerobot", "lerobot", "torchcodec"),
        "robomimic, as it trains on images": ("bytes", "robomimic", "plain.hdf5", "low_dim"),
        "robomimic, with all in memory": ("bytes", "robomimic", "plain.hdf5", "all"),
    }
    for name, (kind, *arguments) in peers.items():
        rate, workers = map(float, run(*PEER, BATCH, *arguments).output.split())
        figure = f"{rate:,.0f} samples a second with {workers:.0f} workers"
        yield f"the same from {name}", f"{figure}; ours is {ours[kind] / rate:.1f}× as fast"


def beyond_memory() -> Iterator[tuple[str, str]]:
    path, steps, columns = Path("vectors.hdf5"), 2000, 128
    for size in (2 * ALLOWED // 10, 2 * ALLOWED):
        try:
            write_demos(path, size // (4 * steps * columns), steps, columns, frames=False)
            name = f"train on {path.stat().st_size / 1e9:.2f} GB of vectors"
            options = ("--out", "policy.safetensors", "--overwrite", "--updates", 200, "--json")
            measured = run(*IMITATE, "train", path, *options, allowed=ALLOWED)
        finally:
            path.unlink(missing_ok=True)
        rate = json.loads(measured.output)["samples_a_second"]
        yield (
            f"{name}, allowed {ALLOWED / 1e9:.2f} GB",
            f"{measured}; {rate:,.0f} samples a second while updating",
        )


PARTS = (info, batches, beyond_memory)
