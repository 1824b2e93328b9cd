from contextlib import closing
from dataclasses import fields, replace

import numpy as np
import pytest
from numpy.testing import assert_equal

from imitate.commands.data_render import data_render
from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.errors import InputError
from imitate.core.rollout import rollout
from imitate.data.opening import open_dataset
from imitate.data.store import Store, save_mark, save_mask
from imitate.envs.cameras import with_cameras
from imitate.envs.catalogue import find_task

pytestmark = pytest.mark.usefixtures("opengl")
SIZE = (32, 40)


def filmed(name, folder, seeds=(0, 1)):
    """Stores episodes without their images, and returns them with."""
    task = find_task(name)
    with closing(task.make(2)) as plain:
        env = with_cameras(plain, ["wrist", "front"], SIZE)
        episodes = list(collect(rollout(env, task.make_expert(env), map(Start, seeds))))
    store = Store(folder, plain.spec, name)
    ids = [store.append(episode) for episode in episodes]
    save_mask(folder, "last", ids[-1:])
    save_mark(folder, ids[0], "bad")
    return episodes


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def reaches(opengl, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reaches")
    filmed("fetch-reach", folder, seeds=[0])
    return folder


@pytest.mark.parametrize("name", ["arm-lift", "fetch-pick-place"])
def test_states_give_what_the_cameras_would_have_seen_and_the_rest_is_kept(name, tmp_path):
    live = filmed(name, tmp_path / "old")
    before = contents(tmp_path / "old")
    result = data_render(
        tmp_path / "old", tmp_path / "new", cameras="wrist, front", image_size="40x32"
    )
    assert (result.episodes, result.steps) == (2, sum(map(len, live)))
    assert contents(tmp_path / "old") == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "old"]

    old, new = open_dataset(tmp_path / "old"), open_dataset(tmp_path / "new")
    assert (new.task, new.ids("last")) == (name, new.ids()[-1:])
    assert new.marks == {new.ids()[0]: "bad"}
    for seen, was, drawn in zip(
        live, map(old.read, old.ids()), map(new.read, new.ids()), strict=True
    ):
        assert_equal({key: rows[:] for key, rows in drawn.observations.items()}, seen.observations)
        for field in fields(was)[1:]:
            assert_equal(getattr(drawn, field.name), getattr(was, field.name))


def test_a_camera_is_drawn_again_at_a_new_size_and_the_others_stay(reaches, tmp_path):
    data_render(reaches, tmp_path / "a", cameras="front,wrist", image_size="40x32")
    data_render(tmp_path / "a", tmp_path / "b", cameras="front", image_size=16)
    dataset = open_dataset(tmp_path / "b")
    seen = dataset.read(dataset.ids()[0]).observations
    assert (seen["front"].shape, seen["wrist"].shape) == ((51, 16, 16, 3), (51, *SIZE, 3))


def test_an_episode_without_states_is_named_and_leaves_no_half_dataset(reaches, tmp_path):
    source = open_dataset(reaches)
    episode = source.read(source.ids()[0])
    store = Store(tmp_path / "old", source.spec, source.task)
    store.append(episode)
    bad = store.append(replace(episode, states={"flat": np.zeros((51, 3))}))
    with pytest.raises(InputError, match=f"{bad}: it holds no states saved from this task"):
        data_render(tmp_path / "old", tmp_path / "new", cameras="front", image_size="40x32")
    assert [path.name for path in tmp_path.iterdir()] == ["old"]


def test_bad_requests_are_refused_before_anything_is_written(reaches, tmp_path):
    many = "front,wrist,lidar,head_camera_rgb"
    (tmp_path / "taken").touch()
    for dest, options, message in [
        (tmp_path / "taken", {"cameras": "front"}, "already exists"),
        (reaches / "inner", {"cameras": "front"}, "would change its source"),
        (tmp_path / "new", {"cameras": ","}, "no camera is named"),
        (tmp_path / "new", {"cameras": "frnt"}, "Did you mean 'front'"),
        (tmp_path / "new", {"cameras": many, "image_size": 2048}, "the limit is"),
    ]:
        with pytest.raises(InputError, match=message):
            data_render(reaches, dest, **options)
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]
