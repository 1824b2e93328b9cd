import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from numpy.testing import assert_array_equal

from imitate.core.actor import Reflex
from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.errors import InputError, UnavailableError
from imitate.core.evaluation import tally
from imitate.core.rollout import rollout
from imitate.envs import gym_registry

ONE = np.array([0])
NESTED = spaces.Dict(
    arm=spaces.Box(-1, 1, (2,)),
    tool=spaces.Tuple([spaces.Discrete(3, start=-1), spaces.MultiBinary(2)]),
)


class Echo(gymnasium.Env):
    """Observes its last action, in a form that `disguise` may change."""

    def __init__(self, space, disguise=lambda member: member):
        self.observation_space = self.action_space = space
        self.disguise = disguise

    def reset(self, *, seed=None, options=None):
        return self.disguise(self.observation_space.sample()), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.disguise(action), 0, False, False, {}


class Reporter(gymnasium.Env):
    """Says `success` once: on the step whose number is the seed."""

    observation_space = action_space = spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self.left = seed
        return 0, {}

    def step(self, action):
        self.left -= 1
        return 0, 0, False, False, {"success": True} if self.left == 0 else {}


@pytest.fixture
def registered(monkeypatch, make):
    def register(kind, *arguments, size=1, limit=4):
        spec = EnvSpec("Mine-v0", lambda: kind(*arguments), max_episode_steps=limit)
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
        return make("gym:Mine-v0", size)

    return register


def constant(action):
    return Reflex("constant", lambda seen: np.array([action] * len(next(iter(seen.values())))))


@pytest.mark.parametrize(
    ("identifier", "action", "named"),
    [
        ("CartPole-v1", 1, lambda seen: {"observation": seen}),
        ("FrozenLake-v1", 2, lambda seen: {"observation": seen}),
        ("Pendulum-v1", np.float32([0.5]), lambda seen: {"observation": seen}),
        ("Blackjack-v1", 1, lambda seen: dict(zip("012", seen, strict=True))),
    ],
)
def test_episodes_are_those_of_a_plain_gymnasium_loop(identifier, action, named, make):
    env, theirs = make(f"gym:{identifier}", 2), gymnasium.make(identifier)
    episodes = list(collect(rollout(env, constant(action), map(Start, range(5)))))
    assert len(episodes) == 5
    for episode in episodes:
        first = theirs.reset(seed=episode.seed)[0]
        seen, rewards, terminated, truncated, _ = zip(
            *(theirs.step(action) for _ in episode.actions), strict=True
        )
        for name in named(first):
            expected = [named(one)[name] for one in (first, *seen)]
            assert_array_equal(episode.observations[name], expected)
        assert episode.rewards.tolist() == list(rewards)
        assert (episode.terminated, episode.truncated) == (terminated[-1], truncated[-1])
        assert not any(terminated[:-1] + truncated[:-1])
        assert episode.success is None


def test_kitchen_observations_are_copied_although_it_reuses_them(make, upstream):
    env, theirs = make("gym:FrankaKitchen-v1"), upstream("FrankaKitchen-v1")
    ours = [env.reset(ONE, [Start(0)])] + [env.step(ONE, np.ones((1, 9))).after for _ in range(3)]
    kettle = [theirs.reset(seed=0)[0]["achieved_goal"]["kettle"].copy()]
    kettle += [theirs.step(np.ones(9))[0]["achieved_goal"]["kettle"].copy() for _ in range(3)]
    assert_array_equal([one.observations["achieved_goal/kettle"][0] for one in ours], kettle)
    assert not np.array_equal(kettle[0], kettle[-1])


def test_upstreams_environments_run_when_someone_else_imported_the_package(python):
    process = python(
        "-c",
        "import gymnasium_robotics; from imitate.envs.catalogue import find_task;"
        "find_task('gym:FrankaKitchen-v1').make(1)",
    )
    assert process.returncode == 0, process.stderr


def test_a_nested_action_is_one_vector_and_is_reported_as_executed(registered):
    env = registered(Echo, NESTED)
    env.reset(ONE, [Start(0)])
    outcome = env.step(ONE, np.array([[0.5, -4, -0.7, 0.9, 0.2]]))
    seen = {name: rows[0].tolist() for name, rows in outcome.after.observations.items()}
    assert seen == {"arm": [0.5, -1], "tool/0": -1, "tool/1": [1, 0]}
    assert outcome.actions.tolist() == [[0.5, -1, -1, 1, 0]]


@pytest.mark.parametrize(
    ("space", "proposed", "executed"),
    [
        (spaces.Discrete(4), 2.9, 3),
        (spaces.MultiDiscrete([2, 5]), [7, 3.8], [1, 4]),
        (spaces.Box(-9, 9, (1,), np.int32), [-2.8], [-3]),
        (spaces.Box(0, 1, (2, 1)), [[0.25], [2]], [[0.25], [1]]),
        (spaces.Box(0, 1, ()), 0.25, 0.25),
    ],
)
def test_an_action_becomes_the_nearest_member_of_its_space(space, proposed, executed, registered):
    env = registered(Echo, space)
    env.reset(ONE, [Start(0)])
    outcome = env.step(ONE, np.array([proposed]))
    assert outcome.actions.tolist() == [executed]
    assert outcome.after.observations["observation"].tolist() == [executed]


@pytest.mark.parametrize(
    ("space", "disguise", "expected"),
    [
        (spaces.Tuple([spaces.Discrete(3)] * 2), list, {"0": 1, "1": 2}),
        (spaces.Box(0, 3, (2,)), tuple, {"observation": [1, 2]}),
    ],
)
def test_the_space_decides_what_is_nested(space, disguise, expected, registered):
    env = registered(Echo, space, disguise)
    env.reset(ONE, [Start(0)])
    seen = env.step(ONE, np.array([[1, 2]])).after.observations
    assert {name: rows[0].tolist() for name, rows in seen.items()} == expected


def test_an_observation_that_contradicts_its_space_is_refused(registered):
    env = registered(Echo, spaces.Box(0, 1, (3,)), lambda member: member[:2])
    with pytest.raises(InputError, match=r"has shape \[2\], but its space says \[3\]"):
        env.reset(ONE, [Start(0)])


@pytest.mark.parametrize("size", [1, 2, 4])
def test_success_reported_once_counts_whatever_the_number_of_worlds(size, registered):
    steps = rollout(registered(Reporter, size=size), constant(0), map(Start, [1, 9, 2, 4]))
    assert tally(steps, 4).successes.tolist() == [True, False, True, True]


def test_an_endless_environment_is_cut_short(registered, monkeypatch):
    monkeypatch.setattr(gym_registry, "LONGEST_EPISODE", 7)
    (episode,) = collect(rollout(registered(Reporter, limit=None), constant(0), [Start(99)]))
    assert (len(episode), episode.terminated, episode.truncated) == (7, False, True)


def test_an_environment_that_needs_arguments_is_explained(registered):
    with pytest.raises(InputError, match=r"cannot make Mine-v0.*'space'"):
        registered(Echo)


def test_a_saved_state_is_refused_rather_than_ignored(make):
    with pytest.raises(InputError, match="cannot restore a state"):
        make("gym:CartPole-v1").reset(ONE, [Start(0, {"qpos": np.zeros(2)})])


def test_an_environment_that_cannot_draw_says_so(registered):
    with pytest.raises(UnavailableError, match="Leave out --video"):
        registered(Reporter).render(0)


def test_gymnasiums_mujoco_environments_draw_without_a_screen(opengl, make, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "")  # Drawing sets it; this puts it back afterwards.
    env = make("gym:InvertedPendulum-v5")
    env.reset(ONE, [Start(0)])
    picture = env.render(0)
    assert picture.shape == (480, 480, 3)
    assert picture.std() > 5
    assert env.spec.rate == pytest.approx(25)
