import numpy as np
import pytest
from numpy.testing import assert_allclose

from imitate.core.episode import Episode
from imitate.core.spec import Feature, Quaternion
from imitate.envs.replay import errors, replay


@pytest.mark.parametrize("name", ["Door", "Hammer", "Pen", "Relocate"])
def test_adroit_repeats_an_upstream_episode_from_upstreams_state(name, make, upstream):
    theirs = upstream(f"AdroitHand{name}-v1")
    seen = [theirs.reset(seed=11)[0]]
    state = {key: value[None] for key, value in theirs.unwrapped.get_env_state().items()}
    actions = np.random.default_rng(0).uniform(-1, 1, (5, *theirs.action_space.shape))
    seen += [theirs.step(action)[0] for action in actions.astype(np.float32)]
    recorded = Episode({"observation": np.array(seen)}, actions, states=state)
    (rerun,) = replay(make(f"adroit-{name.lower()}"), [("only", recorded)])
    assert rerun.origin == "rebuilt state"
    assert_allclose(rerun.replayed.observations["observation"], seen, atol=1e-4)


def test_episodes_of_any_length_keep_their_own_actions_and_are_read_as_needed(make):
    lengths, read = [70, 3, 1, 9, 2], []

    def episodes():
        for number, steps in enumerate(lengths):
            read.append(number)
            yield str(number), Episode({}, np.full((steps, 4), number / 8), seed=0)

    reruns = replay(make("fetch-reach", 2), episodes())
    first = next(reruns)
    assert read == [0, 1]
    ran = {int(rerun.id): rerun.replayed.actions.tolist() for rerun in [first, *reruns]}
    assert ran == {number: [[number / 8] * 4] * steps for number, steps in enumerate(lengths)}


def test_one_rotation_written_two_ways_is_no_error():
    feature = Feature("vector", (6,), "float64", angles=(0,), quaternions=(Quaternion(2, "wxyz"),))
    recorded = np.array([[np.pi - 0.01, 3.0, 0.6, 0, 0.8, 0]])
    replayed = np.array([[0.01 - np.pi, -3.0, -0.6, 0, -0.8, 0]])
    assert_allclose(errors(feature, recorded, replayed), [[0.02, 6, 0, 0, 0, 0]])
