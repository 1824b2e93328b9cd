import tracemalloc
from dataclasses import replace

import h5py
import numpy as np
import pytest

import imitate
from imitate.core.spec import Feature
from imitate.data import inspection
from imitate.data.writing import write_dataset
from tests.demos import demos_of, steer
from tests.drifting import SPEC, commands, driven_by, sound, with_rest, write


@pytest.fixture
def problems(tmp_path):
    return lambda *given: imitate.data_info(write(tmp_path / "d.hdf5", *given)).problems


def seeing(episode, **observations):
    return replace(episode, observations=episode.observations | observations)


def put(values, where, value):
    values = values.copy()
    values[where] = value
    return values


def frozen(episode):
    front = episode.observations["front"]
    return seeing(episode, front=put(front, slice(12, 30), front[12]))


def spiked(episode, value):
    return seeing(episode, place=put(episode.observations["place"], (7, 1), value))


def test_sound_episodes_get_no_complaint(problems):
    assert problems(sound()) == []


@pytest.mark.parametrize(
    ("spoil", "flag", "words"),
    [
        (lambda e: spiked(e, np.nan), "damaged", "'place' is NaN in episode e3 (step 7)"),
        (lambda e: spiked(e, -np.inf), "damaged", "'place' is infinite"),
        (lambda e: spiked(e, 90), "outlier", "e3 (place[1] reaches 90)"),
        (lambda e: driven_by(commands(3, steps=5)), "outlier", "the usual 40 steps"),
        (lambda e: sound(1)[0], "duplicate", "e3 (a copy of e0)"),
        (lambda e: replace(e, success=False), "failed", "--only-successes"),
        (lambda e: replace(e, partial=True, success=False), "partial", "cut off"),
        (frozen, "frozen", "'front' is frozen while the robot moves in episode e3 (steps 12–29)"),
        (lambda e: with_rest(3, before=25), "idle", "e3 (25 steps)"),
        (lambda e: replace(e, actions=0 * e.actions, success=None), "constant", "is constant"),
        (
            lambda e: replace(e, timestamps=e.timestamps + 0.15 * (np.arange(41) > 9)),
            "gaps",
            "dropped frames in episode e3 (3;",
        ),
        (lambda e: replace(e, timestamps=put(e.timestamps, 9, 0)), "gaps", "go back"),
    ],
)
def test_one_spoilt_episode_is_one_line_that_names_it(tmp_path, spoil, flag, words):
    episodes = sound()
    episodes[3] = spoil(episodes[3])
    info = imitate.data_info(write(tmp_path / "d.hdf5", episodes))
    (problem,) = info.problems
    assert words in problem
    assert info.flagged == {flag: ["e3"]}


def test_many_alike_are_one_line_and_all_are_flagged(tmp_path):
    path = write(tmp_path / "d.hdf5", [*map(frozen, sound(7)), *sound(1, first_seed=7)])
    info = imitate.data_info(path)
    (problem,) = info.problems
    assert "7 of 8 episodes" in problem
    assert "and 2 more" in problem
    assert "--drop-flagged frozen" in problem
    assert info.flagged["frozen"] == [f"e{number}" for number in range(7)]


def test_episodes_that_will_not_read_for_one_reason_are_one_line(foreign):
    with h5py.File(foreign, "r+") as file:
        for number in (7, 8, 10):
            del file[f"data/demo_{number}/obs/pos"]
    info = imitate.data_info(foreign)
    (problem,) = (line for line in info.problems if "is missing" in line)
    assert "The same goes for demo_8, demo_10" in problem
    assert info.flagged["damaged"] == ["demo_7", "demo_8", "demo_10"]


def test_a_camera_that_never_recovers_is_frozen_though_the_robot_rests_for_most_of_it(problems):
    *episodes, last = (with_rest(seed, after=60) for seed in range(8))
    still = last.observations["front"][np.zeros(101, int)]
    (problem,) = problems([*episodes, seeing(last, front=still)])
    assert "e7 (steps 0–99)" in problem


def test_a_resting_robot_makes_no_frozen_camera(problems):
    assert problems([with_rest(seed, after=30) for seed in range(8)]) == []


def test_a_frozen_camera_is_found_through_a_video_codec(tmp_path):
    def filmed(episode):
        ramp = np.linspace(0, 6, 64)[None, :, None] + np.arange(41)[:, None, None]
        front = (127 + 120 * np.sin(ramp + np.arange(64) / 9))[..., None].repeat(3, axis=3)
        return seeing(episode, front=front.astype(np.uint8))

    episodes = [*map(filmed, sound(2)), frozen(filmed(sound(3)[2]))]
    seen = SPEC.observations | {"front": Feature("image", (64, 64, 3), "uint8")}
    source = write(tmp_path / "d.hdf5", episodes, replace(SPEC, observations=seen))
    write_dataset(imitate.open_dataset(source), tmp_path / "video", "lerobot", overwrite=False)
    video = imitate.open_dataset(tmp_path / "video")
    assert imitate.data_info(video.path).flagged == {"frozen": video.ids()[2:]}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda a: np.roll(a, 1, axis=0), "--shift-actions -1"),
        (lambda a: np.roll(a, 2, axis=0), "--shift-actions -2"),
        (lambda a: np.roll(a, -1, axis=0), "--shift-actions 1"),
        (lambda a: 0 * a + 0.5, "they never change"),
        (lambda a: a * [1, 0, 1, 1], "action[1] at 0"),
        (lambda a: np.clip(a * [30, 1, 1, 1], -1, 1), "saturated"),
        (lambda a: a * [1, 1, 1, 100], "pass the bounds"),
    ],
)
def test_faults_of_all_actions_are_one_line(problems, change, words):
    (problem,) = problems([replace(e, actions=change(e.actions)) for e in sound()])
    assert words in problem


def test_a_robots_latency_is_no_shift_in_our_own_recording(problems):
    def recorded(shift):
        who = np.full(40, "policy")
        return [replace(e, actions=np.roll(e.actions, shift, 0), acted_by=who) for e in sound()]

    assert problems(recorded(-1)) == []
    assert "--shift-actions -1" in problems(recorded(1))[0]


def test_late_absolute_targets_are_found_but_a_slow_robot_is_not_blamed(problems):
    spec = replace(SPEC, action=Feature("vector", (3,), "float64"), groups=None)

    def targeting(ahead):
        def targets(episode):
            place = episode.observations["place"]
            return place[np.clip(np.arange(40) + ahead, 0, 40)] + 0.001

        return [replace(episode, actions=targets(episode)) for episode in sound()]

    assert problems(targeting(1), spec) == problems(targeting(3), spec) == []
    (problem,) = problems(targeting(0), spec)
    assert "--shift-actions -1" in problem


def test_a_component_that_the_task_does_not_use_is_only_a_note(tmp_path):
    episodes = [driven_by(commands(seed) * [1, 0, 1, 1], seed) for seed in range(8)]
    info = imitate.data_info(write(tmp_path / "d.hdf5", episodes))
    assert info.problems == []
    assert "action[1]" in info.notes[0]


def test_a_copy_of_the_action_is_named_but_the_last_action_is_not(problems):
    seen = SPEC.observations | {"more": Feature("vector", (4,), "float64")}

    def echoing(delay):
        more = [np.roll(e.actions, delay, axis=0) * [0, 1, 1, 0] for e in sound()]
        episodes = [seeing(e, more=values) for e, values in zip(sound(), more, strict=True)]
        return problems(episodes, replace(SPEC, observations=seen))

    (problem,) = echoing(0)
    assert "more[1:3] is a copy of the action" in problem
    assert echoing(1) == []


def test_actions_computed_from_what_is_seen_do_not_look_shifted(tmp_path):
    assert imitate.data_info(demos_of(tmp_path / "d.hdf5", steer)).problems == []


def test_memory_stays_flat_at_ten_times_the_data(tmp_path, monkeypatch):
    monkeypatch.setattr(inspection, "MOST_SAMPLED", 2**15)

    def peak(episodes):
        path = demos_of(tmp_path / f"{episodes}.hdf5", steer, episodes=episodes, steps=5000)
        tracemalloc.start()
        imitate.data_info(path)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(100) < 1.5 * peak(10)
