import ctypes.util
import json
from dataclasses import fields, replace

import minari
import numpy as np
import pytest

from imitate.commands.data_convert import data_convert
from imitate.core.errors import InputError
from imitate.core.nesting import leaves
from imitate.core.spec import Feature
from imitate.data.dataset import Dataset, Entry
from imitate.data.opening import open_dataset
from imitate.data.writing import write_dataset
from tools.benchmarks.formats import column, difference
from tools.benchmarks.harness import PEER_PYTHON, run_peer

TARGETS = [("out", "hdf5"), ("out.hdf5", "hdf5"), ("out", "lerobot"), ("out", "minari")]
VIDEO_TOLERANCE = 2
"""The mean error of a pixel, of 255, as docs/converting.md states it."""

needs_peers = pytest.mark.skipif(
    not PEER_PYTHON.exists(), reason="there is no .venv-peers, which `make benchmark` installs"
)


@pytest.fixture
def make_source(tmp_path, spec, make_episode):
    """Three episodes with a camera of odd size that sees a moving ramp, depth and a matrix."""

    def make(**changes):
        added = {
            "wrist": Feature("image", (33, 45, 3), "uint8"),
            "depth": Feature("image", (32, 32, 1), "uint16"),
            "points": Feature("vector", (2, 3), "float32"),
        }
        episodes = {}
        for number in range(3):
            episode = make_episode(number, 3 + number, **changes)
            rows, random = len(episode.timestamps), np.random.default_rng(number)
            step, y, x, colour = np.ogrid[:rows, :33, :45, :3]
            seen = {
                "wrist": (x * colour + y * (2 - colour) + 20 * step + 25 * number).astype("u1"),
                "depth": random.integers(0, 2**16, (rows, 32, 32, 1), np.uint16),
                "points": random.random((rows, 2, 3), np.float32),
            }
            episodes[f"e{number}"] = replace(episode, observations=episode.observations | seen)
        entries = [Entry(name, len(e), e.success, e.seed) for name, e in episodes.items()]
        whole = replace(spec, observations=spec.observations | added)
        masks, marks = {"ends": ["e0", "e2"]}, {"e1": "bad"}
        return Dataset(tmp_path / "in", "test", whole, "toy", entries, masks, episodes.get, marks)

    return make


@pytest.mark.parametrize("changes", [{}, {"final": False, "rewards": None, "success": None}])
@pytest.mark.parametrize(("name", "to"), TARGETS)
def test_round_trip_keeps_everything(tmp_path, make_source, name, to, changes):
    source = make_source(**changes)
    write_dataset(source, tmp_path / name, to, overwrite=False)
    back = open_dataset(tmp_path / name)
    assert (back.spec, back.task) == (source.spec, "toy")
    assert (back.ids("ends"), back.marks) == (back.ids()[::2], {back.ids()[1]: "bad"})
    assert [replace(e, id="") for e in back.entries] == [replace(e, id="") for e in source.entries]
    for old, new in zip(map(source.read, source.ids()), map(back.read, back.ids()), strict=True):
        for key, values in old.observations.items():
            if (key, to) == ("wrist", "lerobot"):
                assert difference(values, new.observations[key][:]).mean() < VIDEO_TOLERANCE
            else:
                np.testing.assert_array_equal(new.observations[key][:], values, strict=True)
        for field in fields(old)[1:]:
            np.testing.assert_equal(getattr(new, field.name), getattr(old, field.name), field.name)


def test_minari_loads_what_we_write(tmp_path, make_source, monkeypatch):
    source = make_source()
    write_dataset(source, tmp_path / "toy-v0", "minari", overwrite=False)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    loaded = minari.load_dataset("toy-v0")
    assert (loaded.total_steps, loaded.spec.dataset_name) == (12, "toy")
    for ours, theirs in zip(map(source.read, source.ids()), loaded, strict=True):
        np.testing.assert_equal(leaves(theirs.observations), ours.observations)
        np.testing.assert_equal((theirs.actions, theirs.rewards), (ours.actions, ours.rewards))
        assert theirs.actions[0] in loaded.action_space
        assert theirs.truncations.nonzero()[0].tolist() == [len(ours) - 1]
        assert not theirs.terminations.any()


def test_stand_ins_are_announced_and_not_read_back(tmp_path, make_source, caplog):
    source = make_source(final=False, rewards=None)
    source = replace(source, spec=replace(source.spec, rate=None))
    for to in ("minari", "lerobot"):
        write_dataset(source, tmp_path / to, to, overwrite=False)
    for words in ("rewards are 0", "the final observation repeats", "'fps' is 30"):
        assert words in caplog.text
    assert open_dataset(tmp_path / "lerobot").spec.rate is None


@needs_peers
@pytest.mark.skipif(not ctypes.util.find_library("avfilter"), reason="LeRobot needs FFmpeg")
def test_lerobot_loads_what_we_write(tmp_path, make_source, monkeypatch):
    monkeypatch.setattr("imitate.data.formats.lerobot_writer.DATA_FILE_MB", 0.01)
    source = make_source()
    write_dataset(source, tmp_path / "out", "lerobot", overwrite=False)
    assert len(list(tmp_path.glob("out/data/*/*.parquet"))) == 3
    run_peer("lerobot_values.py", 1, tmp_path / "out", tmp_path / "seen.npz")
    seen, actions, frames = (
        np.load(tmp_path / "seen.npz"),
        *(column(source, n) for n in ("actions", "wrist")),
    )
    assert (seen["task"], seen["fps"]) == ("toy", 12.5)
    np.testing.assert_array_equal(seen["action"], actions)
    for name in ("arm/pose", "cell", "depth", "points"):
        # LeRobot hands every float over in 32 bits.
        theirs = seen[f"observation.{name.replace('/', '.')}"]
        np.testing.assert_array_equal(theirs, column(source, name).astype(theirs.dtype))
    assert seen["observation.state"].shape == (12, 11)
    assert difference(frames, seen["observation.images.wrist"]).mean() < VIDEO_TOLERANCE
    np.testing.assert_allclose(seen["stats/action/std"], actions.std(0), rtol=1e-5)
    spread = seen["stats/observation.images.wrist/std"].ravel()
    np.testing.assert_allclose(spread, frames.std((0, 1, 2)) / 255)


@needs_peers
def test_robomimic_loads_what_we_write(tmp_path, make_source):
    source = make_source()
    write_dataset(source, tmp_path / "out.hdf5", "hdf5", overwrite=False)
    run_peer("robomimic_values.py", tmp_path / "out.hdf5", "ends", tmp_path / "seen.npz")
    seen = np.load(tmp_path / "seen.npz")
    for name in (*source.spec.observations, "actions"):
        np.testing.assert_array_equal(seen[name], column(source, name, "ends"))


def test_companion_is_ignored_once_the_episodes_change(tmp_path, make_source, caplog):
    source = make_source()
    write_dataset(source, tmp_path / "a", "lerobot", overwrite=False)
    fewer = replace(source, entries=source.entries[1:], masks={})
    write_dataset(fewer, tmp_path / "b", "lerobot", overwrite=False)
    (tmp_path / "a/meta/imitate.hdf5").replace(tmp_path / "b/meta/imitate.hdf5")
    back = open_dataset(tmp_path / "b")
    assert "imitate.hdf5 is ignored" in caplog.text
    assert [entry.success for entry in back.entries] == [False, True]
    depth = back.read("episode_0").observations["observation.depth"][:]
    np.testing.assert_array_equal(depth, source.read("e1").observations["depth"][:-1])


@pytest.mark.parametrize(("name", "to"), TARGETS)
def test_failure_leaves_the_old_dataset_and_nothing_else(tmp_path, make_source, name, to):
    source, dest = make_source(), tmp_path / "place" / name

    def interrupted(episode_id):
        if episode_id == "e1":
            raise KeyboardInterrupt
        return source.load(episode_id)

    write_dataset(replace(source, entries=source.entries[:1], masks={}), dest, to, overwrite=False)
    with pytest.raises(InputError, match="add --overwrite"):
        write_dataset(source, dest, to, overwrite=False)
    with pytest.raises(KeyboardInterrupt):
        write_dataset(replace(source, load=interrupted), dest, to, overwrite=True)
    assert (len(open_dataset(dest).entries), list(dest.parent.iterdir())) == (1, [dest])
    write_dataset(source, dest, to, overwrite=True)
    assert (len(open_dataset(dest).entries), list(dest.parent.iterdir())) == (3, [dest])


@pytest.mark.parametrize(("name", "to"), TARGETS)
def test_full_disk_is_explained(tmp_path, make_source, name, to, disk_with_room_for):
    source = make_source()
    with disk_with_room_for(1500), pytest.raises(InputError, match="cannot write"):
        write_dataset(source, tmp_path / name, to, overwrite=False)
    assert not list(tmp_path.iterdir())


def test_overwrite_spares_the_source_and_other_folders(tmp_path, folder):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/notes.json").write_text(json.dumps("mine"))
    for dest in (folder, folder / "copy", tmp_path):
        with pytest.raises(InputError, match="would change its source"):
            data_convert(folder, dest, overwrite=True)
    with pytest.raises(InputError, match="even --overwrite leaves it alone"):
        data_convert(folder, tmp_path / "thesis", overwrite=True)
    assert (tmp_path / "thesis/notes.json").exists()


def test_reading_options_reach_the_source(tmp_path, public_file):
    bag = public_file("ros/arm-mcap")
    with pytest.raises(InputError, match="Name the actions with --actions"):
        data_convert(bag, tmp_path / "m", to="minari")
    done = data_convert(bag, tmp_path / "l", to="lerobot", actions="next:/joint_states")
    back = open_dataset(tmp_path / "l")
    assert done.steps == back.entries[0].steps == 1865
    assert back.spec.action.names[0] == "arm_1_link_joint"
