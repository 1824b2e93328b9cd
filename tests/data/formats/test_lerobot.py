import json
import shutil
from fractions import Fraction

import cv2
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from imitate.core.errors import InputError
from imitate.data.formats import mp4
from imitate.data.opening import open_dataset

CAMERA, PICTURE = "observation.images.top", "observation.images.side"
STEPS = 40


def frames(episode):
    """Each is one colour, which tells its episode and step."""
    colours = [(6 * step, 200 * episode, 90) for step in range(STEPS)]
    return np.broadcast_to(np.array(colours, np.uint8)[:, None, None], (STEPS, 16, 24, 3)).copy()


def state(episode):
    return np.arange(STEPS * 2, dtype="f4").reshape(STEPS, 2) + episode / 4


def change_info(root, **changes):
    path = root / "meta/info.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def v2(tmp_path):
    """Two episodes, in a chunk each, laid out as LeRobot 0.3 does."""
    root = tmp_path / "v2"
    data = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    video = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
    for episode in range(2):
        at = {"episode_chunk": episode, "episode_index": episode, "video_key": CAMERA}
        for template in (data, video):
            (root / template.format(**at)).parent.mkdir(parents=True)
        mp4.write(root / video.format(**at), frames(episode), (16, 24), Fraction(10))
        pictures = [cv2.imencode(".png", f[..., ::-1])[1].tobytes() for f in frames(episode)]
        table = {
            "observation.state": state(episode).tolist(),
            "action": (-state(episode)).tolist(),
            "action.gripper": np.ones(STEPS),
            PICTURE: [{"bytes": picture, "path": "frame.png"} for picture in pictures],
            "next.reward": np.arange(STEPS) / 2,
            "next.success": np.arange(STEPS) == STEPS - episode,
            "language": ["pick"] * STEPS,
            "timestamp": np.arange(STEPS, dtype="f4") / 10,
            "episode_index": np.full(STEPS, episode),
        }
        parquet.write_table(pa.table(table), root / data.format(**at), row_group_size=16)
    lone = {"action.gripper": "float64", "next.reward": "float32", "next.success": "bool"}
    lone |= {"language": "string", "timestamp": "float32", "episode_index": "int64"}
    features = {key: {"dtype": dtype, "shape": [1], "names": None} for key, dtype in lone.items()}
    features |= {
        "observation.state": {"dtype": "float32", "shape": [2], "names": {"motors": ["a", "b"]}},
        "action": {"dtype": "float32", "shape": [2], "names": ["actions"]},
        CAMERA: {"dtype": "video", "shape": [3, 16, 24], "names": ["channel", "height", "width"]},
        PICTURE: {"dtype": "image", "shape": [16, 24, 3], "names": None},
    }
    info = {"codebase_version": "v2.1", "fps": 10, "chunks_size": 1, "features": features}
    info |= {"data_path": data, "video_path": video, "splits": {"train": "0:1", "test": "1:2"}}
    (root / "meta").mkdir()
    (root / "meta/info.json").write_text(json.dumps(info))
    lines = [json.dumps({"episode_index": i, "tasks": ["pick"], "length": STEPS}) for i in (0, 1)]
    (root / "meta/episodes.jsonl").write_text("\n".join(lines) + "\n")
    return root


def test_so101_has_its_counts_and_the_values_in_its_files(public_file):
    import av

    root = public_file("lerobot/so101-v3.0")
    dataset, table = (
        open_dataset(root),
        parquet.read_table(root / "data/chunk-000/file-000.parquet"),
    )
    assert (len(dataset.entries), sum(e.steps for e in dataset.entries)) == (6, 1782)
    assert (dataset.spec.rate, dataset.spec.action.names[5]) == (30, "j5")
    episodes = list(map(dataset.read, dataset.ids()))
    assert np.concatenate([e.actions for e in episodes]).tolist() == table["action"].to_pylist()
    camera = "observation.images.wrist"
    with av.open(root / f"videos/{camera}/chunk-000/file-000.mp4") as video:
        wanted = [len(episodes[0]) + step for step in (0, 1, 40)]
        decoded = zip(range(wanted[-1] + 1), video.decode(video=0), strict=False)
        expected = [frame.to_ndarray(format="rgb24") for i, frame in decoded if i in wanted]
    assert np.array_equal(episodes[1].observations[camera][[40, 1, 0]], expected[::-1])


@pytest.mark.parametrize("version", ["v2.0", "v2.1"])
def test_version_2_with_videos_and_pictures(v2, version):
    change_info(v2, codebase_version=version)
    dataset = open_dataset(v2)
    assert set(dataset.spec.observations) == {"observation.state", CAMERA, PICTURE}
    assert dataset.spec.observations["observation.state"].names == ("a", "b")
    assert dataset.spec.action.names is None
    assert dataset.ids("test") == ["episode_1"]
    episode, steps = dataset.read("episode_1"), [39, 0, 17, 17, 3]
    np.testing.assert_array_equal(episode.observations["observation.state"], state(1), strict=True)
    np.testing.assert_array_equal(episode.actions, -state(1))
    np.testing.assert_array_equal(episode.rewards, np.arange(STEPS) / 2)
    np.testing.assert_array_equal(episode.observations[PICTURE][steps], frames(1)[steps])
    np.testing.assert_allclose(episode.observations[CAMERA][steps], frames(1)[steps] * 1.0, atol=2)
    assert (episode.success, dataset.read("episode_0").success) == (True, False)
    assert episode.terminated is None
    assert "action.gripper" in episode.extras


@pytest.mark.parametrize("as_pointers", [False, True])
def test_without_videos_the_rest_is_usable(v2, as_pointers, caplog):
    for video in list(v2.rglob("*.mp4")):
        video.unlink()
        if as_pointers:
            video.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert set(open_dataset(v2).read("episode_0").observations) == {"observation.state", PICTURE}
    assert f"'{CAMERA}' is left out, since its videos are absent" in caplog.text


@pytest.mark.parametrize(
    ("pattern", "message"), [("*1.mp4", "is absent"), ("*1.parquet", "is missing")]
)
def test_one_absent_file_costs_only_its_episode(v2, pattern, message):
    next(v2.rglob(pattern)).unlink()
    with pytest.raises(InputError, match=f"episode_1.* {message}"):
        open_dataset(v2).read("episode_1")
    assert open_dataset(v2, skip_bad=True).ids() == ["episode_0"]


def test_short_video_is_not_padded_in_silence(v2):
    mp4.write(next(v2.rglob("*0.mp4")), frames(0)[:30], (16, 24), Fraction(10))
    with pytest.raises(InputError, match="episode_000000.mp4.* no frame at 3.000 s"):
        open_dataset(v2).read("episode_0").observations[CAMERA][:]


def test_playlist_in_place_of_a_video_is_not_followed(v2):
    video = next(v2.rglob("*0.mp4"))
    shutil.move(video, video.with_name("real.mp4"))
    video.write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(InputError, match="is damaged"):
        open_dataset(v2).read("episode_0").observations[CAMERA][0]


def test_picture_path_cannot_lead_out(v2):
    path = next(v2.rglob("*0.parquet"))
    table = parquet.read_table(path)
    cells = pa.array([{"bytes": None, "path": "../x.png"}] * STEPS, table[PICTURE].type)
    parquet.write_table(table.drop_columns(PICTURE).append_column(PICTURE, cells), path)
    with pytest.raises(InputError, match="leads out of the dataset"):
        open_dataset(v2).read("episode_0").observations[PICTURE][0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"data_path": "../other/{episode_index}.parquet"}, "leads out of the dataset"),
        ({"video_path": "/elsewhere/{episode_index}.mp4"}, "leads out of the dataset"),
        ({"codebase_version": "v1.6"}, "'codebase_version' is 'v1.6'"),
        ({"fps": 0}, "the rate is 0"),
        ({"features": {"x": {"dtype": "image", "shape": [10**6, 10**6, 3]}}}, "'x' would take"),
    ],
)
def test_bad_info_is_named(v2, changes, message):
    change_info(v2, **changes)
    with pytest.raises(InputError, match=f"info.json.*{message}"):
        open_dataset(v2)


def test_column_of_another_shape_is_named(v2):
    features = json.loads((v2 / "meta/info.json").read_text())["features"]
    change_info(v2, features=features | {"action": {"dtype": "float32", "shape": [4]}})
    with pytest.raises(InputError, match="'action' does not have its declared shape"):
        open_dataset(v2).read("episode_0")


@pytest.mark.parametrize("state_key", ["observation.state", "state"])
def test_outcomes_and_labels_are_not_observed(v2, state_key):
    features = json.loads((v2 / "meta/info.json").read_text())["features"]
    features[state_key] = features.pop("observation.state") | {"names": [["a", "b"]]}
    labels = ["reward", "is_last", *["annotation.validity"] * (state_key != "state")]
    change_info(v2, features=features | dict.fromkeys(labels, features["next.reward"]))
    observations = open_dataset(v2).spec.observations
    assert set(observations) == {state_key, CAMERA, PICTURE}
    assert observations[state_key].names == ("a", "b")


@pytest.mark.parametrize("pattern", ["info.json", "episodes.jsonl", "*0.parquet"])
def test_a_clone_without_git_lfs_is_told_how_to_get_the_data(v2, pattern):
    next(v2.rglob(pattern)).write_text("version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(InputError, match=r"is a Git LFS pointer.*git lfs pull"):
        open_dataset(v2).read("episode_0")
