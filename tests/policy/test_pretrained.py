"""The encoders that start from published weights, on the real weights."""

import functools
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import imitate
from imitate.core.errors import InputError, UnavailableError
from imitate.policy import dinov2, resnet
from imitate.policy.backbone import Grid
from imitate.policy.encoder import ENCODERS, Pretrained
from imitate.policy.published_weights import FILE, PublishedWeights
from tests.demos import write_demos
from tools.benchmarks.harness import PEER_PYTHON, run_peer

USUAL = {"resnet18": resnet.USUAL, "dinov2": dinov2.USUAL}
each_encoder = pytest.mark.parametrize("name", USUAL)


@functools.cache
def downloaded(name):
    """The published file, or the test is skipped."""
    try:
        PublishedWeights(None, USUAL[name])
    except UnavailableError as error:
        pytest.skip(str(error))
    from huggingface_hub import try_to_load_from_cache

    return try_to_load_from_cache(USUAL[name], FILE)


def pretrained(name, shape):
    encoder = ENCODERS.load(name)(shape)
    encoder.load_pretrained(downloaded(name))
    return encoder


def pictures(height, width, channels, count=2):
    return torch.rand(count, channels, height, width, generator=torch.Generator().manual_seed(0))


@torch.no_grad()
def test_resnet_gives_the_features_that_timm_does(tmp_path):
    has_timm = [PEER_PYTHON, "-c", "import importlib.metadata as m; m.version('timm')"]
    if not PEER_PYTHON.exists() or subprocess.run(has_timm, check=False).returncode:
        pytest.skip("there is no timm in .venv-peers, which `make benchmark` installs")
    seen = pictures(75, 96, 3)
    third, last = pretrained("resnet18", (75, 96, 3)).feature_maps(seen)
    save_file({"pictures": seen}, tmp_path / "pictures")
    run_peer("timm_features.py", resnet.USUAL, tmp_path / "pictures", tmp_path / "features")
    theirs = load_file(tmp_path / "features")
    torch.testing.assert_close({"third": third, "last": last}, theirs, atol=1e-4, rtol=1e-4)


@torch.no_grad()
def test_dinov2_gives_the_features_that_transformers_does():
    transformers = pytest.importorskip("transformers")
    from huggingface_hub import hf_hub_download

    seen = pictures(70, 98, 3)
    ours = pretrained("dinov2", (70, 98, 3)).feature_map(seen)
    colours = json.loads(
        Path(hf_hub_download(dinov2.USUAL, "preprocessor_config.json")).read_text()
    )
    mean, std = (torch.tensor(colours[key]).view(3, 1, 1) for key in ("image_mean", "image_std"))
    model = transformers.Dinov2Model.from_pretrained(dinov2.USUAL)
    theirs = model((seen - mean) / std).last_hidden_state[:, 1:].reshape(2, 5, 7, 384)
    torch.testing.assert_close(ours.permute(0, 2, 3, 1), theirs, atol=1e-3, rtol=1e-4)


@each_encoder
@pytest.mark.parametrize("shape", [(16, 16, 1), (17, 83, 4), (128, 97, 3)])
def test_any_picture_gives_a_few_thousand_features_without_reading_a_value(name, shape):
    # Meta tensors have no values, so whatever a CUDA graph could not replay fails on them.
    with torch.device("meta"):
        encoder = ENCODERS.load(name)(shape)
    features = encoder(pictures(*shape).to("meta"))
    assert isinstance(encoder, Pretrained)
    assert features.shape == (2, encoder.size)
    assert encoder.size < 4000


@each_encoder
def test_two_channels_are_refused(name):
    with pytest.raises(InputError, match="1, 3 or 4 channels, not 2.*--encoder small"):
        ENCODERS.load(name)((32, 32, 2))


@each_encoder
def test_grey_is_seen_as_three_colours_and_a_fourth_channel_starts_unseen(name):
    grey, depth = pictures(32, 40, 2).split(1, dim=1)
    colour = grey.expand(-1, 3, -1, -1)
    expected = pretrained(name, (32, 40, 3))(colour)
    torch.testing.assert_close(pretrained(name, (32, 40, 1))(grey), expected, atol=1e-3, rtol=0)
    encoder = pretrained(name, (32, 40, 4))
    features = encoder(torch.cat([colour, depth], dim=1))
    torch.testing.assert_close(features, expected, atol=1e-3, rtol=0)
    first_kernels = next(p for p in encoder.parameters() if p.ndim == 4)
    (gradient,) = torch.autograd.grad(features[:, 0].sum(), first_kernels)
    assert gradient[:, 3].any()


@each_encoder
@torch.no_grad()
def test_features_are_of_unit_size_whatever_the_batch_mode_or_memory_layout(name):
    encoder, seen = pretrained(name, (40, 48, 3)), pictures(40, 48, 3)
    alone = encoder.eval()(seen[:1])
    encoder.train().to(memory_format=torch.channels_last)
    together = encoder(seen.contiguous(memory_format=torch.channels_last))
    torch.testing.assert_close(together[:1], alone, atol=1e-3, rtol=0)
    assert alone.square().mean() == pytest.approx(1, abs=0.01)


@each_encoder
@torch.no_grad()
def test_features_change_most_in_the_corner_where_something_appears(name):
    seen = torch.full((3, 3, 96, 96), 0.5)
    seen[1, 0, 4:24, 72:92] = seen[2, 0, 72:92, 4:24] = 1
    empty, *changed = pretrained(name, (96, 96, 3))(seen)
    channels = {"resnet18": 256, "dinov2": 384}[name]
    changes = (torch.stack(changed) - empty)[:, : channels * 9].view(2, channels, 9)
    assert changes.norm(dim=1).argmax(dim=1).tolist() == [2, 6]


@pytest.mark.parametrize("side", range(1, 12))
def test_grid_leaves_no_cell_out_and_favours_no_side(side):
    cells = torch.eye(side).view(side, 1, 1, side)
    shares = Grid(1, (1, side), most=3).pool(cells).flatten(1)
    assert shares.sum(dim=1).all()
    assert torch.equal(shares, shares.flip(0, 1))


@pytest.mark.parametrize(("name", "other"), [("resnet18", "dinov2"), ("dinov2", "resnet18")])
def test_the_other_encoders_weights_are_refused(name, other):
    with pytest.raises(InputError, match=f"not the architecture.*{USUAL[name]}"):
        ENCODERS.load(name)((32, 32, 3)).load_pretrained(downloaded(other))


def test_a_deeper_resnet_is_refused_and_not_cut_short(tmp_path):
    tensors = load_file(downloaded("resnet18"))
    tensors["layer1.2.conv1.weight"] = torch.zeros(64, 64, 3, 3)
    save_file(tensors, tmp_path / FILE)
    with pytest.raises(InputError, match="also has 'layer1.2.conv1.weight'"):
        resnet.ResNet18((32, 32, 3)).load_pretrained(str(tmp_path))


def spots(count, seed):
    """Pictures of a red square, and where it is, between −1 and 1."""
    corners = np.random.default_rng(seed).integers(0, 25, (count, 2))
    frames = np.full((count, 32, 32, 3), 128, np.uint8)
    for frame, (row, column) in zip(frames, corners, strict=True):
        frame[row : row + 8, column : column + 8] = 255, 0, 0
    return frames, corners / 12 - 1


def train_on_spots(folder, name, steps, **settings):
    """The policy file, and how far each tensor of its encoder is from the published one."""
    published = pretrained(name, (32, 32, 3)).state_dict()
    frames, places = spots(steps, seed=0)
    demos = write_demos(folder / "spots.hdf5", [({"front": frames}, places)])
    policy = folder / "policy.safetensors"
    imitate.train(demos, out=policy, encoder=name, chunk=1, **settings)
    stored = load_file(policy)
    moves = [(stored[f"cameras.encoders.0.{k}"] - v).abs().max() for k, v in published.items()]
    return policy, torch.stack(moves)


@each_encoder
def test_a_frozen_encoder_stays_as_published_and_shows_where_things_are(tmp_path, name):
    path, moves = train_on_spots(tmp_path, name, 96, frozen=True, updates=150, batch_size=32)
    assert not moves.any()
    policy = imitate.load_policy(path)
    frames, places = spots(16, seed=1)
    errors = np.array([policy.act({"front": frame}) for frame in frames]) - places
    assert np.abs(errors).mean() < 0.5 * np.abs(places).mean()


@each_encoder
def test_a_fine_tuned_policy_moves_gently_then_runs_offline_and_exports(tmp_path, python, name):
    folder, rate, updates = str(Path(downloaded(name)).parent), 0.003, 3
    settings = {"weights": folder, "learning_rate": rate, "updates": updates, "batch_size": 4}
    path, moves = train_on_spots(tmp_path, name, 8, **settings)
    # An update of Adam moves a weight by about its rate at most.
    assert moves.all()
    assert moves.max() < updates * rate / 10

    script = f"""
import sys, numpy, imitate
sys.modules.update(dict.fromkeys(["huggingface_hub", "timm", "transformers"]))
imitate.load_policy({path.name!r}).act({{"front": numpy.zeros((32, 32, 3), "uint8")}})
"""
    done = python("-c", script, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "empty"))
    assert done.returncode == 0, done.stderr
    assert imitate.export(path, tmp_path / "policy.onnx").max_error < 1e-3
