import itertools
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from imitate.core.actor import Reflex
from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.errors import InputError, UnavailableError
from imitate.core.rollout import rollout
from imitate.core.spec import Feature
from imitate.envs import opengl as back_ends
from imitate.envs.cameras import picture, with_cameras
from imitate.envs.catalogue import find_task

ONE = np.array([0])
BOTH = ["front", "wrist"]
draws = pytest.mark.usefixtures("opengl")


def red_pixels(image):
    red, green, blue = np.moveaxis(image.astype(int), -1, 0)
    return np.argwhere(red > 60 + 2 * np.maximum(green, blue))


@draws
def test_cameras_are_sensed_images_and_stay_out_of_saved_states(make):
    plain = make("fetch-push", 2)
    env = with_cameras(plain, BOTH, (30, 50))
    added = env.spec.observations.keys() - plain.spec.observations.keys()
    assert added == {"front", "wrist"}
    assert env.spec.observations["wrist"] == Feature("image", (30, 50, 3), "uint8", source="sensed")
    seen = env.reset(np.arange(2), [Start(0), Start(1)])
    assert seen.observations["front"].shape == (2, 30, 50, 3)
    assert not added & seen.states.keys()


@draws
@pytest.mark.parametrize("name", ["arm-lift", "adroit-relocate", "gym:Reacher-v5"])
def test_a_seed_gives_the_same_images_among_any_number_of_worlds(name, make):
    def film(worlds):
        env = with_cameras(make(name, worlds), ["front"], (48, 48))
        push = Reflex(
            "push", lambda seen: np.full((len(seen["front"]), *env.spec.action.shape), 0.3)
        )
        starts = [Start(seed) for seed in (5, 6, 7)[-worlds:]]
        steps = itertools.islice(rollout(env, push, starts), 4)
        return np.array([step.outcome.after.observations["front"] for step in steps])

    together, alone = film(3), film(1)
    assert_array_equal(together[:, 2], alone[:, 0])
    assert (together[:, 0] != together[:, 2]).any()
    assert (alone[0] != alone[-1]).any()


@draws
def test_each_image_shows_its_own_step_where_the_pinhole_model_puts_it(make):
    task, side = find_task("arm-lift"), 200
    env = with_cameras(make("arm-lift"), ["front"], (side, side))
    (episode,) = collect(rollout(env, task.make_expert(env), [Start(0)]))
    model = env.rules.batch.model
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    eye = data.camera("front")
    x, y, z = ((episode.observations["cube_pose"][:, :3] - eye.xpos) @ eye.xmat.reshape(3, 3)).T
    focal = side / 2 / np.tan(np.radians(model.camera("front").fovy[0]) / 2)
    expected = side / 2 + focal * np.stack([y / z, -x / z], axis=1) - 0.5
    for step in (0, -1):
        found = red_pixels(episode.observations["front"][step]).mean(axis=0)
        assert np.abs(found - expected[step]).max() < 4  # The fingers hide some of the cube.
    assert np.abs(expected[0] - expected[-1]).max() > 12


@draws
@pytest.mark.parametrize(
    ("name", "xs", "ys", "zs"),
    [
        ("fetch-slide", (1.12, 1.71), (0.45, 1.05), (0.42,)),
        ("fetch-pick-place", (1.19, 1.49), (0.6, 0.9), (0.425, 0.875)),
    ],
)
def test_the_front_camera_shows_the_farthest_goals(name, xs, ys, zs, make):
    env = with_cameras(make(name), ["front"])
    for goal in itertools.product(xs, ys, zs):
        seen = env.reset(ONE, [Start(1, {"goal": np.array(goal)})])
        assert len(red_pixels(seen.observations["front"][0])) >= 2, goal


@draws
@pytest.mark.parametrize("name", ["fetch-reach", "adroit-door", "adroit-pen"])
def test_the_wrist_camera_moves_with_the_hand(name, make):
    env = with_cameras(make(name), BOTH)
    before = env.reset(ONE, [Start(0)]).observations
    for _ in range(8):
        after = env.step(ONE, np.ones((1, env.spec.action.size))).after.observations
    moved = {name: (before[name] != after[name]).any(axis=-1).mean() for name in BOTH}
    assert moved["wrist"] > moved["front"] > 0


@draws
def test_a_large_picture_is_the_same_view_and_leaves_the_observations_alone(make):
    env = with_cameras(make("arm-lift"), ["front"], (60, 80))
    small = env.reset(ONE, [Start(0)]).observations["front"][0]
    large = picture(env, 0, "front", (600, 800))
    shrunk = large.reshape(60, 10, 80, 10, 3).mean(axis=(1, 3))
    assert np.abs(shrunk - small).mean() < 3
    assert_array_equal(env.reset(ONE, [Start(0)]).observations["front"][0], small)


@draws
def test_another_thread_can_take_over_the_drawing(make):
    env = with_cameras(make("arm-lift"), ["front"])
    here = env.reset(ONE, [Start(0)]).observations["front"][0]
    with ThreadPoolExecutor(1) as other:
        assert_array_equal(other.submit(picture, env, 0, "front", (96, 96)).result(), here)
    assert_array_equal(picture(env, 0, "front", (96, 96)), here)


def test_opengl_is_needed_as_soon_as_a_camera_is_named_and_not_before(make, monkeypatch):
    def none_works():
        raise UnavailableError("no OpenGL")

    monkeypatch.setattr(back_ends, "backend", none_works)
    env = make("fetch-reach")
    assert with_cameras(env, []) is env
    env.reset(ONE, [Start(0)])
    with pytest.raises(UnavailableError, match="no OpenGL"):
        with_cameras(env, ["front"])


@pytest.mark.parametrize(
    ("name", "camera", "size", "message"),
    [
        ("fetch-reach", "wirst", (96, 96), "Did you mean 'wrist'. Choose from: .*head_camera_rgb"),
        ("fetch-reach", "front", (0, 96), "height is 0, but must be between 8 and 2,048"),
        ("fetch-reach", "front", (96, 10**6), "width is 1000000"),
        ("gym:Pendulum-v1", "wrist", (96, 96), "Choose from: front."),
    ],
)
def test_a_bad_request_says_what_would_do(name, camera, size, message, make):
    with pytest.raises(InputError, match=message):
        with_cameras(make(name), [camera], size)
