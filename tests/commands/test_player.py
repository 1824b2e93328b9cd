from dataclasses import replace

import numpy as np
import pytest

import imitate
from imitate.commands import player
from imitate.core.actor import Reflex
from imitate.core.spec import Feature
from imitate.data.opening import open_dataset
from imitate.envs.tasks.pusht import SPEC, PushT
from imitate.policy.file import Header, Origin
from imitate.policy.policy import Policy

pytest.importorskip("gym_pusht", reason="the pusht extra is not installed")


@pytest.fixture
def task(tmp_path):
    (tmp_path / "short.toml").write_text('extends = "pusht"\nhorizon = 3')
    return str(tmp_path / "short.toml")


@pytest.fixture
def watcher(tmp_path, monkeypatch):
    """Makes a policy that reads cameras of these sizes, and a list of all that it is shown."""

    def make(**sizes):
        shown = []

        def watch(observations):
            shown.append(observations)
            return np.zeros((len(observations["state"]), 2))

        images = {name: Feature("image", (*size, 3), "uint8") for name, size in sizes.items()}
        header = Header("watcher", replace(SPEC, observations=images), {}, Origin())
        policy = Policy(header, lambda *_, **__: Reflex("watcher", watch))
        monkeypatch.setattr(player, "load_policy", lambda _: policy)
        (tmp_path / "watcher").touch()
        return tmp_path / "watcher", shown

    return make


def test_a_policy_is_shown_each_camera_at_its_own_size_as_the_world_stands(task, watcher):
    policy, shown = watcher(img=(64, 128), front=(16, 16))
    imitate.evaluate(policy, task=task, episodes=2)
    assert len(shown) == 3
    for seen in shown:
        assert (seen["img"].shape, seen["front"].shape) == ((2, 64, 128, 3), (2, 16, 16, 3))
        for image, (x, y, *_) in zip(seen["img"], seen["state"], strict=True):
            red, _, blue = image[int(y / 8), int(x / 4)]
            assert (blue, red < 100) == (255, True)  # The agent is blue.


def test_cameras_that_nobody_reads_or_records_are_not_drawn(task, watcher, tmp_path, monkeypatch):
    policy, shown = watcher()
    monkeypatch.delattr(PushT, "pictures")
    imitate.evaluate(policy, task=task, episodes=1)
    imitate.record(task, tmp_path / "d", by=policy, episodes=1, cameras="none")
    assert [set(seen) for seen in shown] == [set(SPEC.observations)] * 6


@pytest.mark.parametrize(
    ("options", "recorded"),
    [({}, (96, 96, 3)), ({"image_size": 32}, (32, 32, 3)), ({"cameras": "none"}, None)],
)
def test_what_a_policy_sees_does_not_change_what_is_recorded(
    task, watcher, tmp_path, options, recorded
):
    policy, shown = watcher(img=(32, 32))
    imitate.record(task, tmp_path / "d", by=policy, episodes=1, **options)
    assert {seen["img"].shape for seen in shown} == {(1, 32, 32, 3)}
    image = open_dataset(tmp_path / "d").spec.observations.get("img")
    assert (image and image.shape) == recorded


def test_only_the_worlds_that_an_actor_looks_at_are_drawn(task, watcher, monkeypatch):
    policy, shown = watcher(img=(32, 32))
    looks = iter([[True, True], [False, False], [False, True]])
    monkeypatch.setattr(Reflex, "looks", lambda *_: np.array(next(looks)), raising=False)
    imitate.evaluate(policy, task=task, episodes=2)
    lit = [seen["img"].any(axis=(1, 2, 3)).tolist() for seen in shown]
    assert lit == [[True, True], [False, False], [False, True]]


def test_a_camera_that_the_task_lacks_is_named(task, watcher):
    with pytest.raises(imitate.InputError, match="'wrist' is missing"):
        imitate.evaluate(watcher(wrist=(32, 32))[0], task=task)


def test_dagger_records_the_cameras_that_its_policy_reads(tmp_path, opengl):
    (tmp_path / "reach.toml").write_text('extends = "arm-reach"\nhorizon = 6')
    demos, policy = tmp_path / "demos", tmp_path / "p"
    imitate.record(str(tmp_path / "reach.toml"), demos, episodes=2, image_size=32)
    imitate.train(demos, out=policy, obs="wrist,ee_pose", updates=1, batch_size=2)
    counts = {"rounds": 1, "episodes": 1, "trials": 1, "updates": 1}
    result = imitate.dagger(policy, demos=demos, out=tmp_path / "q", **counts)
    seen = open_dataset(result.corrections).spec.observations
    assert {name: f.shape for name, f in seen.items() if f.kind == "image"} == {
        "wrist": (32, 32, 3)
    }
    assert "wrist" in imitate.load_policy(result.policy).spec.observations
