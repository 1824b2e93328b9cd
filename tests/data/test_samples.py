from pathlib import Path

import numpy as np
import pytest

import imitate

SAMPLES = Path(__file__).parents[2] / "datasets" / "samples"


def test_the_sample_of_format_1_opens_whole():
    """The values were read from the file with plain h5py. The sample is never recorded again."""
    episode_id = "20270104-113330-770080-fb4155"
    dataset = imitate.open_dataset(SAMPLES / "v1")
    assert (dataset.format, dataset.task, dataset.spec.rate) == ("imitate", "fetch-reach", 25)
    assert (dataset.ids(), dataset.masks) == ([episode_id], {"train": [episode_id], "valid": []})
    assert dataset.spec.action.names == ("x", "y", "z", "gripper")
    assert dataset.spec.groups[1].opens == "high"

    episode = dataset.read(episode_id)
    assert (episode.seed, episode.success) == (284457150, True)
    assert (episode.terminated, episode.truncated) == (False, True)
    assert episode.actions[0].tolist() == [-1, -0.6324278712272644, 0.6657629609107971, 0]
    assert episode.rewards.tolist() == [-1] * 3 + [0] * 47
    assert episode.acted_by.tolist() == ["expert"] * 50
    assert episode.timestamps == pytest.approx(np.arange(51) * 0.04)
    gripper = episode.observations["achieved_goal"]
    assert gripper[0] == pytest.approx([1.34181356, 0.74910098, 0.53472273])
    assert gripper[50] == pytest.approx([1.21480799, 0.668013, 0.61909175])
    frames = episode.observations["front"]
    assert (frames.shape, dataset.marks) == ((51, 16, 24, 3), {episode_id: "good"})
    assert frames[50].sum(axis=(0, 1)).tolist() == [54813, 76508, 62117]
    assert episode.states["steps"].tolist() == list(range(51))
    assert episode.states["mocap_quat"].shape == (51, 1, 4)
    assert episode.state_at(50)["goal"] == pytest.approx([1.21383462, 0.66816353, 0.61992637])
