import json

import numpy as np
import pytest
import safetensors.numpy
import torch

import imitate
from tests.demos import demos_of, steer


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("policy")
    demos = demos_of(folder / "demos.hdf5", steer)
    imitate.train(demos, out=folder / "p.safetensors", updates=40, history=2, chunk=4, execute=3)
    return folder / "p.safetensors"


def play(policy, states, seed=None):
    policy.reset(seed)
    return np.array([policy.act(state) for state in states])


STATES = np.random.default_rng(1).uniform(-1, 1, (8, 2))


def test_reset_forgets_history_and_the_rest_of_the_chunk(path):
    policy = imitate.load_policy(path)
    np.testing.assert_array_equal(play(policy, STATES), play(policy, STATES))


def test_a_lone_observation_may_come_bare_or_named(path):
    policy = imitate.load_policy(path)
    named = [{"state": state.tolist(), "unused": 1} for state in STATES]
    np.testing.assert_array_equal(play(policy, STATES), play(policy, named))


def test_a_chunk_is_played_out_before_looking_again(path):
    policy, changed = imitate.load_policy(path), STATES.copy()
    changed[1:4] += 0.5
    differs = (play(policy, STATES) != play(policy, changed)).any(axis=1)
    assert differs[:4].tolist() == [False, False, False, True]


def test_sampling_depends_on_the_seed_alone(path):
    policy = imitate.load_policy(path)
    np.testing.assert_array_equal(play(policy, STATES, 3), play(policy, STATES, 3))
    assert (play(policy, STATES, 3) != play(policy, STATES, 4)).any()


def test_wild_observations_give_only_actions_in_the_demonstrated_range(path):
    actions = play(imitate.load_policy(path), STATES * 1e12)
    assert (np.abs(actions) <= [3, 2]).all()


@pytest.mark.parametrize(
    ("observation", "message"),
    [
        (np.zeros((1, 2)), "no batch axis"),
        ({"position": np.zeros(2)}, "needs the observation 'state'"),
        (np.array([0, np.nan]), "NaN"),
    ],
)
def test_bad_observations_are_refused(path, observation, message):
    with pytest.raises(imitate.InputError, match=message):
        imitate.load_policy(path).act(observation)


def test_loading_leaves_the_callers_random_numbers_alone(path):
    before = torch.get_rng_state()
    imitate.load_policy(path)
    assert torch.equal(before, torch.get_rng_state())


def test_the_file_names_its_data_but_not_where_it_lay(path):
    (source,) = imitate.load_policy(path).origin.datasets
    assert (source.name, source.episodes, len(source.sha256)) == ("demos.hdf5", 20, 64)
    assert path.parent.name.encode() not in path.read_bytes()


def rewritten(path, target, change):
    with safetensors.safe_open(path, "numpy") as file:
        header, tensors = json.loads(file.metadata()["imitate"]), file.get_tensors()
    change(header, tensors)
    safetensors.numpy.save_file(tensors, target, {"imitate": json.dumps(header)})
    return target


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(format_version=99), "version 99.*Upgrade"),
        (lambda header, _: header.update(kind="os:system"), "unknown policy_kind"),
        (lambda header, _: header["settings"].update(head="os:system"), "unknown head"),
        (lambda header, _: header["settings"].update(width=7), "disagree"),
        (lambda header, _: header["settings"].update(width=10**9), "between"),
        (lambda header, _: header["settings"]["inputs"][0].update(name="other"), "disagree"),
        (lambda header, _: header.pop("spec"), "spec"),
        (lambda _, tensors: tensors.pop("normaliser.mean"), "disagree"),
        (lambda _, tensors: tensors.update({"codec.low": np.full(2, np.nan)}), "not finite"),
    ],
)
def test_a_wrong_header_or_tensor_is_refused(path, tmp_path, change, message):
    with pytest.raises(imitate.InputError, match=message):
        imitate.load_policy(rewritten(path, tmp_path / "bad.safetensors", change))


@pytest.mark.parametrize("kept", [0, 5, 300, -1])
def test_a_truncated_file_is_refused(path, tmp_path, kept):
    (tmp_path / "cut").write_bytes(path.read_bytes()[:kept])
    with pytest.raises(imitate.InputError, match="empty or truncated"):
        imitate.load_policy(tmp_path / "cut")
