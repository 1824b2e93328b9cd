"""Recording: what kills, a full disk and a failing camera cost, and its speed and memory."""

import contextlib
import multiprocessing
import os
import random
import resource
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

import numpy as np

import imitate
from imitate.core import seeds
from imitate.core.actor import Reflex
from imitate.core.env import Outcome, Snapshot, Start
from imitate.core.rollout import rollout
from imitate.core.spec import Feature, Spec
from imitate.data.recorder import Recorder
from imitate.data.store import Store
from imitate.envs.pacing import RealTime
from tools.benchmarks import harness

RATE = 20
NOISE = np.random.default_rng(0).integers(0, 256, (97, 32, 32, 3), np.uint8)
ECHO = Reflex("echo", lambda seen: seen["place"])
PROCESSES = multiprocessing.get_context("fork")


class Slideshow:
    """An Env whose every number follows from the seed and the step, so that any can be checked."""

    def __init__(self, size=1, steps=30, slides=NOISE, cameras=("front",), fails_after=None):
        self.size, self._steps, self._slides, self._cameras = size, steps, slides, cameras
        place, image = (
            Feature("vector", (2,), "float64"),
            Feature("image", slides[0].shape, "uint8"),
        )
        self.spec = Spec({"place": place} | dict.fromkeys(cameras, image), place, rate=RATE)
        self._places, self._taken, self._fails_after = np.zeros((size, 2)), count(), fails_after

    def reset(self, worlds, starts):
        self._places[worlds] = [(start.seed, 0) for start in starts]
        return self._snapshot(worlds)

    def step(self, worlds, actions):
        if next(self._taken) == self._fails_after:
            raise OSError("the camera is unplugged")
        self._places[worlds, 1] += 1
        over = self._places[worlds, 1] == self._steps
        return Outcome(actions, self._snapshot(worlds), None, over, over & False, over)

    def _snapshot(self, worlds):
        places = self._places[worlds]
        shown = places.sum(axis=1).astype(int) % len(self._slides)
        images = dict.fromkeys(self._cameras, self._slides[shown])
        return Snapshot({"place": places} | images, states={"state": np.tile(places, 32)})


def record(folder, env, numbers, diary=os.devnull):
    """The diary gets the seed, whether it ended, and the time, for each step that `add` took."""
    store, real_time = Store(Path(folder), env.spec, "slides"), isinstance(env, RealTime)
    with Recorder(store, real_time=real_time) as recorder, Path(diary).open("wb", 0) as notes:
        for step in rollout(env, ECHO, map(Start, numbers)):
            recorder.add(step)
            now = np.full(len(step.seeds), time.monotonic())
            notes.write(np.column_stack([step.seeds, step.ended, now]).tobytes())


def audit(folder, diary, died):
    """Finished episodes, those of them lost, open ones, and the most seconds lost of one."""
    notes = np.fromfile(diary).reshape(-1, 3)
    dataset = imitate.open_dataset(folder)
    entries = {entry.seed: entry for entry in dataset.entries}
    assert len(entries) == len(dataset.entries), "an episode was saved twice"
    finished = lost = unfinished = seconds = 0
    for seed in np.unique(notes[:, 0]).astype(int):
        _, ended, times = notes[notes[:, 0] == seed].T
        entry = entries.get(seed)
        saved = entry.steps if entry else 0
        if entry:
            episode = dataset.read(entry.id)
            assert episode.actions.tolist() == [[seed, step] for step in range(saved)]
            shown = NOISE[(seed + np.arange(saved + 1)) % len(NOISE)]
            assert np.array_equal(episode.observations["front"][:], shown)
            assert entry.partial == episode.partial != episode.terminated
        if ended[-1]:
            finished, lost = finished + 1, lost + (not entry or entry.partial)
        else:
            unfinished += 1
            seconds = max(seconds, died - times[saved] if saved < len(times) else 0)
    return finished, lost, unfinished, seconds


def kill_many(rounds, at_once=8):
    """Recorders share one dataset, and recover what the last lot left while they record."""
    chance, audits = random.Random(0), []
    record("killed", Slideshow(), [0])
    for first in range(1, rounds * at_once, at_once):
        doomed, deaths = {}, {}
        for run in range(first, first + at_once):
            # One in four runs flat out, so that kills also fall in the saving of episodes.
            env, longest = (RealTime(Slideshow()), 2.5) if run % 4 else (Slideshow(4), 0.6)
            diary = Path(f"diary-{run}")
            diary.touch()
            process = PROCESSES.Process(
                target=record, args=("killed", env, count(run * 10**5), diary)
            )
            process.start()
            # One in eight dies as it starts, perhaps while it recovers what others left.
            doomed[diary] = (process, chance.uniform(0, longest if run % 8 != 1 else 0.1))
            if run % 8 == 1:
                deaths[diary] = time.monotonic() + doomed[diary][1]
        while doomed:
            time.sleep(0.002)
            for diary, (process, life) in list(doomed.items()):
                assert process.is_alive(), "a recorder could not resume"
                if diary not in deaths and diary.stat().st_size:
                    deaths[diary] = time.monotonic() + life
                if time.monotonic() >= deaths.get(diary, np.inf):
                    process.kill()
                    deaths[diary] = time.monotonic()
                    doomed.pop(diary)[0].join()
        audits += [audit("killed", diary, died) for diary, died in deaths.items()]
    seen = imitate.open_dataset("killed").entries
    record("killed", Slideshow(), [1])
    assert imitate.open_dataset("killed").entries[:-1] == seen
    finished, lost, unfinished, seconds = zip(*audits, strict=True)
    return len(audits), sum(finished), sum(lost), sum(unfinished), max(seconds)


def kills():
    runs, finished, lost, unfinished, seconds = kill_many(rounds=25)
    yield f"{runs} kills: finished episodes lost", f"{lost} of {finished:,}"
    yield f"{runs} kills: most lost of an open episode, s", f"{seconds:.2f} (of {unfinished:,})"


def fill_disk():
    """To be run in a folder on a small disk. Prints what `audit` found after it filled."""
    Path("ballast").write_bytes(bytes(2**20))
    with contextlib.suppress(imitate.InputError):
        record("full", Slideshow(), count(), "../diary")
    found = audit("full", "../diary", time.monotonic())
    before = imitate.open_dataset("full").entries
    Path("ballast").unlink()
    record("full", Slideshow(), [10**6])
    assert imitate.open_dataset("full").entries[:-1] == before
    print(*found)


def on_a_small_disk():
    """Runs `fill_disk` on 12 MiB that only it can see. None where the system allows no such."""
    Path("small").mkdir()
    mount = (
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=12m none small && exec "$@"',
        "-",
    )
    if sys.platform != "linux" or subprocess.run([*mount, "true"], check=False).returncode:
        return None
    code = f"import os, {__name__} as this; os.chdir('small'); this.fill_disk()"
    found = harness.run(*mount, sys.executable, "-c", code, PYTHONPATH=str(harness.ROOT))
    return tuple(map(float, found.split()))


def faults():
    def losses(finished, lost, _, seconds):
        return f"{lost:.0f} of {finished:.0f} finished episodes; {seconds:g} s of an open one"

    found = on_a_small_disk()
    yield "a full disk: lost", losses(*found) if found else "not measured: needs `unshare -rm`"
    with contextlib.suppress(OSError):
        record("unplugged", RealTime(Slideshow(fails_after=47)), count(), "diary")
    yield "a camera that fails: lost", losses(*audit("unplugged", "diary", time.monotonic()))
    pair = [
        PROCESSES.Process(target=record, args=("shared", Slideshow(4), range(n, 400, 2), f"d{n}"))
        for n in (0, 1)
    ]
    for action in ("start", "join"):
        for process in pair:
            getattr(process, action)()
    both = np.sum([audit("shared", f"d{n}", time.monotonic()) for n in (0, 1)], axis=0)
    yield "two recorders at once: lost", losses(*both)


def arm_frames(folder):
    imitate.record("arm-lift", folder, episodes=5)
    dataset = imitate.open_dataset(folder)
    episodes = [dataset.read(episode_id) for episode_id in dataset.ids()]
    return np.concatenate(
        [e.observations[name][:] for e in episodes for name in ("front", "wrist")]
    )


def seconds_for(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - began


def writing():
    episodes, steps, slides = 15, 100, arm_frames("arm")
    env = Slideshow(1, steps, slides)
    # LeRobot too is handed frames that are ready.
    ready = list(rollout(env, ECHO, map(Start, range(0, episodes * steps, steps))))

    def write():
        with Recorder(Store(Path("timed"), env.spec, "slides")) as recorder:
            for step in ready:
                recorder.add(step)

    used = time.process_time()
    ours = len(ready) / np.array([seconds_for(write), time.process_time() - used])
    both = "{:,.0f} / {:,.0f}".format
    yield "writing 96×96 frames of arm-lift, a second / a CPU second", both(*ours)
    np.save("frames.npy", slides[np.arange(episodes * steps) % len(slides)])
    for mode in ("video", "image"):
        rates = harness.run_peer("lerobot_writing.py", "frames.npy", f"lerobot-{mode}", mode, steps)
        theirs = np.array(rates.split()[-2:], float)
        ratios = "ours is {:.1f}× / {:.1f}×".format(*ours / theirs)
        yield f"the same by LeRobot, as {mode}s", f"{both(*theirs)} ({ratios})"
    dataset = imitate.open_dataset("timed")
    stored = [dataset.read(episode_id).observations["front"] for episode_id in dataset.ids()]
    size = sum(frames.bounds[-1] for frames in stored) / (episodes * (steps + 1))
    yield "a stored frame, bytes", f"{size:,.0f} of {slides[0].nbytes:,}"
    picks = np.random.default_rng(0).integers(0, (episodes, steps), (20_000, 2)).tolist()
    seconds = seconds_for(lambda: sum(stored[e][t].size for e, t in picks))
    yield "fetching frames at random, a second", f"{len(picks) / seconds:,.0f}"


def appending():
    imitate.record("fetch-reach", "reach", episodes=1)
    source = imitate.open_dataset("reach")
    episode = source.read(source.ids()[0])
    stores = {n: Store(Path(f"reach-{n}"), source.spec, source.task) for n in (5, 5000)}
    for size, store in stores.items():
        # With the seeds that `record` would use, and so must pass over.
        for start in islice(seeds.starts(seeds.Purpose.RECORDING, 0), size):
            store.append(replace(episode, seed=start.seed))
    times = {size: [] for size in stores}
    for size, store in list(stores.items()) * 5:
        command = [sys.executable, "-m", "imitate", "record", "fetch-reach", store.folder]
        times[size].append(
            {
                "the whole `imitate record`": seconds_for(
                    subprocess.check_output, [*command, "--episodes", "1"]
                ),
                "opening the folder": seconds_for(Store, store.folder, store.spec, store.task),
                "saving an episode": seconds_for(store.append, episode),
            }
        )
    for name in times[5][0]:
        few, many = (1000 * statistics.median(t[name] for t in times[n]) for n in stores)
        yield f"adding to 5 / 5,000 episodes: {name}, ms", f"{few:,.1f} / {many:,.1f}"


def memory():
    slides = arm_frames("arm-for-memory")

    def growth(minutes, answer):
        def peak():
            used = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            return used / 2 ** (20 if sys.platform == "darwin" else 10)

        before = peak()
        record(f"long-{minutes}", Slideshow(1, minutes * 60 * RATE, slides, ("a", "b")), [0])
        answer.value = peak() - before

    for minutes in (6, 60):
        answer = PROCESSES.Value("d", np.nan)
        process = PROCESSES.Process(target=growth, args=(minutes, answer))
        process.start()
        process.join()
        name = f"one episode of {minutes} minutes with two cameras: added peak memory, MiB"
        yield name, f"{answer.value:.0f}"


PARTS = (kills, faults, writing, appending, memory)
