"""Prints LeRobot's frames a second in writing FRAMES.npy, as episodes of STEPS, into FOLDER.

MODE is video, its default, or image. Its own recording command writes with four threads a camera.
"""

import sys
import time

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

path, folder, mode, steps = sys.argv[1:]
frames = np.load(path)
features = {
    "observation.images.front": {
        "dtype": mode,
        "shape": frames.shape[1:],
        "names": ["height", "width", "channels"],
    },
    "observation.state": {"dtype": "float32", "shape": (2,), "names": None},
    "action": {"dtype": "float32", "shape": (2,), "names": None},
}
began = time.perf_counter()
dataset = LeRobotDataset.create(
    "local/timed", 20, features, root=folder, use_videos=mode == "video", image_writer_threads=4
)
for number, frame in enumerate(frames, start=1):
    numbers = np.full(2, number, np.float32)
    step = {"observation.images.front": frame, "observation.state": numbers, "action": numbers}
    dataset.add_frame(step | {"task": "lift"})
    if number % int(steps) == 0:
        dataset.save_episode()
dataset.finalize()
print(dataset.meta.total_frames / (time.perf_counter() - began))
