"""Predicting the next chunk on another thread, while a control loop plays the last one."""

import atexit
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from queue import SimpleQueue

import numpy as np

from imitate.core.spec import Array

WAITING = 0.5
"""The share of a period for which a step may wait on a prediction."""
PARTING = 3.0
"""Seconds for which a program that ends waits on a prediction, since torch dislikes being left."""

Prediction = tuple[Array, Array]
"""Chunks, as (1, steps, numbers), and the insights that they came from."""

control_period = ContextVar[float | None]("control_period", default=None)


@contextmanager
def predicting_beside(period: float) -> Iterator[None]:
    """Every ChunkActor of one world that is made within the block, however it is wrapped, will
    keep up with a loop of this many seconds a step."""
    token = control_period.set(period)
    try:
        yield
    finally:
        control_period.reset(token)


class Overlap:
    """A prediction that is quick is waited for, so its actions are those of a simulation. During a
    slow one the old chunk plays on past `execute`, and the new one then joins at the action that
    is meant for that step. Only if the old chunk runs out does the loop have to wait.
    """

    def __init__(self, period: float, execute: int) -> None:
        self._waiting, self._execute = WAITING * period, execute
        self._worker = _Worker()
        self._pending: Future[Prediction] | None = None
        self._seconds = self._began = 0.0
        """Those that the last prediction took, and the time at which the latest began."""
        self._playing: Prediction = np.zeros((1, 0, 0)), np.zeros(0)
        self._made_for = self._asked_at = 0
        """The steps whose observations gave the chunk, and the latest prediction."""

    def is_due(self, step: int) -> bool:
        """Whether this step may begin a prediction."""
        return step == 0 or step - self._asked_at >= self._execute

    def at(
        self, step: int, prepare: Callable[[Array | None], Callable[[], Prediction]]
    ) -> tuple[Prediction, int]:
        """The prediction to play at this step, and the position in its chunk.

        `prepare` copies what the step observes, and gives the work of predicting from it. It is
        passed the old chunk, if any, placed as if exactly `execute` of it had been played.
        """
        if step == 0:
            self._pending = None
        self._collect(step)
        if self._pending is None and self.is_due(step):
            old = self._playing[0]
            shifted = np.arange(old.shape[1]) + step - self._made_for - self._execute
            work = prepare(old.take(shifted, axis=1, mode="clip") if step else None)
            self._asked_at, self._began = step, time.monotonic()
            self._pending = self._worker.submit(partial(self._timed, work))
            self._collect(step)
        return self._playing, step - self._made_for

    def _collect(self, step: int) -> None:
        if self._pending is None:
            return
        # Waiting in vain would only make this step's command late.
        if abs(self._began + self._seconds - time.monotonic()) < self._waiting:
            wait([self._pending], self._waiting)
        is_spent = step == 0 or step - self._made_for >= self._playing[0].shape[1]
        if self._pending.done() or is_spent:
            self._playing, self._made_for = self._pending.result(), self._asked_at
            self._pending = None

    def _timed(self, work: Callable[[], Prediction]) -> Prediction:
        began = time.monotonic()
        prediction = work()
        self._seconds = time.monotonic() - began
        return prediction


class _Worker:
    """An executor's thread, if it hung, would keep the program from ever ending."""

    def __init__(self) -> None:
        self._jobs = jobs = SimpleQueue[Callable[[], None] | None]()
        thread = threading.Thread(target=_work, args=[jobs], name="inference", daemon=True)
        thread.start()
        weakref.finalize(self, jobs.put, None)
        atexit.register(thread.join, PARTING)
        atexit.register(jobs.put, None)  # The last to be registered runs first.

    def submit(self, work: Callable[[], Prediction]) -> Future[Prediction]:
        future = Future[Prediction]()

        def job() -> None:
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        self._jobs.put(job)
        return future


def _work(jobs: SimpleQueue[Callable[[], None] | None]) -> None:
    while job := jobs.get():
        job()
        del job  # It refers to the worker, whose end is what ends this thread.
