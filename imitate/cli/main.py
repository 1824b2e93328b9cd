"""The `imitate` program: parse, call, print."""

import contextlib
import dataclasses
import json
import logging
import signal
import sys
from collections.abc import Iterator, Sequence

from cyclopts import CycloptsError

from imitate.cli import (  # noqa: F401 (they register)
    calibration_reports,
    data_reports,
    deploy_report,
    export_report,
    finetune_report,
    multiplying_reports,
    one_shot_report,
    profile_reports,
    reports,
    sim_robot_report,
    transfer_reports,
    viewing_reports,
)
from imitate.cli.layout import report
from imitate.cli.parser import parse
from imitate.commands.deploy_check import DeployCheck
from imitate.core.errors import InputError
from imitate.core.process import Interrupted, SafetyStop
from imitate.core.progress import log

DONE, BAD_INPUT, UNSAFE, INTERRUPTED = 0, 2, 3, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    try:
        with _at_the_terminal():
            return _run(sys.argv[1:] if arguments is None else arguments)
    except (InputError, CycloptsError, OSError) as error:
        print(f"error: {_printable(str(error))}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED


def _run(arguments: Sequence[str]) -> int:
    request = parse(arguments)
    if request is None:
        return DONE
    try:
        # Standard output is for the result alone, whatever a library or a plugin prints.
        with contextlib.redirect_stdout(sys.stderr):
            result, status = request.call(), DONE
    except Interrupted as interruption:
        result, status = interruption.result, INTERRUPTED
    except SafetyStop as stop:
        print(_printable(str(stop)), file=sys.stderr)
        result, status = stop.result, UNSAFE
    if isinstance(result, DeployCheck) and result.problems:
        status = BAD_INPUT
    if getattr(result, "rank", 0):  # Of the processes that train together, the first reports.
        return status
    if status == INTERRUPTED:
        print(Interrupted(result), file=sys.stderr)
    print(json.dumps(dataclasses.asdict(result)) if request.json else _printable(report(result)))
    return status


@contextlib.contextmanager
def _at_the_terminal() -> Iterator[None]:
    """Within the block, notes go to standard error and SIGTERM is as Ctrl-C."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Printable())
    level, propagate = log.level, log.propagate
    on_termination = signal.signal(signal.SIGTERM, signal.default_int_handler)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.propagate = propagate
        log.setLevel(level)
        log.removeHandler(handler)
        signal.signal(signal.SIGTERM, on_termination)


class _Printable(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _printable(record.getMessage())


def _printable(text: str) -> str:
    """Names from a file must not be able to drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
