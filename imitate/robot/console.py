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
from contextlib import closing, contextmanager, suppress

from imitate.core.process import STOP_SIGNALS, on_signals
from imitate.robot.driving.guard import HaltedError, Trigger
from imitate.robot.referee import FAILURE, READY, SUCCESS

INTERRUPTED = "interrupted"
KEYS = {"\n": READY, "s": SUCCESS, "f": FAILURE}
LEGEND = "Space stops the robot. s or f ends an episode as a success or a failure."
DESERTIONS = (signal.SIGHUP, signal.SIGTSTP)
"""A closed terminal and Ctrl-Z. They would leave the arm unheld, and `fg` would set it going."""
HUNG = 2.0
"""Seconds between looks for a policy that has not come back since the stop."""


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
        with suppress(termios.error):  # It may have been closed.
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
        is_told = stop.is_set() or any(n in numbers for n in (*STOP_SIGNALS, *DESERTIONS))
        return INTERRUPTED if is_told else None

    with closing(reader), closing(writer), on_signals(DESERTIONS, lambda *_: stop.set()):
        writer.setblocking(False)
        before = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        try:
            yield signalled
        finally:
            signal.set_wakeup_fd(before)


@contextmanager
def rescuing(is_stuck: Callable[[], bool]) -> Iterator[None]:
    """Raise HaltedError in the main thread whenever it is found stuck, so that a policy that hangs
    cannot keep a stopped run from being saved. Only a signal breaks into a wait."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    stuck, left = threading.get_ident(), threading.Event()

    def watch() -> None:
        while not left.wait(HUNG):
            if is_stuck():
                signal.pthread_kill(stuck, signal.SIGURG)  # Unhandled, it does nothing.

    def break_in(*_: object) -> None:
        if is_stuck():
            raise HaltedError("the policy hangs")

    with on_signals([signal.SIGURG], break_in):
        threading.Thread(target=watch, name="rescue", daemon=True).start()
        try:
            yield
        finally:
            left.set()
