import json
import os
import shutil
import threading
import time
import tracemalloc
from dataclasses import fields, replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest

from imitate.core.actor import DISCARDED, Decision
from imitate.core.env import Start
from imitate.core.episode import collect
from imitate.core.errors import InputError
from imitate.core.rollout import rollout
from imitate.data import recorder as recorder_module
from imitate.data.journal import Journal
from imitate.data.opening import open_dataset
from imitate.data.recorder import Recorder
from imitate.data.store import Store, pack
from tools.benchmarks.recording import ECHO, NOISE, Slideshow

ROOT = Path(__file__).parents[2]


class Turns:
    """Actors take turns, a label is kept, and seed s ends after 3 + s steps with that reason."""

    def __init__(self, reason="enough"):
        self.reason = reason

    def reset(self, worlds, seeds):
        pass

    def decide(self, worlds, observations):
        place = observations["place"]
        names = [("policy", "person", "expert")[int(step) // 2 % 3] for _, step in place]
        reasons = [self.reason if step == 2 + seed else None for seed, step in place]
        return Decision(place, names, {"label": -place.astype(np.float32)}, reasons)


class Limited(Slideshow):
    """Only an episode's fifth action is changed by a limit."""

    def step(self, worlds, actions):
        return super().step(worlds, np.where(actions[:, 1:] == 4, 0, actions))


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "demos", Slideshow().spec, "slides")


@pytest.fixture
def small_pieces(monkeypatch):
    """Makes every step a block of the journal, written before `add` returns."""
    monkeypatch.setattr(recorder_module, "BATCH", 0)
    monkeypatch.setattr(recorder_module, "LARGEST_BACKLOG", 1)


@pytest.fixture
def stuck_disk(monkeypatch):
    """Nothing reaches the journal until this event is set."""
    free, append = threading.Event(), Journal.append
    monkeypatch.setattr(Journal, "append", lambda *given: free.wait(60) and append(*given))
    return free


def steps_of(env, seeds=None, actor=ECHO):
    return rollout(env, actor, map(Start, seeds or count()))


def record(store, steps, **options):
    with Recorder(store, **options) as recorder:
        for step in steps:
            recorder.add(step)
    return recorder


def summary(folder):
    return [(entry.seed, entry.steps, entry.partial) for entry in open_dataset(folder).entries]


def left_by_a_kill(store, steps, copy):
    """A copy of the folder at that moment has the same files, and nobody holds its locks."""
    with Recorder(store) as recorder:
        for step in steps:
            recorder.add(step)
        return shutil.copytree(store.folder, copy)


@pytest.mark.parametrize("in_pieces", [False, True])
def test_recorded_episodes_equal_those_collected_in_memory(store, request, in_pieces):
    if in_pieces:
        request.getfixturevalue("small_pieces")
    steps = list(steps_of(Limited(3), range(7), Turns()))
    recorder = record(store, steps)
    dataset, expected = open_dataset(store.folder), {e.seed: e for e in collect(steps)}
    assert dataset.entries == recorder.kept
    assert [entry.seed for entry in dataset.entries] == list(range(7))
    assert [e.proposed_actions is None for e in expected.values()] == [True] * 2 + [False] * 5
    for found in map(dataset.read, dataset.ids()):
        found = replace(found, observations={k: v[:] for k, v in found.observations.items()})
        for field in fields(found):
            wanted = getattr(expected[found.seed], field.name)
            np.testing.assert_equal(getattr(found, field.name), wanted, field.name)
    assert not list(store.folder.glob("journals/*"))


def test_a_discarded_episode_goes_with_its_journal(store, small_pieces):
    with Recorder(store) as recorder:
        # Both rollouts call their episode number 0, and use the same seed.
        for step in steps_of(Slideshow(), [1], Turns(DISCARDED)):
            recorder.add(step)
        assert not list(store.folder.glob("journals/*/*.journal"))
        for step in steps_of(Slideshow(), [1], Turns()):
            recorder.add(step)
    assert summary(store.folder) == [(1, 4, False)]


def test_a_dead_recorders_episode_is_partial_to_readers_and_then_recovered(
    store, tmp_path, small_pieces
):
    folder = left_by_a_kill(store, islice(steps_of(Slideshow(), [5]), 7), tmp_path / "killed")
    files = sorted(folder.rglob("*"))
    dataset = open_dataset(folder)
    (episode_id,) = dataset.ids()
    assert (summary(folder), dataset.ids(partial=False)) == ([(5, 7, True)], [])
    np.testing.assert_array_equal(dataset.read(episode_id).observations["front"][:], NOISE[5:13])
    assert sorted(folder.rglob("*")) == files

    assert Store(folder, store.spec, store.task).recovered == dataset.entries
    assert not list(folder.glob("journals/*"))
    pack(open_dataset(folder), tmp_path / "packed.hdf5")
    for reader in (dataset, open_dataset(folder), open_dataset(tmp_path / "packed.hdf5")):
        episode = reader.read(episode_id)
        assert reader.entries == dataset.entries
        assert (episode.partial, episode.truncated, episode.success) == (True, True, None)
        np.testing.assert_array_equal(episode.observations["front"][:], NOISE[5:13])


@pytest.mark.parametrize(
    ("spoil", "steps"),
    [
        (lambda whole: whole[:-1], 6),
        (lambda whole: whole[:-5] + bytes(5) + b"\xff" * 40, 6),
        (lambda whole: whole + bytes(4096), 7),
        (lambda whole: whole[:20], 0),
    ],
)
def test_a_torn_journal_keeps_its_whole_blocks(store, tmp_path, small_pieces, spoil, steps):
    folder = left_by_a_kill(store, islice(steps_of(Slideshow(), [5]), 7), tmp_path / "killed")
    (path,) = folder.glob("journals/*/*.journal")
    path.write_bytes(spoil(path.read_bytes()))
    expected = [(5, steps, True)] if steps else []
    assert summary(folder) == expected
    record(Store(folder, store.spec, store.task), steps_of(Slideshow(), [9]))
    assert summary(folder) == [*expected, (9, 30, False)]


def test_a_live_recorders_journal_is_left_alone(store, small_pieces):
    steps = steps_of(Slideshow(), [5])
    with Recorder(store) as recorder:
        for step in islice(steps, 7):
            recorder.add(step)
        assert summary(store.folder) == []
        assert Store(store.folder, store.spec, store.task).recovered == []
        with pytest.raises(InputError, match="episodes of slides, not other"):
            Store(store.folder, store.spec, "other")
        for step in steps:
            recorder.add(step)
    assert summary(store.folder) == [(5, 30, False)]


def test_steps_reach_the_journal_though_no_more_follow(store):
    with Recorder(store, real_time=True) as recorder:
        recorder.add(next(steps_of(Slideshow())))
        deadline = time.monotonic() + 60
        while not list(store.folder.glob("journals/*/*.journal")):
            assert time.monotonic() < deadline
            time.sleep(0.01)


def test_a_camera_that_fails_loses_no_step(store):
    with pytest.raises(OSError, match="unplugged"):
        record(store, steps_of(Slideshow(fails_after=41)))
    assert summary(store.folder) == [(0, 30, False), (1, 11, True)]


def test_a_frame_of_the_wrong_size_stops_the_recording_and_spoils_no_other(store):
    *good, bad = islice(steps_of(Slideshow()), 4)
    bad.outcome.after.observations["front"] = NOISE[:1, :5]
    with pytest.raises(InputError, match=r"camera 'front' gave no image of shape \[32, 32, 3\]"):
        record(store, [*good, bad])
    assert summary(store.folder) == [(0, 3, True)]


def test_extras_that_change_are_refused_and_not_stored_askew(store, small_pieces):
    steps = list(islice(steps_of(Slideshow(), [9], Turns()), 4))
    steps[2].decision.extras["label"] = np.zeros((1, 3))
    with pytest.raises(InputError, match="'extras/label' came, went, or changed"):
        record(store, steps)
    assert summary(store.folder) == [(9, 2, True)]


def test_a_stuck_disk_does_not_stall_real_time_and_past_the_limit_stops_it(
    store, stuck_disk, monkeypatch
):
    monkeypatch.setattr(recorder_module, "LARGEST_BACKLOG", 1)
    monkeypatch.setattr(recorder_module, "LARGEST_REAL_TIME_BACKLOG", 2**20)
    added = 0
    with Recorder(store, real_time=True) as recorder:
        with pytest.raises(InputError, match=r"fallen 1 MiB behind\. Record to a faster disk"):  # noqa: PT012
            for step in steps_of(Slideshow(steps=10**6)):
                added += 1
                recorder.add(step)
        assert not list(store.folder.glob("journals/*/*.journal"))
        stuck_disk.set()
    assert added > 100
    assert summary(store.folder) == [(0, added, True)]


def test_a_stuck_disk_holds_back_a_fast_recording(store, stuck_disk, monkeypatch):
    monkeypatch.setattr(recorder_module, "LARGEST_BACKLOG", 20 * NOISE[0].nbytes)
    taken = []
    steps = (taken.append(step) or step for step in steps_of(Slideshow(steps=40), [0]))
    thread = threading.Thread(target=record, args=(store, steps))
    thread.start()
    thread.join(0.5)
    while_stuck = len(taken)
    stuck_disk.set()
    thread.join()
    assert while_stuck <= 20
    assert summary(store.folder) == [(0, 40, False)]


def test_a_file_that_cannot_be_saved_stays_whole_in_the_journal(store, monkeypatch):
    def refuse(*_):
        raise InputError("no room")

    with monkeypatch.context() as patch:
        patch.setattr(Store, "move_in", refuse)
        with pytest.raises(InputError, match="no room"):
            record(store, steps_of(Slideshow(), [3]))
    assert summary(store.folder) == [(3, 30, False)]
    assert len(Store(store.folder, store.spec, store.task).recovered) == 1


def test_a_long_episode_is_never_in_memory(store, monkeypatch):
    monkeypatch.setattr(recorder_module, "BATCH", 2**18)
    monkeypatch.setattr(recorder_module, "LARGEST_BACKLOG", 2**19)
    tracemalloc.start()
    try:
        record(store, steps_of(Slideshow(steps=2500), [0]))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    dataset = open_dataset(store.folder)
    frames = dataset.read(dataset.ids()[0]).observations["front"][:]
    np.testing.assert_array_equal(frames, NOISE[np.arange(2501) % len(NOISE)])
    assert peak < frames.nbytes


def trial(python, call):
    code = f"import json, tools.benchmarks.recording as r; print(json.dumps(r.{call}))"
    done = python("-c", code, PYTHONPATH=str(ROOT))
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_recorders_killed_at_random_lose_no_finished_episode(python):
    """The trial also checks every saved number, and that recording resumes."""
    kills, _, lost, _, _ = trial(python, "kill_many(rounds=2, at_once=4)")
    assert (kills, lost) == (8, 0)


def test_a_disk_that_really_fills_loses_no_step(python):
    if (found := trial(python, "on_a_small_disk()")) is None:
        pytest.skip("this system lets no user mount a small disk with `unshare -rm`")
    finished, lost, _, seconds_lost = found
    assert finished > 10
    assert (lost, seconds_lost) == (0, 0)


def test_a_persons_open_episode_is_synced_and_a_slow_sync_delays_no_block(store, monkeypatch):
    syncing, free, sync = threading.Event(), threading.Event(), os.fsync
    steps = steps_of(Slideshow(steps=1000))
    with Recorder(store, real_time=True) as recorder:
        monkeypatch.setattr(os, "fsync", lambda file: (syncing.set(), free.wait(60), sync(file)))
        recorder.add(next(steps))
        assert syncing.wait(60)
        (journal,) = store.folder.glob("journals/*/*.journal")
        size, deadline = journal.stat().st_size, time.monotonic() + 50
        recorder.add(next(steps))
        while journal.stat().st_size == size:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        free.set()
