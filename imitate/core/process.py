"""What the operating system gives this process: cores and requests to stop."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import takewhile
from typing import Any, TypeVar

Item = TypeVar("Item")

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a command, and `result` describes the work that it saved."""

    def __init__(self, result: Any) -> None:
        super().__init__("interrupted; the work so far is saved")
        self.result = result


class SafetyStop(Exception):  # noqa: N818 (it is the term of the trade)
    """A fault made a robot hold, and `result` describes the work that was saved."""

    def __init__(self, reason: str, result: Any) -> None:
        super().__init__(f"stopped for safety: {reason}")
        self.result = result


def cores() -> int:
    """The cores that this process may use, which under Slurm are fewer than the machine's."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Make Ctrl-C and SIGTERM set an event, so that work can stop where it is safe to."""
    requested = threading.Event()
    with on_signals(STOP_SIGNALS, lambda *_: requested.set()):
        yield requested


def interruptible() -> AbstractContextManager[None]:
    """Make both raise KeyboardInterrupt, even within `stop_requests`, as a question needs."""
    return on_signals(STOP_SIGNALS, signal.default_int_handler)


@contextmanager
def on_signals(numbers: Iterable[int], handler: Callable[..., object]) -> Iterator[None]:
    """It does nothing outside the main thread, the only one that Python lets handle signals."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = numbers if in_main_thread else ()
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def until(stop: threading.Event, items: Iterable[Item]) -> Iterator[Item]:
    return takewhile(lambda _: not stop.is_set(), items)
