"""Recording a rollout, with encoding and the disk kept out of the control loop.

The loop only queues its steps. One thread compresses them into the journal, where they outlive a
kill. Another gives each ended episode its file and waits for the disk to sync, so that neither ever
holds up the journal.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Self

from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.rollout import Step
from imitate.core.timing import Timing
from imitate.data.dataset import Entry
from imitate.data.drafts import Draft
from imitate.data.journal import Header, new_journal, read_episode
from imitate.data.store import Store

INTERVAL = 0.25
"""Seconds between writes to the journal."""
PATIENCE = 0.5
"""Seconds that a real-time loop waits between episodes for the journal."""
BATCH = 4 * 2**20
"""Bytes of steps that are written without waiting for the interval."""
LARGEST_BACKLOG, LARGEST_REAL_TIME_BACKLOG = 32 * 2**20, 512 * 2**20
MOST_UNSAVED = 64
STEP_OVERHEAD = 4096
"""Roughly the bytes of the Python objects in a step."""


class Recorder:
    """Use it in a `with` block, and `add` every step of rollouts that run one after another.

    Leaving the block, for whatever reason, saves everything: episodes under way as partial ones.
    If the disk falls behind, `add` waits for it. With `real_time` it never waits within an
    episode: steps pile up in memory, and past a limit recording stops with an error.
    """

    def __init__(self, store: Store, *, real_time: bool = False) -> None:
        self._store, self._real_time = store, real_time
        self.kept: list[Entry] = []
        """The episodes that would survive a kill, as they will be saved."""
        self.timing = Timing()
        """Of the kept episodes."""
        self.keep_unfinished = True
        """Whether episodes under way at the end are saved."""
        self._drafts: list[Draft] = []
        self._running: dict[tuple[int, int], Draft] = {}
        self._due = threading.Event()
        # This guards all that follows it.
        self._progress = threading.Condition()
        self._queue: list[Step] = []
        self._added = self._handled = self._backlog = self._unsaved = 0
        self._closing = False
        self._failure: Exception | None = None

    def __enter__(self) -> Self:
        with ExitStack() as held:
            header = Header(self._store.spec, self._store.task)
            self._journal = held.enter_context(new_journal(self._store.folder, header))
            self._saver = held.enter_context(ThreadPoolExecutor(1, "saver"))
            writer = held.enter_context(ThreadPoolExecutor(1, "journal"))
            writer.submit(self._attempt, self._keep_journal)
            self._held = held.pop_all()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._progress:
            self._closing = True
        self._due.set()
        self._held.close()
        if self._failure and not error:
            raise self._failure

    def add(self, step: Step) -> None:
        """Once this returns for an episode's last step, the whole episode survives a kill.

        In real time that is so only if the disk answers within PATIENCE; `kept` always tells.
        """
        self._require_images(step)
        ended = step.ended
        with self._progress:
            self._queue.append(step)
            self._added += 1
            self._backlog += _size(step)
            if ended.any() or self._backlog > BATCH:
                self._due.set()
            if not self._real_time:
                self._wait(lambda: self._backlog < LARGEST_BACKLOG and self._unsaved < MOST_UNSAVED)
                self._wait(lambda: self._handled == self._added or not ended.any())
            elif self._backlog > LARGEST_REAL_TIME_BACKLOG:
                raise InputError(
                    f"the disk of {self._store.folder} has fallen {self._backlog / 2**20:,.0f} MiB "
                    "behind. Record to a faster disk, or use fewer or smaller cameras."
                )
            elif ended.all():
                self._wait(lambda: self._handled == self._added, PATIENCE)
            if self._failure:
                raise self._failure

    def _require_images(self, step: Step) -> None:
        """Found later, a bad frame would cost the good ones that are written with it."""
        for name, feature in self._store.spec.observations.items():
            seen = step.outcome.after.observations.get(name)
            if feature.kind == "image" and (seen is None or seen.shape[1:] != feature.shape):
                raise InputError(
                    f"the camera '{name}' gave no image of shape {list(feature.shape)}. Check it, "
                    "then record again."
                )

    def _wait(self, until: Callable[[], bool], seconds: float | None = None) -> None:
        self._progress.wait_for(lambda: self._failure or until(), seconds)

    def _attempt(self, work: Callable[..., object], *arguments: object) -> None:
        """Hand any failure to the control loop."""
        try:
            work(*arguments)
        except Exception as error:
            self._journal.release_reserve()
            with self._progress:
                self._failure = self._failure or error
                self._progress.notify_all()

    def _keep_journal(self) -> None:
        closing, unwritten_bytes, last_written = False, 0, time.monotonic()
        while not closing:
            self._due.wait(last_written + INTERVAL - time.monotonic())
            self._due.clear()
            with self._progress:
                steps, self._queue, closing = self._queue, [], self._closing
            self._sort(steps)
            unwritten_bytes += sum(map(_size, steps))
            began = time.monotonic()
            everything = closing or unwritten_bytes > BATCH or began > last_written + INTERVAL
            for draft in self._drafts.copy():
                if draft.ended or everything:
                    self._attempt(self._write, draft, closing)
            if self._real_time and (seconds := time.monotonic() - began) > 1 - INTERVAL:
                log.warning("the disk is %.1f s behind, and a crash would lose that much", seconds)
            with self._progress:
                self._handled += len(steps)
                if everything:
                    self._backlog -= unwritten_bytes
                    unwritten_bytes, last_written = 0, began
                self._progress.notify_all()

    def _sort(self, steps: list[Step]) -> None:
        for step in steps:
            keys = zip(step.episodes.tolist(), step.seeds.tolist(), strict=True)
            for row, (key, ended) in enumerate(zip(keys, step.ended.tolist(), strict=True)):
                if key not in self._running:
                    self._running[key] = Draft(self._store, self._journal)
                    self._drafts.append(self._running[key])
                draft = self._running.pop(key) if ended else self._running[key]
                draft.add(step, row, ended)

    def _write(self, draft: Draft, closing: bool) -> None:
        if draft.discarded or (closing and not draft.ended and not self.keep_unfinished):
            self._journal.forget(draft.facts.id)
            self._drafts.remove(draft)
            return
        draft.write()
        if draft.ended or closing:
            self._drafts.remove(draft)
            with self._progress:
                self.kept.append(draft.facts.entry(draft.steps))
                self.timing += draft.timing
                self._unsaved += 1
            self._saver.submit(self._attempt, self._save, draft.facts.id)
        elif self._real_time:
            # A program's steps can be repeated, and are not worth slowing it down for.
            self._saver.submit(self._attempt, self._journal.sync, draft.facts.id)

    def _save(self, episode_id: str) -> None:
        # After a failure the journal needs what room there is, and readers find episodes in it.
        if not self._failure and (episode := read_episode(self._journal.path(episode_id))):
            self._store.move_in(self._journal, episode)
        with self._progress:
            self._unsaved -= 1
            self._progress.notify_all()


def _size(step: Step) -> int:
    after = step.outcome.after
    arrays = [*after.observations.values(), *(after.states or {}).values()]
    return STEP_OVERHEAD + sum(array.nbytes for array in arrays)
