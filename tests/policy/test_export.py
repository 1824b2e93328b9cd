"""Exported models, run by examples/onnx, against `policy.act` over whole episodes."""

import json
import runpy
import sys
from dataclasses import replace

import gymnasium
import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import imitate
import imitate.gym
from imitate.core.spec import Feature, Spec
from imitate.policy.architecture import Anchor, Architecture
from imitate.policy.encoder import ENCODERS
from imitate.policy.export import to_onnx
from imitate.policy.export_check import check
from imitate.policy.export_trials import draw_episodes
from imitate.policy.file import Header, Origin, write_policy
from imitate.policy.head import HEADS
from imitate.policy.inputs import Input
from imitate.policy.likelihood import LikelihoodHead
from imitate.policy.network import Network
from imitate.policy.stored import save
from tests.conftest import ROOT

SAMPLE = ROOT / "datasets/samples/v1.safetensors"
EXAMPLE = ROOT / "examples/onnx"
run_episode = runpy.run_path(EXAMPLE / "run_episode.py")["run_episode"]

VECTORS = {
    "arm/pose": Feature("vector", (8,), "float64"),
    "points": Feature("vector", (2, 2), "float32"),
    "cell": Feature("discrete", (), "int64", (2,), (6,)),
}
CAMERAS = {
    "front": Feature("image", (48, 64, 3), "uint8"),
    "depth": Feature("image", (24, 32), "float32"),
}
ARM = Spec(VECTORS, Feature("vector", (8,), "float32"), rate=20.0)
EVERYTHING = Architecture(
    inputs=(Input("arm/pose", 0, 8), Input("points", 0, 2), Input("cell", 0, 1)),
    differences=(),
    history=3,
    chunk=5,
    execute=3,
    width=16,
    depth=2,
    head="mixture",
    components=3,
    classes=((), (), (-1.0, 1.0), (), (), (), (), ()),
    trunk="residual",
    image_size=32,
    angles=(Input("arm/pose", 3, 4),),
    quaternions=(Input("arm/pose", 4, 8),),
    action_angles=(3,),
    action_quaternions=(4,),
    anchors=(Anchor(0, "arm/pose", 0), Anchor(3, "arm/pose", 3)),
    blend=2,
)
UNTURNED = {"action_angles": (), "action_quaternions": (), "anchors": ()}
CHOICES = {"classes": ((0.0, 1.0, 5.0),) * 8, **UNTURNED}


def observed(spec, steps, seed=0):
    random = np.random.default_rng(seed)

    def draw(feature):
        size = (steps, *feature.shape)
        if feature.kind == "vector":
            return random.normal(1, 2, size)
        return (
            random.integers(2, 7, size)
            if feature.kind == "discrete"
            else random.uniform(0, 255, size)
        )

    return {name: draw(f).astype(f.dtype) for name, f in spec.observations.items()}


def build(spec=ARM, **changes):
    """Random weights on fitted statistics: they leave no path through the network idle."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        network = Network(spec, replace(EVERYTHING, **changes)).eval()
        actions = 2 * torch.randn(200, spec.action.size)
    rows, seen = torch.arange(200), observed(spec, 200)
    flat = {name: torch.tensor(values).float().view(200, -1) for name, values in seen.items()}
    network.normaliser.fit(flat, (rows - 1).clamp(min=0))
    network.codec.fit(flat, actions, (rows + 1).clamp(max=199), actions)
    return network


def episode(spec, steps=14):
    seen = observed(spec, steps, seed=1)
    return [{name: values[step] for name, values in seen.items()} for step in range(steps)]


def played(model, observations):
    actions = []
    run_episode(model, iter(observations).__next__, actions.append, len(observations))
    return np.array(actions)


@pytest.fixture
def export(tmp_path):
    """Saves and exports a network, and returns the paths of the policy and the model."""

    def run(network):
        save(policy := tmp_path / "p.safetensors", network, Origin())
        imitate.export(policy, tmp_path / "p.onnx")
        return policy, tmp_path / "p.onnx"

    return run


def assert_alike(path, model):
    policy = imitate.load_policy(path)
    observations = episode(policy.spec)
    expected = np.array([policy.act(observation) for observation in observations])
    assert len(np.unique(expected, axis=0)) > 1
    np.testing.assert_allclose(played(model, observations), expected, atol=1e-4, strict=True)


@pytest.mark.parametrize("cameras", [{}, CAMERAS], ids=["state", "cameras"])
@pytest.mark.parametrize("head", HEADS.built_in)
def test_every_head_acts_as_the_policy_does(export, head, cameras):
    """From state the action has a class among its quantities, and with cameras it has none."""
    spec = replace(ARM, observations=VECTORS | cameras)
    choices = CHOICES if head == "softmax" else {"classes": ((),) * 8} if cameras else {}
    assert_alike(*export(build(spec, head=head, cameras=tuple(cameras), **choices)))


@pytest.mark.parametrize("head", HEADS.built_in)
def test_a_choice_comes_out_as_one_integer(export, head):
    spec = replace(ARM, action=Feature("discrete", (), "int64", (0,), (5,)))
    plain = {"history": 1, "trunk": "plain", "blend": 0, **UNTURNED}
    network = build(spec, head=head, classes=((0.0, 1.0, 2.0, 5.0),), **plain)
    network.entry.weight.data *= 30  # Or its biases could make the same choice everywhere.
    assert_alike(*export(network))


@pytest.mark.parametrize("encoder", ENCODERS.built_in)
def test_every_encoder_acts_from_a_camera_alone(export, encoder):
    spec = Spec(
        {"front": Feature("image", (28, 28, 3), "uint8")}, Feature("vector", (2, 1), "float64")
    )
    blind = {"inputs": (), "angles": (), "quaternions": (), "classes": ((), ()), **UNTURNED}
    short = {"history": 1, "chunk": 1, "execute": 1, "blend": 0}
    assert_alike(*export(build(spec, cameras=("front",), encoder=encoder, **blind, **short)))


def test_observations_may_have_the_names_of_the_models_own_values(export):
    names = ("memory", "action", "valid")
    spec = replace(ARM, observations=VECTORS | dict.fromkeys(names, VECTORS["points"]))
    inputs = EVERYTHING.inputs + tuple(Input(name, 0, 4) for name in names)
    assert_alike(*export(build(spec, inputs=inputs)))


@pytest.fixture(scope="module")
def model():
    return to_onnx(build(replace(ARM, observations=VECTORS | CAMERAS), cameras=tuple(CAMERAS)))


def test_the_model_describes_itself(model):
    onnx.checker.check_model(model, full_check=True)
    session = onnxruntime.InferenceSession(model)
    described = [(v.name, v.type, v.shape) for v in session.get_inputs() + session.get_outputs()]
    remembered = 1 + 5 * 8 + 2 * (8 + 4 + 1)
    assert described == [
        ("arm/pose", "tensor(double)", ["batch", 8]),
        ("points", "tensor(float)", ["batch", 2, 2]),
        ("cell", "tensor(int64)", ["batch"]),
        ("front", "tensor(uint8)", ["batch", 48, 64, 3]),
        ("depth", "tensor(float)", ["batch", 24, 32]),
        ("memory", "tensor(float)", ["batch", remembered]),
        ("action", "tensor(float)", ["batch", 8]),
        ("next_memory", "tensor(float)", ["batch", remembered]),
        ("valid", "tensor(bool)", ["batch"]),
    ]
    facts = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert facts.pop("spec")["observations"]["cell"]["high"] == [6]
    assert facts == {"format_version": 1, "rate": 20, "history": 3, "chunk": 5, "execute": 3}
    assert str(ROOT).encode() not in model


def test_a_faulty_sensor_gives_no_action_and_leaves_the_memory_alone(model):
    session = onnxruntime.InferenceSession(model)
    seen = observed(replace(ARM, observations=VECTORS | CAMERAS), 4)
    before = session.run(None, seen | {"memory": np.zeros((4, 67), np.float32)})[1]
    seen["arm/pose"][0, 1], seen["points"][1, 0, 0] = np.nan, np.inf
    seen["points"][2, 1, 1] = seen["depth"][3, 0, 0] = np.nan  # Neither matters.
    action, after, valid = session.run(None, seen | {"memory": before})
    assert valid.tolist() == [False, False, True, True]
    assert np.isnan(action[:2]).all()
    assert np.isfinite(action[2:]).all()
    assert (after == before).all(axis=1).tolist() == [True, True, False, False]
    with pytest.raises(ValueError, match="NaN"):
        played(model, [{name: values[0] for name, values in seen.items()}])


def test_the_released_sample_acts_the_same_without_torch_or_imitate(python, tmp_path):
    done = python("-m", "imitate", "export", SAMPLE, "reach.onnx")
    assert (done.returncode, done.stderr) == (0, "")
    assert "reach.onnx" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["reach.onnx"]

    env, policy = gymnasium.make("imitate/fetch-reach-v0"), imitate.load_policy(SAMPLE)
    seen, actions = [env.reset(seed=3)[0]], []
    for _ in range(50):
        actions.append(policy.act(seen[-1]))
        observation, *_, info = env.step(actions[-1])
        seen.append(observation)
    assert info["is_success"]
    np.savez(tmp_path / "seen", **{name: [step[name] for step in seen] for name in seen[0]})
    script = """if True:
        import sys
        sys.modules["torch"] = sys.modules["imitate"] = None
        import numpy
        from run_episode import run_episode

        seen, actions = numpy.load("seen.npz"), []
        observe = lambda: {name: seen[name][len(actions)] for name in seen}
        run_episode("reach.onnx", observe, actions.append, steps=50)
        numpy.save("actions", actions)
    """
    done = python("-c", script, PYTHONPATH=str(EXAMPLE))
    assert done.returncode == 0, done.stderr
    np.testing.assert_allclose(np.load(tmp_path / "actions.npy"), actions, atol=1e-5)


def test_trials_have_the_statistics_of_the_training_data():
    network = build(history=2, chunk=256, execute=200)
    network.normaliser.change_gain[:] = 10
    steps = draw_episodes(network, 200, np.random.default_rng(0))
    column = np.array([step["arm/pose"][:, 0] for step in steps])
    trained = observed(ARM, 200)["arm/pose"][:, 0]
    assert column.mean() == pytest.approx(trained.mean(), abs=0.3)
    assert column.std() == pytest.approx(trained.std(), rel=0.1)
    assert np.diff(column, axis=0).std() == pytest.approx(trained.std() / 10, rel=0.05)
    assert np.unique([step["cell"] for step in steps]).tolist() == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("fault", ["weight", "statistic", "join", "class"])
def test_a_slightly_wrong_model_is_refused(fault):
    network = build(head="gaussian")
    model = to_onnx(network)
    assert check(network, model).ties == 0
    spoilt = {
        "weight": network.entry.weight.data,
        "statistic": network.normaliser.change_gain,
        "join": network.fading,
        "class": network.codec.values,
    }
    spoilt[fault] *= 1.01
    with pytest.raises(imitate.InputError, match="acts differently"):
        check(network, model)


def test_a_tie_may_fall_either_way_but_a_preference_may_not():
    spec = replace(ARM, action=Feature("discrete", (), "int64", (0,), (2,)))
    single = {"chunk": 1, "execute": 1, "blend": 0, **UNTURNED}
    network = build(spec, head="softmax", classes=((0.0, 1.0, 2.0),), **single)
    weight, bias = network.head.output.weight.data, network.head.output.bias.data
    weight[-1], bias[-1] = weight[-2], bias[-2] + 1e-6
    model = to_onnx(network)

    bias[-1] = bias[-2] - 1e-6
    agreement = check(network, model)
    assert (agreement.max_error, agreement.ties > 0) == (0, True)
    bias[-1] = bias[-2] - 1e-2
    with pytest.raises(imitate.InputError, match="acts differently"):
        check(network, model)


@pytest.mark.parametrize(
    ("mode", "message"),
    [
        (lambda f, codes: codes * float(f[0, 0]), "acts differently"),
        (lambda f, codes: codes.reshape(len(f), 5, 8), "onnxruntime cannot run"),
        (lambda f, codes: codes * torch.special.i0(0 * f[:, :1, None]), "cannot write.*i0"),
    ],
)
def test_a_head_that_does_not_export_leaves_the_old_file(
    tmp_path, monkeypatch, capfd, mode, message
):
    sound = LikelihoodHead.mode
    monkeypatch.setattr(LikelihoodHead, "mode", lambda self, f: mode(f, sound(self, f)))
    save(tmp_path / "p", build(classes=((),) * 8), Origin())
    (tmp_path / "p.onnx").write_text("old")
    with pytest.raises(imitate.InputError, match=message):
        imitate.export(tmp_path / "p", tmp_path / "p.onnx", overwrite=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["p", "p.onnx"]
    assert (tmp_path / "p.onnx").read_text() == "old"
    assert capfd.readouterr() == ("", "")


def test_a_torch_that_has_dropped_the_exporter_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("3.0.0"))
    monkeypatch.delattr(torch.onnx, "register_custom_op_symbolic")
    with pytest.raises(imitate.InputError, match="untested with torch 3.0.0.*pip install 'torch<"):
        imitate.export(SAMPLE, tmp_path / "a.onnx")


def test_a_file_is_replaced_only_when_asked(tmp_path):
    (file := tmp_path / "a.onnx").write_text("old")
    with pytest.raises(imitate.InputError, match="--overwrite"):
        imitate.export(SAMPLE, file)
    with pytest.raises(imitate.InputError, match="does not end in .onnx"):
        imitate.export(SAMPLE, tmp_path / "a.safetensors", overwrite=True)
    assert file.read_text() == "old"
    assert imitate.export(SAMPLE, file, overwrite=True).bytes == file.stat().st_size


def test_other_kinds_of_policy_are_told_how_to_become_networks(tmp_path):
    write_policy(tmp_path / "p", Header("coarse-to-fine", ARM, {}, Origin()), {})
    with pytest.raises(imitate.InputError, match="coarse-to-fine.*imitate multiply.*imitate train"):
        imitate.export(tmp_path / "p", tmp_path / "p.onnx")


def test_without_the_extra_the_install_command_is_given(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "imitate.policy.export_check")
    with pytest.raises(imitate.InputError, match=r"onnxruntime.*pip install '\.\[onnx\]'"):
        imitate.export(SAMPLE, tmp_path / "a.onnx")
