"""Rotations and targets, found in files that say nothing of them."""

import copy

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import imitate
from imitate.data.opening import open_dataset
from imitate.learn.defaults import resolve
from imitate.learn.gathering import gather, select
from imitate.learn.settings import TrainSettings
from tests.demos import answers, demos_of, steer, write_demos

STEPS = 40


def wrapped(angles):
    return np.angle(np.exp(1j * angles))


def turning(random):
    """An angle that drifts, and so now and then passes from π to −π."""
    return wrapped(random.uniform(-np.pi, np.pi) + random.choice([-0.1, 0.1]) * np.arange(STEPS))


def episodes_of(path, episode, count=30):
    random = np.random.default_rng(0)
    return write_demos(path, [episode(random) for _ in range(count)])


def test_an_observed_angle_means_the_same_after_any_number_of_turns(learn, tmp_path):
    def episode(random):
        angle = turning(random)[:, None]
        return {"angle": angle}, np.c_[np.sin(angle), np.cos(angle)]

    policy, _ = learn(episodes_of(tmp_path / "d.hdf5", episode), chunk=1)
    angles = np.linspace(-np.pi, np.pi, 21)[:, None]
    expected = np.c_[np.sin(angles), np.cos(angles)]
    for turns in (0, 1, -3):
        np.testing.assert_allclose(answers(policy, angles + 2 * np.pi * turns), expected, atol=0.05)


def test_a_commanded_angle_near_pi_is_never_averaged_to_zero(learn, tmp_path):
    def episode(random):
        lean = np.sin(random.uniform(0, 6) + 0.2 * np.arange(STEPS))[:, None]
        return {"lean": lean}, wrapped(np.pi + 0.3 * lean + random.normal(0, 0.02, lean.shape))

    policy, _ = learn(episodes_of(tmp_path / "d.hdf5", episode), chunk=1, head="gaussian")
    leans = np.linspace(-0.9, 0.9, 37)[:, None]
    actions = answers(policy, leans)
    assert np.abs(wrapped(actions - np.pi - 0.3 * leans)).max() < 0.05
    assert np.abs(actions).max() <= np.pi


def test_the_sign_of_a_quaternion_never_matters_and_a_commanded_one_is_unit(learn, tmp_path):
    def target(vectors):
        return Rotation.from_rotvec(-vectors)

    def episode(random):
        vectors = random.uniform(-0.7, 0.7, 3) + 0.005 * np.arange(STEPS)[:, None]
        seen, wanted = (r.as_quat() for r in (Rotation.from_rotvec(vectors), target(vectors)))
        signs = random.choice([-1, 1], (2, STEPS, 1))
        return {"pose": seen * signs[0]}, wanted * signs[1]

    demos = episodes_of(tmp_path / "d.hdf5", episode, count=100)
    policy, _ = learn(demos, chunk=1, head="gaussian")
    vectors = np.random.default_rng(1).uniform(-0.4, 0.4, (20, 3))
    seen = Rotation.from_rotvec(vectors).as_quat()
    actions = answers(policy, seen)
    np.testing.assert_array_equal(actions, answers(policy, -seen))
    np.testing.assert_allclose(np.linalg.norm(actions, axis=1), 1, atol=1e-6)
    assert (Rotation.from_quat(actions) * target(vectors).inv()).magnitude().max() < 0.1


def test_a_unit_vector_is_not_taken_for_a_quaternion(learn, tmp_path):
    def episode(random):
        angle = turning(random)
        heading = np.c_[np.sin(angle), np.cos(angle), np.zeros((STEPS, 2))]
        return {"heading": heading}, 3 * np.sin(angle)

    policy, _ = learn(episodes_of(tmp_path / "d.hdf5", episode), chunk=1)
    assert policy.act(np.array([-0.8, 0.6, 0, 0])) == pytest.approx(-2.4, abs=0.2)


def chasing(random):
    """A robot far from the origin, whose target leads it by a millimetre in the way it is told."""
    way = np.full((STEPS, 1), random.uniform(-1, 1))
    position = random.uniform(-5, 5) + 0.001 * way * np.arange(STEPS)[:, None]
    return {"way": way, "position": position}, position + 0.001 * way


def test_targets_are_learned_as_offsets_far_finer_than_their_range(learn, tmp_path):
    demos = episodes_of(tmp_path / "d.hdf5", chasing, count=60)
    probes = [{"way": [w], "position": [p]} for w in (-0.6, 0.6) for p in (-3.0, 0.5, 3.0)]
    expected = [[probe["position"][0] + 0.001 * probe["way"][0]] for probe in probes]

    def error(**settings):
        policy, result = learn(demos, history=1, batch_size=128, **settings)
        return np.abs(answers(policy, probes) - expected).max(), result.settings["relative"]

    (found, is_relative), (plain, _) = error(), error(relative=False)
    assert is_relative
    assert found < 2e-4 < plain


def test_relative_actions_need_something_to_be_relative_to(learn, tmp_path):
    with pytest.raises(imitate.InputError, match="no observation follows the action"):
        learn(demos_of(tmp_path / "d.hdf5", steer), relative=True)


def test_a_new_chunk_takes_over_gradually_but_a_class_at_once(learn, tmp_path):
    def episode(random):
        goal = np.full((STEPS, 1), random.uniform(-1, 1))
        return {"goal": goal}, np.c_[goal, np.sign(goal)]

    demos = episodes_of(tmp_path / "d.hdf5", episode, count=60)
    policy, _ = learn(demos, chunk=8, execute=4, blend=3, batch_size=128)
    actions = np.array([policy.act(np.array([goal])) for goal in [-0.8] * 4 + [0.8] * 4])
    np.testing.assert_allclose(actions[:, 0], [-0.8] * 4 + [-0.4, 0, 0.4, 0.8], atol=0.05)
    assert actions[:, 1].tolist() == [-1] * 4 + [1] * 4


def swaying(random, size):
    """Smooth, and with no two columns alike."""
    times = np.arange(STEPS)[:, None]
    return np.sin(random.uniform(0, 6, size) + random.uniform(0.04, 0.12, size) * times)


def chosen_for(demos):
    data = gather(select([open_dataset(demos)], None), TrainSettings())
    return resolve(TrainSettings(), data)[1]


@pytest.mark.parametrize("turn", [0, 0.02])
def test_a_gripper_beside_three_small_turns_still_opens_and_closes(learn, tmp_path, turn):
    def episode(random):
        wish = swaying(random, 1)
        return {"wish": wish}, np.c_[turn * swaying(random, 3), np.sign(wish)]

    policy, _ = learn(episodes_of(tmp_path / "d.hdf5", episode), chunk=1, updates=100)
    assert answers(policy, np.array([[-0.8], [0.8]]))[:, 3].tolist() == [-1, 1]


def test_a_small_height_is_not_taken_into_the_quaternion_after_it(tmp_path):
    def episode(random):
        yaw, height = swaying(random, 2).T
        down = np.c_[np.cos(yaw), np.sin(yaw), 0.02 * swaying(random, 2)]
        down *= random.choice([-1, 1], (STEPS, 1)) / np.linalg.norm(down, axis=1, keepdims=True)
        return {"state": swaying(random, 1)}, np.c_[0.05 + 0.03 * height, down]

    assert chosen_for(episodes_of(tmp_path / "d.hdf5", episode)).action_quaternions == (1,)


def test_an_angle_that_is_only_ever_pi_of_either_sign_is_given_back(learn, tmp_path):
    def episode(random):
        state = swaying(random, 1)
        return {"state": state}, np.c_[state, random.choice([-np.pi, np.pi], STEPS)]

    policy, _ = learn(episodes_of(tmp_path / "d.hdf5", episode), updates=2)
    assert abs(policy.act(np.zeros(1))[1]) == pytest.approx(np.pi)


@pytest.mark.parametrize(("place", "held"), [(2, 0), (0, 0.15)], ids=["last", "stalling"])
def test_a_gripper_in_a_file_with_no_spec_is_not_relative(tmp_path, place, held):
    def episode(random):
        targets = swaying(random, 3)
        targets[:, place] = (0.5 + 2 * targets[:, place]).clip(0, 1)
        joints = np.r_[targets[:1], targets[:-1]]
        joints[:, place] = joints[:, place].clip(min=held)
        return {"joints": joints}, targets

    anchors = chosen_for(episodes_of(tmp_path / "d.hdf5", episode)).anchors
    assert {anchor.component for anchor in anchors} == {0, 1} - {place}


@pytest.mark.parametrize("name", ["velocity", "last_action"])
def test_a_speed_is_not_an_offset_from_the_speed_before(tmp_path, name):
    def episode(random):
        speeds = swaying(random, 2)
        before = np.r_[speeds[:1], speeds[:-1]]
        place = 0.01 * before.cumsum(axis=0) if name == "velocity" else swaying(random, 2)
        return {"place": place, name: before}, speeds

    assert not chosen_for(episodes_of(tmp_path / "d.hdf5", episode)).anchors


def test_settings_saved_by_version_1_keep_a_plain_trunk_and_absolute_actions(learn, tmp_path):
    demos, config = episodes_of(tmp_path / "d.hdf5", chasing), tmp_path / "old.train.toml"
    config.write_text(
        'obs = "way,position"\nhead = "mixture"\ncomponents = 4\nhistory = 1\nchunk = 16\n'
        "execute = 8\nwidth = 128\ndepth = 3\nupdates = 3600\nbatch_size = 128\n"
        "learning_rate = 0.006\nweight_decay = 0.1\nsparsity = 0.3\nheld_out = 0.05\nseed = 0\n"
    )
    settings = learn(demos, config=config, updates=1)[1].settings
    assert (settings["trunk"], settings["relative"], settings["blend"]) == ("plain", False, 0)


@pytest.mark.parametrize("tasks", [("Left",), ("Left", "Right")])
def test_a_copy_of_a_policy_acts_as_the_policy_does(tmp_path, tasks):
    demos = [demos_of(tmp_path / f"{task}.hdf5", steer, env_name=task) for task in tasks]
    policy = imitate.load_policy(imitate.train(*demos, out=tmp_path / "p", updates=20).policy)
    policy.reset(task=next(iter(policy.tasks), None))
    twin, state = copy.deepcopy(policy), np.array([0.7, -0.4])
    np.testing.assert_allclose(twin.act(state), policy.act(state), atol=1e-5)


def test_the_robots_place_in_an_objects_frame_carries_over_to_poses_never_shown(learn, tmp_path):
    def side(state):
        offset, angle = state[..., :2] - state[..., 2:4], state[..., 4]
        return offset[..., 0] * np.cos(angle) + offset[..., 1] * np.sin(angle)

    def episode(random):
        block = random.uniform(-5, 5, 2)
        robot = block + random.uniform(-1, 1, 2) + np.cumsum(random.normal(0, 0.05, (STEPS, 2)), 0)
        state = np.c_[robot, np.tile(block, (STEPS, 1)), turning(random)]
        return {"state": state}, robot + 0.01 + 0.1 * side(state)[:, None]

    demos = episodes_of(tmp_path / "d.hdf5", episode)
    policy, _ = learn(demos, history=1, chunk=1, head="gaussian", batch_size=128, width=64)
    random = np.random.default_rng(1)
    states = np.array([episode(random)[0]["state"][0] for _ in range(30)])
    learned = (answers(policy, states)[:, 0] - states[:, 0] - 0.01) / 0.1
    assert np.median(np.abs(learned - side(states))) < 0.06
