"""LeRobot's frames a second, and a CPU second: `lerobot_writing.py FRAMES.npy FOLDER MODE STEPS`

MODE is video, its default, or image. Its own recording command writes with four threads a camera.
"""

import os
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
began, used = time.perf_counter(), sum(os.times()[:4])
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
seconds, cpu_seconds = time.perf_counter() - began, sum(os.times()[:4]) - used
print(dataset.meta.total_frames / seconds, dataset.meta.total_frames / cpu_seconds)
