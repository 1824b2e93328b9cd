from contextlib import closing

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from imitate.core.env import Start
from imitate.core.errors import InputError
from imitate.envs.catalogue import find_task
from imitate.envs.gym_task import gym_file_task

ONE = np.array([0])


@pytest.fixture
def task(tmp_path):
    def read(text, prefix=""):
        (tmp_path / "task.toml").write_text(text)
        return gym_file_task(f"{prefix}{tmp_path / 'task.toml'}", find_task)

    return read


def test_arguments_reach_the_environment(task):
    env = task('gym = "Pendulum-v1"\n[arguments]\ng = 2.5\nmax_episode_steps = 1').make(1)
    env.reset(ONE, [Start(3)])
    outcome = env.step(ONE, np.ones((1, 1)))
    theirs = gymnasium.make("Pendulum-v1", g=2.5)
    theirs.reset(seed=3)
    assert_array_equal(outcome.after.observations["observation"][0], theirs.step([1.0])[0])
    assert outcome.truncated[0]


def test_keys_rename_cut_and_join_and_keep_what_is_known(task, make):
    found = task(
        'gym = "FetchPush-v4"\n[keys]\n"robot/goal" = "desired_goal"\n'
        'state = "observation[:3], observation[11:14], desired_goal[2:]"'
    )
    env = found.make(2)
    starts = [Start(0), Start(1)]
    own = make("fetch-push", 2).reset(np.arange(2), starts).observations
    seen = env.reset(np.arange(2), starts).observations
    assert list(seen) == ["robot/goal", "state"]
    assert_array_equal(seen["robot/goal"], own["desired_goal"])
    parts = own["observation"][:, [0, 1, 2, 11, 12, 13]], own["desired_goal"][:, 2:]
    assert_array_equal(seen["state"], np.hstack(parts))
    state = env.spec.observations["state"]
    assert (state.shape, state.angles, state.source) == ((7,), (3, 4, 5), "simulator")
    assert (state.names[3], state.units[3]) == ("object_angle_x", "rad")
    assert found.expert is None


def test_a_start_is_rebuilt_through_the_keys(task):
    env = task('gym = "FetchPush-v4"\n[keys]\nflat = "desired_goal,observation"').make(1)
    first = env.reset(ONE, [Start(1)]).observations["flat"][0]
    again = env.reset(ONE, [Start(2, env.rebuild({}, {"flat": first}))]).observations["flat"][0]
    assert_allclose(again, first, atol=1e-9)
    cut = task('gym = "FetchPush-v4"\n[keys]\nflat = "desired_goal,observation[:4]"').make(1)
    assert cut.rebuild({}, {"flat": first[:7]}) is None


def test_a_key_can_hold_a_camera(task, opengl):
    found = task('gym = "FetchReach-v4"\nimage_size = "32x24"\n[keys]\ntop = "front"')
    with closing(found.make(1)) as env:
        image = env.reset(ONE, [Start(0)]).observations["top"]
    assert (image.shape, image.dtype) == ((1, 24, 32, 3), np.uint8)
    assert image.std() > 10


def test_only_the_user_can_have_a_module_imported(task, importable, tmp_path):
    importable(
        "my_swings",
        f"open({str(tmp_path / 'imported')!r}, 'w').close()\n"
        "import gymnasium\n"
        "gymnasium.register('MySwing-v0', 'gymnasium.envs.classic_control:PendulumEnv')",
    )
    for identifier in ("my_swings:MySwing-v0", "MySwing-v0"):
        with pytest.raises(InputError, match=r"gym:MODULE:.*\.toml"):
            task(f'gym = "{identifier}"')
    assert not (tmp_path / "imported").exists()
    found = task('gym = "MySwing-v0"', prefix="gym:my_swings:")
    assert found.name == f"gym:my_swings:{tmp_path / 'task.toml'}"
    assert found.make(1).spec.action.shape == (1,)
    del gymnasium.registry["MySwing-v0"]


def test_other_tasks_are_left_to_the_catalogue(task):
    assert task('rules = "fetch"') is None
    assert gym_file_task("gym:Pendulum-v1", find_task) is None


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("[keys]\na = 'observations'", r"\[keys\]: .*Did you mean 'observation'"),
        ("[keys]\na = 'observation[1:9]'", r"not a range within observation\[0:3\]"),
        ("[keys]\na = ''", "unknown observation ''"),
        ("[key]\na = 'observation'", "Did you mean 'keys'"),
        ("[arguments]\ngravity = 1", "cannot make Pendulum-v1: .*'gravity'"),
        ("[arguments]\nrender_mode = 'human'", "sets the argument 'render_mode' itself"),
    ],
)
def test_a_mistake_is_named(rest, message, task):
    with pytest.raises(InputError, match=message):
        task(f"gym = 'Pendulum-v1'\n{rest}").make(1)
