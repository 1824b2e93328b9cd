"""Minari, Zarr, LeRobot and ROS: values against their own libraries', memory, and opening time."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from imitate.commands.data_convert import data_convert
from imitate.data.dataset import Dataset
from imitate.data.opening import open_dataset
from imitate.data.writing import write_dataset
from tools.benchmarks.harness import DATA, FETCH, Figures, run_peer

PUSHT = DATA / "zarr/pusht.zarr"
STRIDE = 7
"""Every how many frames LeRobot's images are compared."""


def column(dataset: Dataset, name: str, mask: str | None = None, stride: int = 1) -> np.ndarray:
    """An observation or the actions, for every so many steps of all the episodes end to end."""
    parts, passed = [], 0
    for episode in map(dataset.read, dataset.ids(mask)):
        series = episode.actions if name == "actions" else episode.observations[name]
        parts.append(series[-passed % stride : len(episode) : stride])
        passed += len(episode)
    return np.concatenate(parts)


def difference(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return np.abs(np.subtract(ours, np.reshape(theirs, ours.shape), dtype=float))


def _largest(*pairs: tuple[np.ndarray, np.ndarray]) -> str:
    return f"{max(difference(*pair).max() for pair in pairs):g}"


def _pixel_error(ours: np.ndarray, theirs: np.ndarray) -> str:
    errors = difference(ours, theirs)
    return f"mean {errors.mean():.2f}, largest {errors.max():g} of 255"


def readers() -> Figures:
    import minari
    import zarr

    ours, theirs = open_dataset(PUSHT), zarr.open_group(PUSHT, mode="r")["data"]
    pairs = [(column(ours, name), theirs[name][:]) for name in ("state", "keypoint")]
    pairs += [(column(ours, "actions"), theirs["action"][:])]
    pairs += [(column(ours, "img", stride=50), theirs["img"][::50])]
    yield "pusht.zarr: largest difference from zarr", _largest(*pairs)

    ours = open_dataset(DATA / "minari/door-human")
    pairs = []
    for episode, other in zip(
        map(ours.read, ours.ids()), minari.MinariDataset(ours.path / "data"), strict=True
    ):
        pairs += [(episode.observations["observation"], other.observations)]
        pairs += [(episode.actions, other.actions), (episode.rewards, other.rewards)]
    yield "door-human: largest difference from Minari", _largest(*pairs)

    ours, camera = open_dataset(DATA / "lerobot/so101-v3.0"), "observation.images.wrist"
    run_peer("lerobot_values.py", 25, ours.path, "so101.npz")
    theirs = np.load("so101.npz")
    pairs = [(column(ours, "observation.state"), theirs["observation.state"])]
    pairs += [(column(ours, "actions"), theirs["action"])]
    yield "so101: largest difference from LeRobot", _largest(*pairs)
    frames = column(ours, camera, stride=25)
    yield "so101: images against LeRobot's", _pixel_error(frames, theirs[camera])


def writers() -> Figures:
    import minari

    source = open_dataset(PUSHT, rate=10)
    source = replace(source, entries=source.entries[:10])
    for dest, to in (("ten.hdf5", "hdf5"), ("ten-lerobot", "lerobot"), ("ten-v0", "minari")):
        write_dataset(source, Path(dest), to, overwrite=True)
    ours = {name: column(source, name) for name in (*source.spec.observations, "actions")}

    run_peer("robomimic_values.py", "ten.hdf5", "", "robomimic.npz")
    theirs = np.load("robomimic.npz")
    yield (
        "robomimic loads ours: largest difference, images too",
        _largest(*((values, theirs[name]) for name, values in ours.items())),
    )

    episodes = list(minari.MinariDataset("ten-v0/data"))
    pairs = [(ours["actions"], np.concatenate([episode.actions for episode in episodes]))]
    for name in source.spec.observations:
        pairs += [(ours[name], np.concatenate([e.observations[name][:-1] for e in episodes]))]
    yield "Minari loads ours: largest difference, images too", _largest(*pairs)

    run_peer("lerobot_values.py", STRIDE, "ten-lerobot", "lerobot.npz")
    theirs = np.load("lerobot.npz")
    pairs = [(ours[name], theirs[f"observation.{name}"]) for name in ("state", "keypoint")]
    pairs += [(ours["actions"], theirs["action"])]
    yield "LeRobot loads ours: largest difference", _largest(*pairs)
    frames = theirs["observation.images.img"]
    yield "LeRobot loads ours: PushT's images", _pixel_error(ours["img"][::STRIDE], frames)


def round_trips() -> Figures:
    source = open_dataset(FETCH)
    for dest, to in (("fetch.hdf5", "hdf5"), ("fetch-l", "lerobot"), ("fetch-v0", "minari")):
        data_convert(FETCH, dest, to=to, overwrite=True)
        back = open_dataset(dest)
        names = (*source.spec.observations, "actions")
        pairs = [(column(source, name), column(back, name)) for name in names]
        yield f"Fetch through {to} and back: largest difference", _largest(*pairs)

    source, camera = open_dataset(DATA / "lerobot/so101-v3.0"), "observation.images.wrist"
    source = replace(source, entries=source.entries[:1], masks={})
    write_dataset(source, Path("so101"), "lerobot", overwrite=True)
    frames = [column(dataset, camera, stride=10) for dataset in (source, open_dataset("so101"))]
    yield "so101's camera through lerobot and back", _pixel_error(*frames)


def _in_a_fresh_process(code: str) -> tuple[float, float]:
    """CPU seconds, and megabytes at the peak. `ru_maxrss` would count this process's too."""
    report = (
        "import json, re, time; status = open('/proc/self/status').read(); "
        r"print(json.dumps([time.process_time(), int(re.search(r'VmHWM:\s*(\d+)', status)[1])]))"
    )
    output = subprocess.check_output([sys.executable, "-c", f"{code}\n{report}"])
    seconds, kilobytes = json.loads(output)
    return seconds, kilobytes * 1024 / 1e6


def memory() -> Figures:
    for dest, to in (("a", "hdf5"), ("b.hdf5", "hdf5"), ("c", "lerobot"), ("d-v0", "minari")):
        seconds, peak = _in_a_fresh_process(
            "from imitate.commands.data_convert import data_convert\n"
            f"data_convert({str(PUSHT)!r}, {dest!r}, to={to!r}, overwrite=True, rate=10)"
        )
        kind = f"{to} {'file' if Path(dest).is_file() else 'folder'}"
        yield f"pusht.zarr to a {kind}", f"{peak:.0f} MB at the peak, {seconds:.0f} CPU s"


def opening() -> Figures:
    import zarr

    # Ten gigabytes of frames that were never written, and so take no disk.
    data = zarr.open_group("large.zarr", mode="w")
    data.create_array("data/img", shape=(400_000, 96, 96, 3), chunks=(16, 96, 96, 3), dtype="u1")
    data.create_array("data/action", shape=(400_000, 2), dtype="f4")
    data.create_array("meta/episode_ends", data=np.arange(200, 400_001, 200))
    public = [DATA / name for name in ("lerobot/so101-v3.0", "minari/door-human", "ros/arm-mcap")]
    for path in (Path("large.zarr"), PUSHT, *public):
        code = f"from imitate.data.opening import open_dataset; open_dataset({os.fspath(path)!r})"
        yield f"opening {path.name}, imports included", f"{_in_a_fresh_process(code)[0]:.2f} CPU s"


PARTS = (readers, writers, round_trips, memory, opening)
