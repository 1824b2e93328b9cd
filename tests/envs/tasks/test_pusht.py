import sys
from dataclasses import replace

import numpy as np
import pytest

import imitate
from imitate.core.actor import Reflex
from imitate.core.env import Start
from imitate.core.evaluation import tally
from imitate.core.rollout import rollout
from imitate.data.opening import open_dataset
from imitate.envs.cameras import with_cameras
from imitate.envs.catalogue import find_task

upstream = pytest.importorskip("gym_pusht.envs", reason="the pusht extra is not installed")

ONE = np.array([0])
GOAL = [256, 256, np.pi / 4]


def make(size=1):
    return find_task("pusht").make(size)


def at_the_block(observations):
    agent, block = observations["state"][:, :2], observations["state"][:, 2:4]
    return agent + 20 * (block - agent) / np.linalg.norm(block - agent)


@pytest.fixture(scope="module")
def zarr(public_file):
    return public_file("zarr/pusht.zarr")


@pytest.mark.parametrize("seed", [0, 1, 2**29 + 7])
def test_starts_motion_rewards_and_pixels_are_gym_pushts(seed):
    ours, theirs = make(), upstream.PushTEnv(obs_type="state")
    now, (expected, _) = ours.reset(ONE, [Start(seed)]), theirs.reset(seed=seed)
    random, first = np.random.default_rng(seed), expected
    for step in range(60):
        assert now.states["pose"][0, :4].tolist() == expected[:4].tolist()
        assert now.observations["state"][0].tolist() == np.float32(expected).tolist()
        if step % 6 == 0:
            assert np.array_equal(ours.pictures(ONE, ["img"], (96, 96))["img"][0], theirs._render())
        action = np.float32(np.clip(expected[2:4] + random.normal(0, 50, 2), 0, 512))
        outcome, (expected, reward, *_) = ours.step(ONE, action[None]), theirs.step(action)
        assert outcome.rewards[0] == pytest.approx(reward, abs=1e-9)
        now = outcome.after
    assert np.abs(expected - first)[2:4].max() > 20


def test_the_score_is_the_best_reward_and_success_ends_the_episode():
    # Along its stem by 3, a T leaves 120 × 3 of its 6,300 uncovered, and by 2, 120 × 2.
    near, solved = (np.add(GOAL, [-d * np.sqrt(0.5), d * np.sqrt(0.5), 0]) for d in (3, 2))
    poses = [[400, 100, *near], [400, 100, *solved], [450, 450, 100, 50, 0]]
    actor = Reflex("pusher", lambda seen: np.full((len(seen["state"]), 2), [230, 280]))
    counted = tally(rollout(make(2), actor, [Start(0, {"pose": np.array(p)}) for p in poses]), 3)
    assert counted.scores == pytest.approx([(1 - 360 / 6300) / 0.95, 1, 0])
    assert counted.steps.tolist() == [300, 1, 300]
    assert counted.successes.tolist() == [False, True, False]
    assert counted.returns[0] < 0.9 * 300  # It was pushed away again.


def test_a_state_saved_while_the_agent_pushes_at_one_point_continues():
    actor = Reflex("pusher", at_the_block)
    steps = [step for _, step in zip(range(60), rollout(make(), actor, [Start(3)]), strict=False)]
    touch = next(n for n, step in enumerate(steps) if step.before.observations["n_contacts"].any())
    saved = {name: rows[0] for name, rows in steps[touch].before.states.items()}
    again = rollout(make(), actor, [Start(99, saved)])
    for step, repeated in zip(steps[touch : touch + 5], again, strict=False):
        for name, rows in step.outcome.after.states.items():
            np.testing.assert_allclose(repeated.outcome.after.states[name], rows, atol=1e-6)


def test_a_bad_state_is_refused():
    with pytest.raises(imitate.InputError, match="'pose' holds NaN"):
        make().reset(ONE, [Start(0, {"pose": np.full(5, np.nan)})])


def test_a_recorded_state_is_observed_as_it_was_recorded(zarr):
    dataset = open_dataset(zarr)
    recorded = {n: rows[:][::5] for n, rows in dataset.read(dataset.ids()[1]).observations.items()}
    starts = [Start(0, {"pose": pose}) for pose in recorded["state"]]
    env = with_cameras(make(len(starts)), ["img"])
    seen = env.reset(np.arange(env.size), starts).observations
    assert {n: (v.shape, v.dtype) for n, v in seen.items()} == {
        n: (v.shape, v.dtype) for n, v in recorded.items()
    }
    np.testing.assert_allclose(seen["state"], recorded["state"], atol=1e-4)
    assert np.median(np.abs(seen["keypoint"] - recorded["keypoint"]).max(axis=(1, 2))) < 0.002
    assert (seen["img"] != recorded["img"]).any(axis=3).sum(axis=(1, 2)).max() < 80


def test_recorded_actions_repeat_the_recorded_states(zarr):
    dataset, env = open_dataset(zarr), make()
    for episode in map(dataset.read, dataset.ids()[:3]):
        recorded = {name: episode.observations[name][:] for name in ("state", "n_contacts")}
        env.reset(ONE, [Start(0, env.rebuild({}, {"state": recorded["state"][0]}))])
        seen = [env.step(ONE, action).after.observations for action in episode.actions[:-1]]
        states, contacts = (np.vstack([own[name] for own in seen]) for name in recorded)
        np.testing.assert_allclose(states, recorded["state"][1:], atol=1e-3)
        assert (contacts == recorded["n_contacts"][1:]).mean() > 0.95


def test_the_dataset_is_told_which_task_fits(zarr):
    with pytest.raises(imitate.InputError, match="names no task.*fit --task pusht"):
        imitate.data_replay(zarr)


def test_a_policy_is_told_which_task_fits_and_is_scored_there(tmp_path):
    from imitate.cli.reports import report
    from tests.demos import write_demos

    states = np.random.default_rng(0).uniform(0, 512, (4, 20, 5)).astype(np.float32)
    demos = write_demos(tmp_path / "d.hdf5", [({"state": s}, s[:, 2:4]) for s in states])
    imitate.train(demos, out=tmp_path / "p", updates=1)
    with pytest.raises(imitate.InputError, match="names no task.*fit --task pusht"):
        imitate.evaluate(tmp_path / "p")
    (tmp_path / "short.toml").write_text('extends = "pusht"\nhorizon = 1')
    result = imitate.evaluate(tmp_path / "p", task=str(tmp_path / "short.toml"), episodes=20)
    assert 0 < result.score_error < result.score == pytest.approx(result.mean_return)
    assert f"{result.score:.3f} ± {result.score_error:.3f}" in report(result)
    assert "score" not in report(replace(result, score=None))


def test_without_the_extra_the_error_gives_the_install_command(monkeypatch):
    make()
    monkeypatch.delitem(sys.modules, "imitate.envs.tasks.pusht_table")
    monkeypatch.delattr("imitate.envs.tasks.pusht_table")
    monkeypatch.setitem(sys.modules, "gym_pusht.envs", None)
    with pytest.raises(imitate.InputError, match=r"pip install '.\[pusht\]'"):
        make()
