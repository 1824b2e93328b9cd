import json

import gymnasium
import gymnasium_robotics
import h5py
import minari
import numpy as np
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from imitate.commands.data_replay import data_replay
from imitate.core.errors import InputError
from imitate.core.nesting import leaves
from imitate.data.opening import open_dataset
from imitate.envs.catalogue import find_named_task
from imitate.envs.replay import start_of

OBSERVED = spaces.Dict(
    camera=spaces.Box(0, 255, (32, 48, 3), np.uint8),
    grey=spaces.Box(0, 255, (32, 32), np.uint8),
    arm=spaces.Dict(pose=spaces.Box(-np.inf, 2, (2, 3)), holds=spaces.MultiBinary(2)),
    pair=spaces.Tuple([spaces.Discrete(3, start=1), spaces.MultiDiscrete([2, 5])]),
    mission=spaces.Text(5),
)
ACTED = spaces.Dict(grip=spaces.Discrete(2), move=spaces.Box(-1, 1, (2,)))


def samples(space, rows):
    if isinstance(space, spaces.Dict):
        return {key: samples(part, rows) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(samples(part, rows) for part in space)
    drawn = [space.sample() for _ in range(rows)]
    return drawn if isinstance(space, spaces.Text) else np.array(drawn)


def written_by_minari(path, storage="hdf5", jpeg=False):
    OBSERVED.seed(0)
    ACTED.seed(0)
    path.mkdir()
    theirs = MinariStorage.new(path / "data", OBSERVED, ACTED, None, storage, jpeg_encoding=jpeg)
    theirs.update_episodes(
        EpisodeBuffer(
            seed=steps,
            observations=samples(OBSERVED, steps + 1),
            actions=samples(ACTED, steps),
            rewards=list(np.arange(steps) / 3),
            terminations=[False] * (steps - 1) + [steps == 3],
            truncations=[False] * (steps - 1) + [steps != 3],
            infos={"is_success": [step == 3 for step in range(steps + 1)]},
        )
        for steps in (3, 5)
    )
    return theirs


def test_door_equals_what_minari_reads(public_file):
    path = public_file("minari/door-human")
    dataset = open_dataset(path)
    assert (len(dataset.entries), sum(e.steps for e in dataset.entries)) == (25, 6729)
    assert sum(entry.success for entry in dataset.entries) == 6
    assert dataset.task == "AdroitHandDoor-v1"
    assert dataset.spec.action.low == (-1,) * 28
    for name, theirs in zip(dataset.ids(), minari.MinariDataset(path / "data"), strict=True):
        ours = dataset.read(name)
        np.testing.assert_array_equal(ours.observations["observation"], theirs.observations)
        np.testing.assert_array_equal(ours.actions, theirs.actions, strict=True)
        np.testing.assert_array_equal(ours.rewards, theirs.rewards)
        assert (ours.terminated, ours.truncated) == (
            theirs.terminations[-1],
            theirs.truncations[-1],
        )


def test_door_start_state_restores_its_first_observation(public_file):
    dataset = open_dataset(public_file("minari/door-human"))
    episode = dataset.read("episode_7")
    env = find_named_task(dataset.task, dataset.path).make(1)
    first = env.reset(np.array([0]), [start_of(env, episode)[1]]).observations["observation"]
    np.testing.assert_allclose(first[0], episode.observations["observation"][0], atol=1e-5)


@pytest.mark.parametrize("jpeg", [False, True])
@pytest.mark.parametrize("storage", ["hdf5", "arrow", "parquet"])
def test_nested_spaces_equal_what_minari_reads(tmp_path, storage, jpeg, caplog):
    stored = written_by_minari(tmp_path / "d", storage, jpeg)
    dataset = open_dataset(tmp_path / "d")
    assert "'mission' is left out, since it is text" in caplog.text
    assert [(e.steps, e.success) for e in dataset.entries] == [(3, True), (5, False)]
    assert dataset.spec.observations["pair/0"].high == (3,)
    assert [(g.name, g.start, g.stop) for g in dataset.spec.groups] == [
        ("grip", 0, 1),
        ("move", 1, 3),
    ]
    for name, theirs in zip(dataset.ids(), stored.get_episodes([0, 1]), strict=True):
        ours, expected = dataset.read(name), leaves(theirs["observations"])
        assert set(expected) - set(ours.observations) == {"mission"}
        for key, series in ours.observations.items():
            np.testing.assert_array_equal(series[:], expected[key])
        np.testing.assert_array_equal(
            ours.observations["camera"][[3, 0]], expected["camera"][[3, 0]]
        )
        actions = np.column_stack([theirs["actions"]["grip"], theirs["actions"]["move"]])
        np.testing.assert_array_equal(ours.actions, actions)
        np.testing.assert_array_equal(ours.rewards, theirs["rewards"])
        assert ours.seed == len(ours)
        assert (ours.terminated, ours.truncated) == (len(ours) == 3, len(ours) == 5)


def test_version_0_4_keeps_its_metadata_in_the_file(tmp_path):
    written_by_minari(tmp_path / "d")
    expected, metadata = open_dataset(tmp_path / "d").spec, tmp_path / "d/data/metadata.json"
    with h5py.File(tmp_path / "d/data/main_data.hdf5", "a") as file:
        file.attrs.update(json.loads(metadata.read_text()))
    metadata.unlink()
    for path in ("d", "d/data", "d/data/main_data.hdf5"):
        assert open_dataset(tmp_path / path).spec == expected


def test_link_to_another_file_is_not_followed(tmp_path):
    written_by_minari(tmp_path / "d")
    written_by_minari(tmp_path / "other")
    with h5py.File(tmp_path / "d/data/main_data.hdf5", "a") as file:
        del file["episode_1"]
        file["episode_1"] = h5py.ExternalLink(tmp_path / "other/data/main_data.hdf5", "episode_1")
    with pytest.raises(InputError, match="episode_1.* links to another file"):
        open_dataset(tmp_path / "d").read("episode_1")
    assert open_dataset(tmp_path / "d", skip_bad=True).ids() == ["episode_0"]


def test_torn_arrow_file_costs_only_its_episode(tmp_path):
    written_by_minari(tmp_path / "d", "arrow")
    (tmp_path / "d/data/1/part-0.arrow").write_bytes(b"ARROW1")
    with pytest.raises(InputError, match="data/1 is damaged"):
        open_dataset(tmp_path / "d").read("episode_1")
    assert open_dataset(tmp_path / "d", skip_bad=True).ids() == ["episode_0"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"action_space": None}, "'action_space' is missing"),
        ({"action_space": '{"type": "MultiBinary", "n": 10000000000}'}, "over the limit"),
        ({"action_space": '{"type": "Graph"}'}, "'Graph' is not a space"),
        ({"data_format": "lance"}, "unknown data_format 'lance'"),
    ],
)
def test_bad_metadata_is_named(tmp_path, changes, message):
    written_by_minari(tmp_path / "d")
    path = tmp_path / "d/data/metadata.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    with pytest.raises(InputError, match=f"metadata.json.*{message}"):
        open_dataset(tmp_path / "d")


@pytest.mark.parametrize("name", ["Hammer", "Pen", "Relocate"])
def test_every_adroit_task_replays_from_its_recorded_start(tmp_path, name):
    gymnasium.register_envs(gymnasium_robotics)
    env = gymnasium.make(f"AdroitHand{name}-v1")
    seen, actions = [env.reset(seed=3)[0]], np.zeros((2, *env.action_space.shape), np.float32)
    options = {"initial_state_dict": env.unwrapped.get_env_state()}
    seen += [env.step(action)[0] for action in actions]
    stored = MinariStorage.new(tmp_path / "data", env.observation_space, env.action_space, env.spec)
    ends = {"terminations": [False] * 2, "truncations": [False, True], "rewards": [0.0] * 2}
    stored.update_episodes(
        [EpisodeBuffer(options=options, observations=np.array(seen), actions=actions, **ends)]
    )
    (result,) = data_replay(tmp_path).results
    assert result.started_from == "rebuilt state"
    assert result.error < 1e-5
