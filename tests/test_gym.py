import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import imitate.gym  # noqa: F401
from imitate.envs import robotics
from imitate.envs.catalogue import task_names

# The checker warns where observations have no bounds, which upstream's lack too, and that PushT's
# actions are in pixels.
no_other_warnings = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore:.*infinity", "ignore:.*symmetric and normalized"
)


@no_other_warnings
@pytest.mark.parametrize("name", task_names())
def test_task_passes_gymnasiums_checker(name):
    with gymnasium.make(f"imitate/{name}-v0") as env:
        check_env(env.unwrapped, skip_render_check=True)


@no_other_warnings
def test_task_passes_the_checker_of_pictures(opengl):
    with gymnasium.make("imitate/fetch-reach-v0", render_mode="rgb_array") as env:
        check_env(env.unwrapped)
        env.reset()
        assert env.render().shape == (360, 480, 3)
        assert env.metadata["render_fps"] == 25


def test_task_stands_in_for_upstreams():
    robotics.register_environments()
    ours, theirs = gymnasium.make("imitate/fetch-reach-v0"), gymnasium.make("FetchReach-v4")
    assert ours.observation_space == theirs.observation_space
    assert ours.action_space == theirs.action_space
    seen, _ = ours.reset(seed=1)
    theirs.reset(seed=1)
    for _ in range(50):
        action = np.append(5 * (seen["desired_goal"] - seen["achieved_goal"]), 0)
        seen, *ending, info = ours.step(action)
        _, *their_ending, their_info = theirs.step(action)
        assert (ending, info["is_success"]) == (their_ending, their_info["is_success"])
    assert (ending, info["is_success"]) == ([0, False, True], True)


def test_state_in_info_restores_through_options():
    first, second = (gymnasium.make("imitate/adroit-door-v0") for _ in range(2))
    action = np.ones(28, np.float32)
    first.reset(seed=0)
    saved = first.step(action)[-1]["state"]
    second.reset(options={"state": saved})
    assert data_equivalence(first.step(action), second.step(action), exact=True)


def test_resets_without_a_seed_differ_from_one_another():
    env = gymnasium.make("imitate/fetch-reach-v0")
    env.reset(seed=0)
    assert len({tuple(env.reset()[0]["desired_goal"]) for _ in range(3)}) == 3


def test_a_vector_of_tasks_resets_by_itself():
    envs = gymnasium.make_vec("imitate/fetch-reach-v0", 2)
    envs.reset(seed=0)
    truncated = [envs.step(np.zeros((2, 4)))[3].all() for _ in range(52)]
    assert np.flatnonzero(truncated).tolist() == [49]
