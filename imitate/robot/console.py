"""The operator's terminal: a question before anything moves, then keys and signals."""

import os
import select
import signal
import socket
import sys
import termios
import threading
import tty
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from imitate.robot.driving.guard import Trigger
from imitate.robot.referee import FAILURE, READY, SUCCESS

INTERRUPTED = "interrupted"
KEYS = {"\n": READY, "s": SUCCESS, "f": FAILURE}
LEGEND = "Space stops the robot. s or f ends an episode as a success or a failure."


def is_attended() -> bool:
    """Whether there is a terminal, and this program is the one that it talks to."""
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except (OSError, ValueError, AttributeError):
        return False


def is_confirmed(question: str) -> bool:
    """Only an answer that is typed after the question counts."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    print(f"{question} [yes/no] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@contextmanager
def keys(tell: Callable[[str], None]) -> Iterator[Trigger]:
    """Keys act as they are pressed. The trigger tells the referee's words, and stops at space."""
    terminal = sys.stdin.fileno()

    def pressed() -> str | None:
        if not select.select([terminal], [], [], 0)[0]:
            return None
        if not (typed := os.read(terminal, 64).decode(errors="ignore").lower()):
            return "the terminal was closed"
        if " " in typed:
            return "the operator pressed space"
        for key in filter(KEYS.__contains__, typed):
            tell(KEYS[key])
        return None

    before = termios.tcgetattr(terminal)
    tty.setcbreak(terminal)
    try:
        yield pressed
    finally:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, before)


@contextmanager
def interruptions(stop: threading.Event) -> Iterator[Trigger]:
    """A trigger for `stop`, and for the signals that set it.

    Python's handlers wait until the main thread is back from any long call into C, as a policy's
    may be. The wake-up socket is written at once.
    """
    if threading.current_thread() is not threading.main_thread():
        yield lambda: INTERRUPTED if stop.is_set() else None
        return
    reader, writer = socket.socketpair()

    def signalled() -> str | None:
        numbers = reader.recv(64) if select.select([reader], [], [], 0)[0] else b""
        is_told = stop.is_set() or signal.SIGINT in numbers or signal.SIGTERM in numbers
        return INTERRUPTED if is_told else None

    with closing(reader), closing(writer):
        writer.setblocking(False)
        before = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        try:
            yield signalled
        finally:
            signal.set_wakeup_fd(before)
