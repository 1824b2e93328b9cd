"""Our Fetch tasks against gymnasium-robotics' own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from imitate.core.actor import Reflex
from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.rollout import rollout

UPSTREAM = {
    "fetch-reach": "FetchReach-v4",
    "fetch-push": "FetchPush-v4",
    "fetch-slide": "FetchSlide-v4",
    "fetch-pick-place": "FetchPickAndPlace-v4",
}
# The largest difference over a whole episode. docs/tasks.md states these.
TOLERANCE = {
    "fetch-reach": 1e-5,
    "fetch-push": 1e-5,
    "fetch-slide": 1e-11,
    "fetch-pick-place": 1e-5,
}
TUMBLING = 100
"""How many times larger it may be for the object's angles and velocities, columns 11 to 19."""


def assert_replays(theirs, episode, tolerance):
    """Give upstream the episode's seed and proposed actions, and return its success flags."""
    seen, flags, rewards = [theirs.reset(seed=episode.seed)[0]], [], []
    proposed = episode.actions if episode.proposed_actions is None else episode.proposed_actions
    ends = []
    for action in proposed:
        observation, reward, terminated, truncated, info = theirs.step(action)
        seen.append(observation)
        flags.append(bool(info["is_success"]))
        rewards.append(reward)
        ends.append((terminated, truncated))
    assert episode.observations.keys() == seen[0].keys()
    for name, values in episode.observations.items():
        difference = np.abs(values - [one[name] for one in seen])
        difference[:, 11:20] /= TUMBLING
        assert difference.max() < tolerance, name
    assert_allclose(episode.rewards, rewards, rtol=0, atol=tolerance)
    assert ends == [(False, False)] * (len(ends) - 1) + [(episode.terminated, episode.truncated)]
    assert episode.success == flags[-1]
    return flags


def random_episode(env, seed):
    """Some of these actions lie out of bounds."""
    random = np.random.default_rng(seed)
    actor = Reflex("random", lambda _: random.uniform(-1.3, 1.3, (1, 4)).astype(np.float32))
    return next(collect(rollout(env, actor, [Start(seed)])))


@pytest.mark.parametrize("name", UPSTREAM)
def test_demonstrations_replay_upstream_through_contact_and_success(name, upstream, demonstrations):
    episodes = demonstrations(name)[:4]
    flags = [assert_replays(upstream(UPSTREAM[name]), one, TOLERANCE[name]) for one in episodes]
    # Only contact takes an object from short of its goal to the goal.
    assert sum(not one[0] and one[-1] for one in flags) >= 2


@pytest.mark.parametrize("name", UPSTREAM)
def test_random_actions_replay_upstream(name, upstream, make):
    assert_replays(upstream(UPSTREAM[name]), random_episode(make(name), 1), TOLERANCE[name])


def test_dense_reward_is_upstreams(upstream, make):
    episode = random_episode(make("gym:FetchPushDense-v4"), 2)
    assert_replays(upstream("FetchPushDense-v4"), episode, TOLERANCE["fetch-push"])


def test_exact_scene_matches_to_rounding_error(upstream, make, demonstrations, tmp_path):
    (tmp_path / "exact.toml").write_text(
        'rules = "fetch"\nhorizon = 50\n[parameters]\nscene = "push"\nbase_x = 0.405\n'
        "gripper_lift = 0.0\nobject_rest = [1.25, 0.53, 0.4]\nexact = true\n"
    )
    shown = demonstrations("fetch-push")[0]
    actions = iter(shown.actions[:, None])
    replay = Reflex("replay", lambda _: next(actions))
    (episode,) = collect(rollout(make(tmp_path / "exact.toml"), replay, [Start(shown.seed)]))
    assert_replays(upstream("FetchPush-v4"), episode, TOLERANCE["fetch-slide"])


@pytest.mark.parametrize("name", UPSTREAM)
def test_a_seed_gives_upstreams_very_start(name, upstream, make):
    env = make(name, 8)
    for first in range(0, 32, 8):  # Later rounds show that nothing is left from earlier ones.
        seeds = range(first, first + 8)
        ours = env.reset(np.arange(8), [Start(seed) for seed in seeds]).observations
        theirs = [upstream(UPSTREAM[name]).reset(seed=seed)[0] for seed in seeds]
        for key, values in ours.items():
            assert_allclose(values, [one[key] for one in theirs], rtol=0, atol=TOLERANCE[name])
        env.step(np.arange(8), np.ones((8, 4)))


def test_component_names_follow_upstreams_order(upstream, make):
    theirs = upstream("FetchPickAndPlace-v4")
    theirs.reset(seed=0)
    observation = theirs.step(np.array([0.5, -0.2, 0.1, 1], np.float32))[0]["observation"]
    names = make("fetch-pick-place").spec.observations["observation"].names
    named, data = dict(zip(names, observation, strict=True)), theirs.unwrapped.data
    gripper, block = data.site("robot0:grip").xpos, data.site("object0").xpos
    assert named["gripper_y"] == gripper[1]
    assert named["object_z"] == block[2]
    assert named["object_from_gripper_x"] == block[0] - gripper[0]
    assert named["right_finger"] == data.joint("robot0:r_gripper_finger_joint").qpos[0]
    assert named["left_finger"] == data.joint("robot0:l_gripper_finger_joint").qpos[0]
