from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

import imitate
from imitate.core import seeds
from imitate.core.actor import Decision
from imitate.core.episode import collect
from imitate.core.rollout import rollout
from imitate.data.store import Store
from imitate.envs.catalogue import find_task
from imitate.learn.dagger import with_takeovers_as_labels
from imitate.learn.gathering import gather
from imitate.learn.settings import TrainSettings
from tests.demos import write_demos


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dagger")
    imitate.record("fetch-reach", folder / "demos", episodes=2)
    imitate.train(folder / "demos", out=folder / "poor", updates=20, chunk=2)
    return folder


def correct(folder, out, **options):
    options = {"rounds": 2, "episodes": 4, "trials": 20, "updates": 300} | options
    result = imitate.dagger(folder / "poor", demos=folder / "demos", out=out, **options)
    dataset = imitate.open_dataset(result.corrections)
    return result, [dataset.read(name) for name in dataset.ids()]


def test_the_policy_drives_and_learns_from_the_experts_labels(folder, tmp_path):
    result, episodes = correct(folder, tmp_path / "better")
    assert result.before < 0.5 < 0.9 < result.after
    assert [own.labels for own in result.rounds] == [0, 200, 400]
    assert imitate.evaluate(tmp_path / "better", episodes=20).success_rate == result.after
    shown = {entry.seed for entry in imitate.open_dataset(folder / "demos").entries}
    assert len({episode.seed for episode in episodes} - shown) == 8

    expert, first = (
        find_task("fetch-reach").make_expert(find_task("fetch-reach").make(1)),
        episodes[0],
    )
    seen = {name: rows[:-1] for name, rows in first.observations.items()}
    np.testing.assert_array_equal(first.extras["label"], expert.decide(np.arange(50), seen).actions)
    is_label = (first.actions == first.extras["label"]).all(axis=1)
    np.testing.assert_array_equal(is_label, first.acted_by == "expert")
    assert 10 < is_label.sum() < 40


def test_the_active_form_asks_only_for_the_steps_that_the_expert_drives(folder, tmp_path):
    result, episodes = correct(folder, tmp_path / "better", active=True, rounds=3)
    helped = np.concatenate([episode.acted_by == "expert" for episode in episodes])
    labelled = np.concatenate([episode.extras["labelled"] for episode in episodes])
    np.testing.assert_array_equal(helped, labelled)
    assert 0 < result.labels == helped.sum() < 0.9 * len(helped)
    assert result.after > result.before


def test_only_what_a_person_did_is_learned_from_a_takeover(tmp_path):
    class TakingTurns:
        def reset(self, worlds, seeds):
            self.step = -1

        def decide(self, worlds, observations):
            self.step += 1
            by_person = self.step in (3, 4, 5, 20, 21)
            return Decision(np.full((1, 4), self.step / 100), "person" if by_person else "policy")

    env = find_task("fetch-reach").make(1)
    steps = rollout(env, TakingTurns(), islice(seeds.starts(seeds.Purpose.RECORDING, 0), 1))
    (episode,) = collect(map(with_takeovers_as_labels, steps))
    Store(tmp_path, env.spec, None).append(replace(episode, states=None))
    data = gather([(imitate.open_dataset(tmp_path), None)], TrainSettings())
    assert data.lengths.tolist() == [3, 2]
    assert (100 * data.actions[:, 0]).round().tolist() == [3, 4, 5, 20, 21]
    np.testing.assert_allclose(
        data.observations["observation"][3], episode.observations["observation"][20], atol=1e-6
    )


def test_a_task_that_does_not_fit_is_refused_before_anything_is_written(folder, tmp_path):
    with pytest.raises(imitate.InputError, match="does not fit adroit-door"):
        correct(folder, tmp_path / "better", task="adroit-door")
    assert not list(tmp_path.iterdir())


def test_another_demonstrators_steps_are_relabelled_and_whole_numbers_stay_no_limit(
    folder, tmp_path
):
    """Keyboard data holds only −1, 0 and 1, which says nothing of what the expert will do."""
    recorded = imitate.open_dataset(folder / "demos")
    keys = [
        ({name: rows[:] for name, rows in episode.observations.items()}, np.round(episode.actions))
        for episode in map(recorded.read, recorded.ids())
    ]
    write_demos(tmp_path / "demos", keys, env_name="FetchReach-v4")
    assert (
        imitate.train(tmp_path / "demos", out=tmp_path / "poor", updates=5).settings["head"]
        == "softmax"
    )
    result, episodes = correct(tmp_path, tmp_path / "better")
    assert result.labels == 400 + 100
    assert (episodes[0].extras["label"] % 1).any()
    assert result.after > 0.9


def test_corrections_that_are_left_out_or_misplaced_are_pointed_out(folder, tmp_path, caplog):
    quick = {"rounds": 1, "episodes": 2, "trials": 1, "updates": 1}
    first, _ = correct(folder, tmp_path / "first", **quick)
    again = {"demos": [folder / "demos", first.corrections], "out": tmp_path / "second"}
    imitate.dagger(first.policy, **again, **quick)
    assert "will not know them" not in caplog.text
    imitate.dagger(first.policy, demos=folder / "demos", out=tmp_path / "third", **quick)
    assert "2 of those episodes are not in --demos" in caplog.text
    with pytest.raises(imitate.InputError, match="holds demonstrations, not corrections"):
        correct(folder, tmp_path / "fourth", corrections=folder / "demos")
