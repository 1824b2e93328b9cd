import resource
from contextlib import contextmanager
from dataclasses import replace

import h5py
import numpy as np
import pytest

from imitate.core.episode import Episode
from imitate.core.spec import ActionGroup, Feature, Quaternion, Spec
from imitate.data.store import Store


@pytest.fixture(scope="session")
def spec():
    pose = Feature("vector", (4,), "float64", quaternions=(Quaternion(0, "wxyz"),), source="sensed")
    return Spec(
        {
            "wrist": Feature("image", (6, 8, 3), "uint8"),
            "arm/pose": pose,
            "cell": Feature("discrete", (), "int64", (0,), (8,)),
        },
        Feature("vector", (2,), "float32", (-1, None), (1, None), ("dx", "grip"), ("m", "")),
        (ActionGroup("gripper", 1, 2, "absolute", "gripper", opens="high"),),
        12.5,
    )


@pytest.fixture(scope="session")
def make_episode():
    """Episodes that fit `spec`, with every field filled."""

    def make(number=0, steps=4, final=True, **changes):
        random, rows = np.random.default_rng(number), steps + final
        episode = Episode(
            observations={
                "wrist": random.integers(0, 256, (rows, 6, 8, 3), np.uint8),
                "arm/pose": random.normal(size=(rows, 4)),
                "cell": random.integers(0, 9, rows),
            },
            actions=random.random((steps, 2), np.float32),
            rewards=random.normal(size=steps),
            terminated=False,
            truncated=True,
            success=number % 2 == 0,
            timestamps=np.cumsum(random.random(rows)),
            states={
                "time": random.random(rows),
                "mocap": random.random((rows, 2, 3), np.float32),
                "count": np.arange(rows),
                "held": random.random(rows) < 0.5,
                "act": np.zeros((rows, 0)),
            },
            acted_by=random.choice(["policy", "Zoë"], steps),
            proposed_actions=random.normal(size=(steps, 2)),
            extras={"log_prob": random.normal(size=steps), "asked/help": np.ones(steps, bool)},
            stop_reason="the person said “enough”",
            seed=number,
        )
        return replace(episode, **changes)

    return make


@pytest.fixture
def folder(tmp_path, spec, make_episode):
    """A dataset of three episodes, with seeds 0, 1, 2 and 3, 4, 5 steps."""
    store = Store(tmp_path / "demos", spec, "toy")
    for seed in range(3):
        store.append(make_episode(seed, steps=3 + seed))
    return tmp_path / "demos"


@pytest.fixture
def foreign(tmp_path):
    """A file as robomimic writes it: demo_0 to demo_10, of three steps, with `next_obs`."""
    with h5py.File(tmp_path / "theirs.hdf5", "w") as file:
        for number in range(11):
            positions = np.arange(8.0).reshape(4, 2) + number
            file[f"data/demo_{number}/obs/pos"] = positions[:-1]
            file[f"data/demo_{number}/next_obs/pos"] = positions[1:]
            file[f"data/demo_{number}/actions"] = np.full((3, 1), number, np.float32)
        file["mask/train"] = np.array(["demo_10", "demo_2"], "S")
    return tmp_path / "theirs.hdf5"


@pytest.fixture
def disk_with_room_for():
    """While this lasts, the system refuses to let any file grow past so many bytes."""

    @contextmanager
    def limited(size):
        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    return limited
