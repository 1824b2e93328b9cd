import dataclasses
import json
import shutil

import cv2
import numpy as np
import pytest

import imitate
from imitate.cli import viewing_reports
from imitate.commands.predictions import errors
from imitate.core.episode import Episode
from imitate.core.spec import Feature, Spec
from imitate.data.store import Store, save_mark
from tests.demos import demos_of, steer, write_demos


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("offline")
    demos = demos_of(folder / "demos.hdf5", steer, masks={"early": range(15)})
    imitate.train(demos, out=folder / "good", updates=300, held_out=0.2, chunk=1)
    imitate.train(demos, out=folder / "untrained", updates=1, held_out=0.2, history=2, chunk=4)
    return folder


def held_out_by(policy):
    return set(imitate.load_policy(policy).origin.datasets[0].held_out)


def test_errors_are_those_of_acting_on_the_held_out_episodes_one_by_one(folder):
    names = [folder / "good", folder / "untrained"]
    result = imitate.evaluate(*names, dataset=folder / "demos.hdf5", worlds=3)
    assert set(result.held_out) == held_out_by(folder / "good")
    assert (result.episodes, result.steps, result.success_rate) == (4, 120, None)

    episodes = list(map(imitate.open_dataset(folder / "demos.hdf5").read, result.held_out))
    recorded = np.array([episode.actions for episode in episodes])
    for name, found in zip(names, result.errors, strict=True):
        policy, acted = imitate.load_policy(name), []
        for episode in episodes:
            policy.reset()
            acted.append([policy.act(state) for state in episode.observations["state"][:]])
        expected = np.abs(acted - recorded)[:, 1:].mean(axis=(0, 1))
        assert found.by_component == pytest.approx(expected, abs=1e-4)
    last, constant = (baseline.by_component for baseline in result.baselines)
    assert last == pytest.approx(np.abs(np.diff(recorded, axis=1)).mean(axis=(0, 1)))
    assert max(result.errors[0].by_component) < min(constant) / 3


def test_a_new_dataset_is_held_out_entirely_but_for_bad_episodes(folder, tmp_path):
    random = np.random.default_rng(1)
    states = [random.uniform(-1, 1, (5 + number, 2)) for number in range(20)]
    other = write_demos(tmp_path / "other.hdf5", [({"state": s}, steer(s, None)) for s in states])
    save_mark(other, "demo_0", "bad")
    result = imitate.evaluate(folder / "good", dataset=other)
    assert result.held_out == [f"demo_{number}" for number in range(1, 20)]
    assert not result.is_training_set
    assert imitate.evaluate(folder / "good", dataset=other, episodes=3).episodes == 3


def test_a_robots_larger_pictures_are_framed_as_deploy_would(tmp_path):
    def write(name, pictures):
        seen = {"eye": Feature("image", pictures.shape[2:], "uint8")}
        store = Store(tmp_path / name, Spec(seen, Feature("vector", (1,), "float32")), None)
        for frames in pictures:
            store.append(Episode({"eye": frames}, frames[:5, 0, 0, :1] / np.float32(255)))
        return tmp_path / name

    taught, small = np.random.default_rng(0).integers(0, 256, (2, 2, 6, 32, 32, 3), np.uint8)
    large = np.pad(small.repeat(2, 2).repeat(2, 3), [(0, 0)] * 3 + [(10, 10), (0, 0)], "edge")
    imitate.train(write("taught", taught), out=(policy := tmp_path / "p"), updates=2, held_out=0)
    expected = imitate.evaluate(policy, dataset=write("small", small)).errors
    assert imitate.evaluate(policy, dataset=write("large", large)).errors == expected


def test_a_renamed_or_edited_training_set_does_not_pass_as_held_out(folder, tmp_path):
    copy = shutil.copy(folder / "demos.hdf5", tmp_path / "fresh.hdf5")
    held_out = held_out_by(folder / "good")
    assert set(imitate.evaluate(folder / "good", dataset=copy).held_out) == held_out
    imitate.data_edit(copy, out=tmp_path / "fewer.hdf5", drop=min(held_out))
    assert imitate.evaluate(folder / "good", dataset=tmp_path / "fewer.hdf5").episodes == 3


def test_episodes_outside_the_training_mask_are_held_out(folder, tmp_path):
    demos, masked = folder / "demos.hdf5", tmp_path / "masked"
    imitate.train(demos, out=masked, updates=1, held_out=0, mask="early")
    late = [f"demo_{number}" for number in range(15, 20)]
    assert imitate.evaluate(masked, dataset=demos).held_out == late


def test_only_episodes_held_out_from_every_policy_are_used(folder, tmp_path):
    demos = folder / "demos.hdf5"
    imitate.train(demos, out=tmp_path / "half", updates=1, held_out=0.5, seed=3)
    shared = held_out_by(folder / "good") & held_out_by(tmp_path / "half")
    assert 0 < len(shared) < 4
    result = imitate.evaluate(folder / "good", tmp_path / "half", dataset=demos)
    assert set(result.held_out) == shared

    imitate.train(demos, out=tmp_path / "all", updates=1, held_out=0)
    with pytest.raises(imitate.InputError, match="no episode .* was held out"):
        imitate.evaluate(folder / "good", tmp_path / "all", dataset=demos)


def test_our_own_folder_is_recognised_after_it_grows_and_moves(tmp_path):
    action = Feature("discrete", (), "int64", (0,), (2,), names=("$\\nonsense{$",))
    store = Store(tmp_path / "demos", Spec({"x": Feature("vector", (1,), "float64")}, action), None)
    random = np.random.default_rng(0)

    def add():
        store.append(Episode({"x": random.random((6, 1))}, np.array([0, 0, 2, 2, 2])))

    for _ in range(6):
        add()
    imitate.train(tmp_path / "demos", out=tmp_path / "policy", updates=1, held_out=0.3)
    add()
    moved, plot = (tmp_path / "demos").rename(tmp_path / "moved"), tmp_path / "plot.png"
    result = imitate.evaluate(tmp_path / "policy", dataset=moved, plot=plot)
    assert set(result.held_out) == held_out_by(tmp_path / "policy") | {
        imitate.open_dataset(moved).ids()[-1]
    }
    assert result.measure == "share wrong"
    assert [baseline.by_component for baseline in result.baselines] == [[0.25], [0.25]]
    assert plot.exists()


def test_the_dataset_is_read_as_it_was_for_training(tmp_path):
    demos = demos_of(tmp_path / "demos.hdf5", steer, size=2)
    imitate.train(demos, out=tmp_path / "policy", updates=1, held_out=0.1, actions="next:state[0]")
    assert len(imitate.evaluate(tmp_path / "policy", dataset=demos).components) == 1


def test_an_angle_is_as_near_across_the_wrap():
    action = Feature("vector", (2,), "float32", angles=(1,))
    found = errors(np.array([[3.1, 3.1]]), np.array([[-3.1, -3.1]]), action)
    assert found[0] == pytest.approx([6.2, 2 * np.pi - 6.2])


def test_the_plot_and_the_report_show_each_policy(folder, tmp_path):
    names, plot = [folder / "good", folder / "untrained"], tmp_path / "plot.png"
    result = imitate.evaluate(*names, dataset=folder / "demos.hdf5", plot=plot)
    below_the_legend = cv2.imread(str(plot))[100:, :, ::-1].astype(int)
    for colour in [(31, 119, 180), (255, 127, 14)]:
        assert (np.abs(below_the_legend - colour).max(axis=2) < 30).sum() > 200
    assert json.loads(json.dumps(dataclasses.asdict(result), allow_nan=False))["plot"] == str(plot)
    header, first_row = viewing_reports.report(result).splitlines()[1:3]
    assert all(str(name) in header for name in [*names, "last action"])
    assert first_row.split()[1] == f"{result.errors[0].by_component[0]:.3g}"
    with pytest.raises(imitate.InputError, match="already exists"):
        imitate.evaluate(*names, dataset=folder / "demos.hdf5", plot=plot)


def test_bad_requests_name_their_cure(folder, tmp_path):
    demos = folder / "demos.hdf5"
    wide = demos_of(tmp_path / "wide.hdf5", lambda states, _: states[:, :2], size=3)
    for options, message in [
        ({"plot": "plot.png"}, "Add --dataset"),
        ({"dataset": demos, "task": "arm-lift"}, "Leave out --task"),
        ({"dataset": demos, "plot": tmp_path / "plot.pdf"}, "ends in .png"),
        ({"dataset": wide}, "does not fit"),
    ]:
        with pytest.raises(imitate.InputError, match=message):
            imitate.evaluate(folder / "good", **options)
    with pytest.raises(imitate.InputError, match="needs its simulator"):
        imitate.evaluate("expert", dataset=demos)
