import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

import imitate
from imitate.coarse_to_fine.acting import Routine
from imitate.coarse_to_fine.arm import Arm, Path
from imitate.coarse_to_fine.camera import Camera
from imitate.coarse_to_fine.networks import Eyes
from imitate.coarse_to_fine.sight import Sight
from imitate.coarse_to_fine.skill import Skill
from imitate.coarse_to_fine.stored import save
from imitate.core import schema
from imitate.core.spec import Feature
from imitate.envs.catalogue import find_task
from imitate.policy.file import HEADER_KEY, Origin, read_policy

SEEN = {
    "wrist": np.full((32, 32, 3), 128, np.uint8),
    "ee_pose": np.array([0.5, 0, 0.3, 0, 1, 0, 0]),
    "gripper": np.array([0.5]),
    "force": np.zeros(3),
}


@pytest.fixture
def blind(tmp_path):
    """The file of a policy that holds something, and never finds its object."""
    spec = find_task("arm-lift").make(1).spec
    camera = {"wrist": Feature("image", (32, 32, 3), "uint8")}
    arm = Arm(replace(spec, observations=spec.observations | camera))
    path = Path(np.array([np.eye(4)] * 2), -np.ones((2, 1)), np.zeros(2), np.zeros(2))
    eyes = Eyes()
    eyes.finder.layers[-1].bias.data[0] = -100
    sight = Sight(Camera(20, (15.5, 15.5), (0, 0, 0), (0, 0, 0), 0), 0, 0.05, 1)
    routine = Routine(arm, [Skill(sight, np.ones((32, 32), bool), eyes, path)], 0.3)
    save(file := tmp_path / "blind.safetensors", routine, Origin())
    return file


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("force", [0, 0, np.nan], "'force' is not finite"),
        ("ee_pose", [np.nan, 0, 0.3, 0, 1, 0, 0], "'ee_pose' is not finite"),
        ("ee_pose", [0] * 7, "zero quaternion"),
    ],
)
def test_a_failed_sensor_gives_no_action_and_spoils_no_later_one(blind, name, value, message):
    policy, undisturbed = imitate.load_policy(blind), imitate.load_policy(blind)
    assert np.array_equal(policy.act(SEEN), undisturbed.act(SEEN))
    with pytest.raises(imitate.InputError, match=message):
        policy.act(SEEN | {name: value})
    assert np.array_equal(policy.act(SEEN), undisturbed.act(SEEN))


def damage(file, change):
    header, tensors = read_policy(file)
    fields = schema.plain(header)
    change(fields["settings"], tensors)
    safetensors.numpy.save_file(tensors, file, {HEADER_KEY: json.dumps(fields)})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda settings, _: settings.update(lag=[np.nan, 0]), "lag is nan"),
        (lambda settings, _: settings.update(lag=[0, 50]), "lag is 50"),
        (lambda settings, _: settings.update(lookout=1e9), "lookout is"),
        (lambda settings, _: settings["sights"][0].update(height=np.nan), "disagree"),
        (lambda settings, _: settings["sights"][0]["camera"].update(lead=np.inf), "disagree"),
        (lambda _, tensors: tensors["0.visible"].fill(0), "disagree"),
        (lambda _, tensors: tensors["0.poses"].fill(0), "disagree"),
    ],
)
def test_a_damaged_file_is_refused_before_it_can_move_an_arm(blind, change, message):
    damage(blind, change)
    with pytest.raises(imitate.InputError, match=message):
        imitate.load_policy(blind)


def test_the_gripper_is_asked_for_nothing_beyond_its_bounds(blind):
    damage(blind, lambda _, tensors: tensors["0.grips"].fill(99))
    assert imitate.load_policy(blind).act(SEEN)[6] == 1


def test_a_refusal_through_act_is_logged_once_and_neither_moves_nor_lets_go(blind, caplog):
    policy = imitate.load_policy(blind)
    actions = [policy.act(SEEN) for _ in range(160)]
    assert caplog.messages == ["the policy holds still: stage 1: the object is not seen"]
    assert actions[1][:6].any()
    assert actions[-1].tolist() == [0, 0, 0, 0, 0, 0, -1]


def test_a_hand_that_runs_into_something_on_its_way_stops(blind, caplog):
    policy = imitate.load_policy(blind)
    assert [policy.act(SEEN) for _ in range(2)][-1][:6].any()
    assert not policy.act(SEEN | {"force": np.array([20.0, 0, 0])})[:6].any()
    assert "touched something, with 20 N" in caplog.text
