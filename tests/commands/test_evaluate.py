from dataclasses import replace

import gymnasium
import numpy as np
import pytest

import imitate
from tests.demos import demos_of, steer, write_demos


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reach")
    imitate.record("fetch-reach", folder / "demos", episodes=30)
    imitate.train(folder / "demos", out=folder / "good", updates=300)
    imitate.train(folder / "demos", out=folder / "untrained", updates=1)
    return folder


def outcome(performance):
    return replace(performance, seconds=0, p_value=None)


@pytest.mark.parametrize("sample", [False, True])
def test_the_result_does_not_depend_on_the_number_of_worlds(folder, sample):
    def run(**options):
        dense = "gym:FetchReachDense-v4"  # Its return shows a change in the last bit.
        found = imitate.evaluate(folder / "good", task=dense, episodes=7, sample=sample, **options)
        return outcome(found.results[0])

    assert run(worlds=1) == run(worlds=3) == run(worlds=128)
    assert run(seed=1).mean_return != run().mean_return


def test_policies_are_compared_on_the_same_starts(folder):
    names = [folder / "good", folder / "untrained", "expert", folder / "good"]
    result = imitate.evaluate(*names, episodes=20)
    good, untrained, expert, again = result.results
    assert result.task == "fetch-reach"
    assert outcome(good) == outcome(again)
    assert (result.success_rate, result.steps, expert.success_rate) == (1, 1000, 1)
    assert result.interval == pytest.approx((0.8389, 1), abs=1e-4)
    assert untrained.p_value < 0.001
    assert again.p_value == 1


def test_a_policy_can_demonstrate(folder, tmp_path):
    assert (
        imitate.record("fetch-reach", tmp_path / "d", by=folder / "good", episodes=3).successes == 3
    )


def test_a_policy_that_does_not_fit_names_the_difference_and_its_own_task(folder):
    with pytest.raises(
        imitate.InputError, match=r"shape \[25\], not \[10\].*Run it on fetch-reach"
    ):
        imitate.evaluate(folder / "good", task="fetch-push")


def test_a_policy_with_no_task_asks_for_one(tmp_path):
    imitate.train(demos_of(tmp_path / "d.hdf5", steer), out=tmp_path / "p", updates=1)
    with pytest.raises(imitate.InputError, match="names no task. Add --task"):
        imitate.evaluate(tmp_path / "p")


def test_cart_pole_is_balanced_from_a_file_that_gymnasium_recorded(tmp_path):
    env, episodes = gymnasium.make("CartPole-v1"), []
    for seed in range(10):
        state, states, actions = env.reset(seed=seed)[0], [], []
        for _ in range(200):
            states.append(state)
            actions.append(int(state @ [0.1, 0.5, 10, 2] > 0))
            state = env.step(actions[-1])[0]
        episodes.append(({"observation": np.array(states)}, np.array(actions)))
    demos = write_demos(tmp_path / "d.hdf5", episodes, env_name="CartPole-v1")
    assert imitate.train(demos, out=tmp_path / "p", updates=600).held_out_loss < 0.1
    result = imitate.evaluate(tmp_path / "p", episodes=5)
    assert (result.task, result.success_rate) == ("gym:CartPole-v1", None)
    assert result.mean_return > 450
    assert env.action_space.contains(imitate.load_policy(tmp_path / "p").act(state))


def test_the_video_shows_the_episodes(folder, tmp_path, opengl):
    import cv2

    imitate.evaluate(folder / "good", episodes=1, video=tmp_path / "v.webm")
    video = cv2.VideoCapture(str(tmp_path / "v.webm"))
    frames = [video.read()[1].astype(int) for _ in range(50)]
    assert np.abs(frames[-1] - frames[0]).max() > 100
    with pytest.raises(imitate.InputError, match="already exists"):
        imitate.evaluate(folder / "good", episodes=1, video=tmp_path / "v.webm")
