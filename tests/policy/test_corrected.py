"""The kind "corrected": its file, its actor and its ONNX model."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

import imitate
from imitate.core.actor import Decision
from imitate.core.spec import Feature
from imitate.policy import corrected_file
from imitate.policy.condition import CONDITION, with_condition, without_condition
from imitate.policy.corrected import CorrectedActor, Layer
from imitate.policy.correction import Correction
from imitate.policy.export import to_onnx
from imitate.policy.export_check import check
from imitate.policy.file import Origin, read_policy, write_policy
from imitate.policy.inputs import Input
from imitate.policy.stored import save
from tests.conftest import ROOT
from tests.policy.test_export import (
    ARM,
    CAMERAS,
    EVERYTHING,
    UNTURNED,
    VECTORS,
    assert_alike,
    build,
    episode,
    observed,
)

SAMPLE = ROOT / "datasets/samples/v2-corrected.safetensors"
CHOOSING = replace(ARM, action=Feature("discrete", (), "int64", (1,), (3,)))
NETWORKS = {
    "vectors": build,
    "cameras": lambda: build(replace(ARM, observations=VECTORS | CAMERAS), cameras=tuple(CAMERAS)),
    "choices": lambda: build(CHOOSING, classes=((1.0, 2.0, 3.0),), **UNTURNED),
}


def correction_for(network, seed=0):
    shape, spec = network.architecture, without_condition(network.spec)
    own = replace(shape, inputs=EVERYTHING.inputs, history=1, cameras=(), trunk="plain")
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(seed)
        correction = Correction(spec, own, shape.width if shape.cameras else 0)
        correction.exit.weight.normal_(0, 5 if correction.choices else 0.3)
        correction.gain.fill_(0.5)
        correction.scale.fill_(0.5)
        correction.low.fill_(1 if correction.choices else -9)
        correction.high.fill_(3 if correction.choices else 9)
    return correction


def write(folder, network, *layers):
    """The network's file, and that of it with these layers."""
    save(plain := folder / "plain.safetensors", network, Origin())
    stack = corrected_file.Stack(*read_policy(plain), layers)
    corrected_file.save(folder / "corrected.safetensors", stack, Origin())
    return plain, folder / "corrected.safetensors"


def acted(path, task=None):
    policy = imitate.load_policy(path)
    policy.reset(task=task)
    return np.array([policy.act(observation) for observation in episode(policy.spec)])


@pytest.mark.parametrize("kind", NETWORKS)
def test_one_world_many_worlds_and_onnx_agree(tmp_path, kind):
    network = NETWORKS[kind]()
    layers = [Layer(correction_for(network, seed)) for seed in range(2)]
    plain, path = write(tmp_path, network, *layers)
    assert not np.allclose(acted(path), acted(plain))

    actor, world = imitate.load_policy(path).actor(3), np.array([2])
    actor.reset(world, [0])
    steps = [{name: own[None] for name, own in step.items()} for step in episode(network.spec)]
    batched = [actor.decide(world, step).actions[0] for step in steps]
    np.testing.assert_allclose(batched, acted(path), atol=1e-4)

    imitate.export(path, tmp_path / "p.onnx")
    assert_alike(path, tmp_path / "p.onnx")


def test_export_check_notices_a_missing_correction():
    network = build()
    with pytest.raises(imitate.InputError, match="acts differently"):
        check(network, to_onnx(network), [Layer(correction_for(network))])


def test_actions_do_not_depend_on_the_number_of_worlds(tmp_path):
    policy = imitate.load_policy(write(tmp_path, (n := build()), Layer(correction_for(n)))[1])
    seen = observed(ARM, 150)

    def actions(rows):
        actor, worlds = policy.actor(len(rows)), np.arange(len(rows))
        actor.reset(worlds, worlds.tolist())
        return actor.decide(worlds, {name: own[rows] for name, own in seen.items()}).actions

    rows = np.array([3, 70, 149])
    np.testing.assert_array_equal(actions(np.arange(150))[rows], actions(rows))


def test_reads_only_the_policys_columns_and_refuses_nan_in_them(tmp_path):
    policy = imitate.load_policy(write(tmp_path, (n := build()), Layer(correction_for(n)))[1])
    twin, seen = copy.deepcopy(policy), episode(ARM)[0]
    unread = seen | {"points": seen["points"] * [[1], [np.nan]]}
    np.testing.assert_allclose(policy.act(seen), twin.act(unread), atol=1e-5)
    with pytest.raises(imitate.InputError, match="'points' holds NaN"):
        policy.act(seen | {"points": seen["points"] * np.nan})


def test_only_its_own_task_is_changed(tmp_path):
    inputs = (*EVERYTHING.inputs, Input(CONDITION, 0, 2))
    network = build(with_condition(ARM, ("push", "pull")), inputs=inputs)
    plain, path = write(tmp_path, network, Layer(correction_for(network), "pull"))
    np.testing.assert_array_equal(acted(path, "push"), acted(plain, "push"))
    assert not np.allclose(acted(path, "pull"), acted(plain, "pull"))
    assert imitate.export(path, tmp_path / "p.onnx").max_error < 1e-3


def test_a_controller_keeps_its_horizon_and_its_reasons_to_stop():
    class Controller:
        horizon = 700

        def decide(self, worlds, observations):
            return Decision(np.zeros((1, 8)), "policy", stop_reasons=["finished"])

    actor = CorrectedActor(Controller(), correction_for(build()))
    assert actor.decide(np.array([0]), observed(ARM, 1)).stop_reasons == ["finished"]
    assert (actor.horizon, hasattr(actor, "looks")) == (700, False)


@pytest.mark.parametrize(
    "damage",
    [
        lambda settings, tensors: tensors.pop("0.exit.bias"),
        lambda settings, tensors: tensors.pop("base.normaliser.mean"),
        lambda settings, tensors: settings["corrections"][0].update(task="push"),
        lambda settings, tensors: settings["base"].update(kind="corrected"),
        lambda settings, tensors: settings.update(corrections=settings["corrections"] * 5),
    ],
)
def test_damaged_file_is_refused(tmp_path, damage):
    header, tensors = read_policy(SAMPLE)
    damage(header.settings, tensors)
    write_policy(tmp_path / "p.safetensors", header, tensors)
    with pytest.raises(imitate.InputError, match=r"p\.safetensors"):
        imitate.load_policy(tmp_path / "p.safetensors")


def test_the_sample_acts_as_it_did_in_the_release_that_wrote_it():
    policy = imitate.load_policy(SAMPLE)
    actions = [policy.act(np.array([np.sin(2 * step), np.cos(3 * step)])) for step in range(4)]
    then = [
        [-0.986912, 0.209483, 0.075508],
        [-0.281854, -0.009522, 0.06234],
        [0.57073, 0.173636, 0.14177],
        [-0.692782, -1.512672, 0.94351],
    ]
    np.testing.assert_allclose(actions, then, atol=1e-5)
