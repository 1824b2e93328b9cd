"""Real learning on tiny problems."""

import numpy as np
import pytest

from tests.demos import answers, demos_of, steer, write_demos

PROBES = np.random.default_rng(5).uniform(-0.8, 0.8, (50, 2))


@pytest.mark.parametrize("head", ["gaussian", "laplace", "mixture", "flow", "bins"])
def test_each_head_learns_a_linear_controller(learn, tmp_path, head):
    policy, _ = learn(demos_of(tmp_path / "d.hdf5", steer), head=head)
    assert np.abs(answers(policy, PROBES) - steer(PROBES, None)).mean() < 0.05


def test_discrete_actions_get_a_softmax_and_come_back_as_integers(learn, tmp_path):
    def quadrant(states, _):
        return (states[:, 0] > 0) + 2.0 * (states[:, 1] > 0)

    policy, result = learn(demos_of(tmp_path / "d.hdf5", quadrant))
    chosen = answers(policy, PROBES)
    assert (result.settings["head"], chosen.dtype.kind) == ("softmax", "i")
    assert (chosen == quadrant(PROBES, None)).mean() >= 0.95


def test_softmax_loss_reaches_the_demonstrators_entropy(learn, tmp_path):
    def biased_coin(states, random):
        return (random.random(len(states)) < 0.25).astype(int)

    _, result = learn(demos_of(tmp_path / "d.hdf5", biased_coin, episodes=200), held_out=0.3)
    entropy = -(0.25 * np.log(0.25) + 0.75 * np.log(0.75))
    assert result.held_out_loss == pytest.approx(entropy, abs=0.03)


def test_a_two_valued_gripper_is_always_one_of_its_values(learn, tmp_path):
    def grip(states, _):
        return np.stack([np.where(states[:, 0] > 0, 0.05, -0.005), -states[:, 1]], axis=1)

    policy, _ = learn(demos_of(tmp_path / "d.hdf5", grip))
    actions = answers(policy, PROBES)
    assert set(actions[:, 0].round(6)) == {0.05, -0.005}
    assert np.median(np.abs(actions - grip(PROBES, None)).max(axis=1)) < 0.03


def either_side(states, random):
    """Left or right of an obstacle, in two components that must agree."""
    return random.choice([-1, 1], (len(states), 1)) + random.normal(0, 0.05, (len(states), 2))


@pytest.mark.parametrize("head", ["mixture", "flow"])
def test_two_valid_actions_are_both_produced_and_never_their_mean(learn, tmp_path, head):
    demos = demos_of(tmp_path / "d.hdf5", either_side, episodes=100)
    policy, _ = learn(demos, head=head, updates=500, batch_size=128, width=64, learning_rate=0.02)
    assert np.abs(answers(policy, PROBES)).min() > 0.8
    policy.reset(seed=0)
    drawn = np.array([policy.act(state) for state in np.tile(PROBES, (8, 1))])
    left, right = (drawn < -0.25).all(axis=1), (drawn > 0.25).all(axis=1)
    assert min(left.mean(), right.mean()) > 0.35
    assert (left | right).mean() > 0.95


def test_bins_take_one_way_round_where_a_gaussian_takes_the_middle(learn, tmp_path):
    demos = demos_of(tmp_path / "d.hdf5", either_side, episodes=100)
    assert np.abs(answers(learn(demos, head="bins")[0], PROBES)).min() > 0.8
    assert np.abs(answers(learn(demos, head="gaussian")[0], PROBES)).mean() < 0.3


@pytest.mark.parametrize("head", ["flow", "bins"])
def test_every_head_keeps_classes_apart_from_quantities(learn, tmp_path, head):
    def rule(states, random):
        return np.c_[np.where(states[:, 0] > 0, 0.05, -0.005), 2 * states[:, 1]]

    actions = answers(learn(demos_of(tmp_path / "d.hdf5", rule), head=head)[0], PROBES)
    assert np.isclose(actions[:, 0], rule(PROBES, None)[:, 0]).mean() > 0.9
    assert np.abs(actions[:, 1] - 2 * PROBES[:, 1]).mean() < 0.1


def test_history_shows_what_one_observation_cannot(learn, tmp_path):
    def velocity(states, _):
        return np.diff(states, axis=0, prepend=states[:1])

    policy, _ = learn(demos_of(tmp_path / "d.hdf5", velocity), history=2)
    policy.reset()
    played = np.array([policy.act(state) for state in PROBES])
    assert np.abs(played - velocity(PROBES, None)).mean() < 0.05


def test_a_chunk_holds_the_actions_that_follow_in_order(learn, tmp_path):
    clock = np.linspace(0, 1, 20)[:, None]
    demos = write_demos(tmp_path / "d.hdf5", [({"clock": clock}, np.sin(4 * clock))] * 6)
    policy, _ = learn(demos, chunk=5, execute=5, head="laplace")
    played = [policy.act(clock[5]) for _ in range(5)]
    np.testing.assert_allclose(played, np.sin(4 * clock[5:10]), atol=0.04)


def test_constant_columns_and_odd_scales_do_no_harm(learn, tmp_path):
    def seen(states):
        return np.column_stack(
            [1e4 * states[:, 0], 3 + 1e-3 * states[:, 1], np.full(len(states), 7)]
        )

    def done(states):
        return np.column_stack([steer(states, None) * [1e3, 1e-3], np.full(len(states), 0.25)])

    episodes = np.random.default_rng(0).uniform(-1, 1, (20, 30, 2))
    policy, _ = learn(
        write_demos(tmp_path / "d.hdf5", [({"s": seen(e)}, done(e)) for e in episodes])
    )
    errors = np.abs(answers(policy, seen(PROBES)) - done(PROBES)).mean(axis=0)
    assert (errors <= [50, 5e-5, 0]).all()


def test_held_out_loss_is_of_whole_unseen_episodes(learn, tmp_path):
    """Each episode is one state with its own random label, so only a leak could predict it."""
    random = np.random.default_rng(0)
    episodes = [
        ({"state": np.tile(random.normal(size=8), (20, 1))}, np.full(20, random.integers(2)))
        for _ in range(40)
    ]
    _, result = learn(write_demos(tmp_path / "d.hdf5", episodes), held_out=0.5, sparsity=0)
    assert result.loss < 0.05
    assert result.held_out_loss > np.log(2)


@pytest.mark.parametrize("trunk", ["plain", "residual"])
def test_a_velocity_that_echoes_the_last_action_is_ignored(learn, tmp_path, trunk):
    random, episodes = np.random.default_rng(0), []
    for _ in range(40):
        position, velocity, rows = random.uniform(-1, 1), 0.0, []
        for _ in range(25):
            action = -0.2 * position + random.normal(0, 0.03)
            rows.append((position, velocity, action))
            position, velocity = position + action, action
        episodes.append(({"state": np.array(rows)[:, :2]}, np.array(rows)[:, 2:]))
    demos = write_demos(tmp_path / "d.hdf5", episodes)
    still, moving = answers(learn(demos, updates=20, trunk=trunk)[0], [[0.5, 0.0], [0.5, 0.1]])
    assert still == moving
    still, moving = answers(learn(demos, updates=20, sparsity=0)[0], [[0.5, 0.0], [0.5, 0.1]])
    assert still != moving


def test_an_observation_that_copies_the_action_is_left_out_unless_named(learn, tmp_path):
    states = np.random.default_rng(0).uniform(-1, 1, (10, 30, 2))
    episodes = [({"s": np.c_[s[:, 0], steer(s, None), s[:, 1]]}, steer(s, None)) for s in states]
    demos = write_demos(tmp_path / "d.hdf5", episodes)
    assert learn(demos, updates=1)[1].settings["obs"] == "s[0:1],s[3:4]"
    assert learn(demos, updates=1, obs="s")[1].settings["obs"] == "s"


def test_joints_that_follow_their_targets_are_no_copy_of_them(learn, tmp_path):
    moves = np.random.default_rng(0).normal(size=(10, 31, 2)) * (np.arange(31) % 6 == 0)[:, None]
    episodes = [({"joints": p[:-1], "time": np.arange(30.0)}, p[1:]) for p in moves.cumsum(axis=1)]
    _, result = learn(write_demos(tmp_path / "d.hdf5", episodes), updates=1)
    assert result.settings["obs"] == "joints,time"


def test_two_arms_each_keep_their_own_gripper(learn, tmp_path):
    def both(states, _):
        return np.c_[steer(states, None), states[:, 0] > 0, -steer(states, None), states[:, 1] > 0]

    policy, result = learn(demos_of(tmp_path / "d.hdf5", both))
    assert "4 continuous × softmax over 2 discrete" in result.objective
    assert np.median(np.abs(answers(policy, PROBES) - both(PROBES, None)).max(axis=1)) < 0.1


def test_data_beyond_the_sample_is_learned_from_too(learn, tmp_path, monkeypatch):
    monkeypatch.setattr("imitate.learn.demonstrations.MOST_SAMPLED", 400)
    rare = np.full((30, 2), 1.5)
    episodes = [*np.random.default_rng(0).uniform(-1, 1, (30, 30, 2)), rare]
    demos = write_demos(tmp_path / "d.hdf5", [({"s": s}, steer(s, None)) for s in episodes])
    policy, _ = learn(demos, held_out=0)
    assert policy.act(rare[0]) == pytest.approx(steer(rare, None)[0], abs=0.1)


def test_one_step_is_enough_to_train_on(learn, tmp_path):
    demos = write_demos(tmp_path / "d.hdf5", [({"state": [[1.0, 2.0]]}, [[0.5, -0.5]])])
    policy, result = learn(demos, updates=5)
    assert policy.act([1.0, 2.0]).tolist() == [0.5, -0.5]
    assert result.held_out_loss is None


def test_a_demonstrator_who_pauses_does_not_teach_a_policy_to_stall(learn, tmp_path):
    random, episodes = np.random.default_rng(0), []
    for _ in range(40):
        speeds = np.full(60, 0.02)
        speeds[(pause := random.integers(5, 50)) : pause + 5] = 0
        places = random.uniform(-1, 0) + np.append(0, speeds.cumsum())[:, None]
        episodes.append(({"place": places[:-1]}, places[1:]))
    demos = write_demos(tmp_path / "d.hdf5", episodes)

    def steps_from_rest(**settings):
        policy, _ = learn(demos, chunk=1, width=32, head="laplace", **settings)
        places = np.linspace(-0.2, 0.6, 9)[:, None]
        return np.median(answers(policy, places) - places)

    assert steps_from_rest(augmentation=0) < 0.005
    assert steps_from_rest() > 0.015
