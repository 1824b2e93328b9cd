from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import imitate
from imitate.commands.data_edit import data_edit
from imitate.core.errors import InputError
from imitate.core.spec import Feature
from tests.drifting import GAIN, RATE, SPEC, commands, driven_by, sound, with_rest, write


@pytest.fixture
def edit(tmp_path):
    """Edits datasets, or lists of episodes, and opens the result."""

    def edited(*sources, **options):
        paths = [
            write(tmp_path / f"{number}.hdf5", source) if isinstance(source, list) else source
            for number, source in enumerate(sources)
        ]
        before = [path.read_bytes() for path in paths]
        result = data_edit(*paths, out=tmp_path / "out.hdf5", overwrite=True, **options)
        assert [path.read_bytes() for path in paths] == before
        new = imitate.open_dataset(result.dataset)
        assert (result.episodes, result.steps) == (
            len(new.ids()),
            sum(e.steps for e in new.entries),
        )
        return new

    return edited


@pytest.fixture
def source(tmp_path):
    """e1 failed, e2 is marked as bad, and e5 is a copy of e0."""
    episodes = [*sound(5), *sound(1)]
    episodes[1] = replace(episodes[1], success=False)
    marks = {"e2": "bad", "e3": "good"}
    return write(tmp_path / "d.hdf5", episodes, masks={"few": ["e1", "e3"]}, marks=marks)


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ({"drop": "e0, e4"}, "1235"),
        ({"drop_bad": True}, "01345"),
        ({"only_successes": True}, "02345"),
        ({"drop_flagged": "duplicate,failed"}, "0234"),
        ({"mask": "few", "only_successes": True}, "3"),
    ],
)
def test_episodes_are_chosen_and_their_masks_and_marks_follow(edit, source, options, kept):
    new = edit(source, **options)
    assert new.ids() == [f"e{number}" for number in kept]
    assert new.masks["few"] == [f"e{number}" for number in "13" if number in kept]
    assert new.marks["e3"] == "good"
    assert_array_equal(new.read("e3").observations["front"][:], sound()[3].observations["front"])


def test_merging_keeps_order_and_tells_equal_ids_apart(edit, source):
    new = edit(source, sound(2, first_seed=10), drop="2/e0")
    assert new.ids() == ["1/e0", "1/e1", "e2", "e3", "e4", "e5", "2/e1"]
    assert new.masks == {"few": ["1/e1", "e3"]}
    assert_array_equal(new.read("2/e1").actions, commands(11))


def test_merging_keeps_the_wider_numbers_and_only_what_all_sources_say(edit, tmp_path):
    spec = replace(SPEC, action=Feature("vector", (4,), "float32"), groups=None, rate=None)
    narrow = [replace(e, actions=e.actions.astype(np.float32)) for e in sound(1)]
    new = edit(write(tmp_path / "narrow.hdf5", narrow, spec), sound(1))
    assert new.spec == replace(spec, action=Feature("vector", (4,), "float64"))
    assert_array_equal(new.read("2/e0").actions, commands(0))


def test_unlike_datasets_merge_once_renamed_and_resampled(edit, source):
    other = edit(sound(1), rename="place=arm/xyz", resample=10).path
    other = other.rename(other.with_name("other.hdf5"))
    with pytest.raises(InputError, match="cannot merge .* --rename"):
        edit(source, other)
    new = edit(source, other, rename="arm/xyz=place", resample=10)
    assert_array_equal(
        new.read("1/e0").observations["place"], new.read("2/e0").observations["place"]
    )


def test_a_split_is_by_episode_and_follows_the_seed(edit):
    first, again, other = (edit(sound(12), split=0.25, seed=seed).masks for seed in (0, 0, 1))
    assert first == again != other
    assert (len(first["valid"]), len({*first["train"], *first["valid"]})) == (3, 12)
    assert len(first["train"]) == 9


def test_a_split_can_make_two_datasets(edit, source, tmp_path):
    masks = edit(source, split=0.3).masks
    assert edit(source, split=0.3, held_out=tmp_path / "test.hdf5").ids() == masks["train"]
    assert imitate.open_dataset(tmp_path / "test.hdf5").ids() == masks["valid"]


def test_trimming_cuts_the_wait_and_keeps_half_a_second_of_the_end(edit):
    busy, nothing = sound(1)[0], driven_by(np.zeros((30, 4)))
    new = edit([with_rest(0, before=25, after=30), busy, nothing], trim_idle=True)
    trimmed = new.read("e0")
    assert_array_equal(trimmed.actions[:40], busy.actions)
    assert_array_equal(
        trimmed.observations["front"][:41], with_rest(0, 25, 30).observations["front"][25:66]
    )
    assert (trimmed.states["count"][0], trimmed.extras["step"][0]) == (25, 25)
    assert (trimmed.terminated, trimmed.truncated, trimmed.success) == (False, True, True)
    assert [entry.steps for entry in new.entries] == [40 + RATE // 2, 40, 30]


def test_a_steady_command_that_moves_the_robot_is_not_idle(edit):
    actions = np.vstack([np.full((30, 4), 0.9), commands(0)])
    assert_array_equal(edit([driven_by(actions)], trim_idle=True).read("e0").actions, actions)


@pytest.mark.parametrize("steps", [-1, 1, 2])
def test_shifting_puts_each_action_back_with_its_motion(edit, steps):
    spoilt = [replace(e, actions=np.roll(e.actions, -steps, axis=0)) for e in sound()]
    new = edit(spoilt, shift_actions=steps)
    episode = new.read("e0")
    assert_allclose(np.diff(episode.observations["place"], axis=0), GAIN * episode.actions[:, :3])
    assert imitate.data_info(new.path).problems == []


@pytest.mark.parametrize("rate", [10, 20 / 3, 8, 3])
def test_resampled_actions_still_lead_from_each_observation_to_the_next(edit, rate):
    old = sound(1)[0]
    dataset = edit([old], resample=rate)
    new = dataset.read("e0")
    rows = new.states["count"]
    assert (dataset.spec.rate, len(new), rows[-1]) == (rate, np.ceil(2 * rate), 40)
    assert_allclose(np.diff(new.observations["place"], axis=0), GAIN * new.actions[:, :3])
    assert_array_equal(new.actions[:, 3], old.actions[rows[1:] - 1, 3])
    assert_array_equal(new.observations["front"][:], old.observations["front"][rows])
    assert_allclose(new.timestamps[:-1], np.arange(len(new)) / rate, atol=0.51 / RATE)
    assert_allclose(new.rewards.sum(), old.rewards.sum())
    assert (np.abs(new.actions) <= dataset.spec.action.high).all()
    assert dataset.spec.action.high[3] == 1


def test_resampling_asks_what_the_action_means_and_integrates_velocities(edit, tmp_path):
    path = write(tmp_path / "foreign.hdf5", sound(1), replace(SPEC, groups=None))
    with pytest.raises(InputError, match="--action-modes"):
        edit(path, resample=8)
    new = edit(path, resample=8, action_modes="velocity:3,absolute:1").read("e0")
    speeds = GAIN * RATE * new.actions[:, :3]
    assert_allclose(np.diff(new.observations["place"], axis=0), speeds / 8)


@pytest.mark.parametrize("to", ["hdf5", "lerobot", "minari"])
def test_folders_of_every_format_are_written(source, tmp_path, to):
    result = data_edit(source, out=tmp_path / "new", to=to, resample=10, drop="e0")
    assert (result.episodes, result.steps, result.dropped) == (5, 100, ["e0"])
    assert sum(entry.steps for entry in imitate.open_dataset(tmp_path / "new").entries) == 100


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"drop": "e33"}, "Did you mean 'e3'"),
        ({"drop": "e1,e3", "mask": "few"}, "no episode"),
        ({"drop_flagged": "duplicates"}, "Did you mean 'duplicate'"),
        ({"rename": "plaice=xyz"}, "Did you mean 'place'"),
        ({"rename": "place=front"}, "'front' twice"),
        ({"rename": "place=front/left"}, "'front' twice"),
        ({"rename": "place"}, "OLD=NEW"),
        ({"split": 1.0}, "between 0 and 1"),
        ({"split": float("nan")}, "between 0 and 1"),
        ({"held_out": "other"}, "--split"),
        ({"split": 0.5, "mask": "few", "drop": "e1"}, "cannot be split"),
        ({"resample": 40}, "never made"),
        ({"resample": 0}, "must be between"),
        ({"action_modes": "delta:3"}, "covers 3 components"),
        ({"action_modes": "absolute"}, "its 'arm' is delta"),
        ({"shift_actions": 40}, "too few steps"),
    ],
)
def test_bad_requests_are_refused_and_write_nothing(source, tmp_path, options, words):
    with pytest.raises(InputError, match=words):
        data_edit(source, out=tmp_path / "new", **options)
    assert not (tmp_path / "new").exists()


def test_no_source_or_earlier_result_is_overwritten(source, tmp_path):
    other = write(tmp_path / "other.hdf5", sound(1))
    with pytest.raises(InputError, match="would change"):
        data_edit(source, other, out=other, overwrite=True)
    with pytest.raises(InputError, match="already exists"):
        data_edit(source, out=other, split=0.5, held_out=tmp_path / "test")
    assert imitate.open_dataset(other).ids() == ["e0"]
    assert not (tmp_path / "test").exists()


def test_successes_cannot_be_kept_where_none_is_judged(edit):
    with pytest.raises(InputError, match="--drop-bad"):
        edit([replace(episode, success=None) for episode in sound(2)], only_successes=True)
