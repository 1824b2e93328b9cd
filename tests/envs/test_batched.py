import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from imitate.core.env import Start
from imitate.core.errors import InputError
from imitate.envs import batched

TASKS = [
    *("fetch-reach", "fetch-push", "fetch-slide", "fetch-pick-place"),
    *("adroit-door", "adroit-hammer", "adroit-pen", "adroit-relocate"),
]
ONE = np.array([0])

CONTINUE = """
import sys
import numpy as np
from imitate.core.env import Start
from imitate.envs.catalogue import find_task

for name in sys.argv[1:]:
    env, world = find_task(name).make(2), np.array([1])
    seen = [env.reset(world, [Start(999, dict(np.load(f"{name}-state.npz")))])]
    outcomes = [env.step(world, action) for action in np.load(f"{name}-actions.npy")]
    seen += [outcome.after for outcome in outcomes]
    np.savez(
        f"{name}-result.npz",
        rewards=[outcome.rewards for outcome in outcomes],
        truncated=[outcome.truncated for outcome in outcomes],
        **{key: [snapshot.states[key] for snapshot in seen] for key in seen[0].states},
    )
"""


def random_actions(env, steps, worlds=1):
    return np.random.default_rng(0).uniform(-1, 1, (steps, worlds, *env.spec.action.shape))


def test_saved_states_continue_identically_in_a_fresh_process(
    make, demonstrations, python, tmp_path
):
    expected = {}
    for name in TASKS:
        env = make(name)
        if name.startswith("fetch"):  # Saved at step 11, with the object in hand or under way.
            shown = demonstrations(name)[0]
            seed, actions, saved_at = shown.seed, shown.actions[:, None], 11
        else:
            seed, actions, saved_at = 5, random_actions(env, 200), 170
        env.reset(ONE, [Start(seed)])
        outcomes = [env.step(ONE, action) for action in actions]
        expected[name] = outcomes[saved_at - 1 :]
        state = {key: rows[0] for key, rows in expected[name][0].after.states.items()}
        np.savez(tmp_path / f"{name}-state.npz", **state)
        np.save(tmp_path / f"{name}-actions.npy", actions[saved_at:])

    process = python("-c", CONTINUE, *TASKS)

    assert process.returncode == 0, process.stderr
    for name, outcomes in expected.items():
        result = np.load(tmp_path / f"{name}-result.npz")
        for key in outcomes[0].after.states:
            values = [outcome.after.states[key] for outcome in outcomes]
            assert_array_equal(result[key], values, err_msg=f"{name} {key}")
        assert_array_equal(result["rewards"], [outcome.rewards for outcome in outcomes[1:]])
        assert np.flatnonzero(result["truncated"]).tolist() == [len(outcomes) - 2]


@pytest.mark.parametrize("name", TASKS)
def test_results_do_not_depend_on_worlds_threads_or_neighbours(name, make, monkeypatch):
    monkeypatch.setattr(batched, "cores", lambda: 1)
    alone = make(name)
    monkeypatch.setattr(batched, "cores", lambda: 3)
    crowd, everyone = make(name, 4), np.arange(4)
    actions = random_actions(crowd, 16, worlds=4)
    crowd.reset(everyone, [Start(seed) for seed in everyone])
    crowd.step(everyone, actions[0])

    alone.reset(ONE, [Start(77)])
    crowd.reset(np.array([2]), [Start(77)])
    for step, action in enumerate(actions):
        crowd.reset(np.array([step % 2]), [Start(step)])
        crowd.step(np.array([3]), action[3:])  # World 2 must wait meanwhile.
        among = crowd.step(everyone[1:3], action[1:3])
        single = alone.step(ONE, action[2:3])
        assert among.rewards[1] == single.rewards[0]
        for key, rows in single.after.states.items():
            assert_array_equal(among.after.states[key][1], rows[0], err_msg=key)


@pytest.mark.parametrize("name", ["fetch-push", "adroit-relocate"])
def test_returned_arrays_belong_to_the_caller(name, make):
    env = make(name)
    first = env.reset(ONE, [Start(0)])
    arrays = [first.times, *first.observations.values(), *first.states.values()]
    copies = [array.copy() for array in arrays]
    env.step(ONE, random_actions(env, 1)[0])
    env.reset(ONE, [Start(1)])
    assert all(map(np.array_equal, arrays, copies))


def test_outcome_holds_the_action_as_clipped_and_the_worlds_time(make):
    env = make("fetch-reach")
    env.reset(ONE, [Start(0)])
    outcome = env.step(ONE, np.array([[3, -0.5, -7, 0]]))
    assert outcome.actions.tolist() == [[1, -0.5, -1, 0]]
    assert_allclose(outcome.after.times, [0.04])


def test_one_number_is_not_spread_over_the_whole_action(make):
    env = make("fetch-reach")
    env.reset(ONE, [Start(0)])
    with pytest.raises(ValueError, match="reshape"):
        env.step(ONE, np.ones((1, 1)))


def test_part_of_a_state_replaces_only_that_part(make):
    env = make("fetch-push", 2)
    seen = env.reset(np.arange(2), [Start(3), Start(3, {"goal": np.array([1.3, 0.7, 0.42])})])
    assert seen.observations["desired_goal"][1].tolist() == [1.3, 0.7, 0.42]
    assert_array_equal(*seen.observations["observation"])


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"gaol": np.zeros(3)}, "unknown state field 'gaol'. Did you mean 'goal'"),
        ({"goal": np.zeros(1)}, r"'goal' has shape \[1\], but this task's is \[3\]"),
        ({"goal": np.full(3, np.nan)}, "'goal' holds NaN"),
    ],
)
def test_a_state_that_does_not_fit_is_refused(state, message, make):
    with pytest.raises(InputError, match=message):
        make("fetch-reach").reset(ONE, [Start(0, state)])


def test_divergence_is_an_error_and_the_world_can_start_again(make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo logs its warning to a file here.
    env = make("adroit-door")
    env.reset(ONE, [Start(0, {"qvel": np.full(30, 1e12)})])
    with pytest.raises(InputError, match="diverged"):
        env.step(ONE, np.zeros((1, 28)))
    env.reset(ONE, [Start(0)])
    assert_allclose(env.step(ONE, np.zeros((1, 28))).after.times, [0.01])
