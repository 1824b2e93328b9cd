"""Saves what LeRobot's own loader reads from local folders.

Arguments: every how many frames to decode the videos, then pairs of a dataset and an .npz to write.
"""

import os
import sys
import tempfile

import numpy as np


def values(root: str, stride: int) -> dict[str, np.ndarray]:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset
    from lerobot.datasets.utils import dataset_to_policy_features

    dataset = LeRobotDataset("local/dataset", root=root)
    dataset_to_policy_features(dataset.features)  # Training begins with this.
    rows, cameras = dataset.hf_dataset[:], dataset.meta.camera_keys
    found = {key: np.stack(column) for key, column in rows.items() if key not in cameras}
    items = [dataset[index] for index in range(0, len(dataset), stride)]
    for camera in cameras:
        frames = np.stack([item[camera].permute(1, 2, 0) for item in items])
        found[camera] = (frames * 255).round().astype(np.uint8)
    for key, statistics in dataset.meta.stats.items():
        found |= {f"stats/{key}/{name}": value for name, value in statistics.items()}
    return found | {"task": np.array(items[0]["task"]), "fps": np.array(dataset.fps)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HOME=cache)
        for root, out in zip(sys.argv[2::2], sys.argv[3::2], strict=True):
            np.savez(out, **values(root, int(sys.argv[1])))
