"""The file from which an unfinished run carries on: safetensors, with a JSON header."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import safetensors
import safetensors.numpy

from imitate.core import schema
from imitate.core.errors import InputError
from imitate.core.files import require_writable, write_bytes, writing
from imitate.core.progress import log
from imitate.core.spec import Arrays
from imitate.policy.file import Source, read_policy

HEADER_KEY = "imitate-checkpoint-1"
MAY_CHANGE = ("device", "eager")
"""A pre-empted job may come back on other hardware."""


def identity(settings: dict[str, Any], data: Iterable[Source], processes: int) -> dict[str, str]:
    """All that must be the same for one run to continue another, as text."""
    kept = {name: json.dumps(value) for name, value in settings.items() if name not in MAY_CHANGE}
    digests = ", ".join(source.sha256[:12] for source in data)
    return {"the data": digests, "the number of processes": str(processes)} | kept


@dataclass(frozen=True)
class Header:
    run: dict[str, str]
    """Its `identity`."""
    stops: tuple[int, ...] = ()
    """The updates at which it was interrupted, and so saved a policy as it stood."""


class Checkpoint:
    """That of the run which writes `policy`. Unless `overwrite`, another run's is left alone."""

    def __init__(self, policy: Path, *, overwrite: bool) -> None:
        stem = policy.name.removesuffix(".safetensors")
        self.path = policy.with_name(f"{stem}.checkpoint.safetensors")
        self._overwrite, self._header = overwrite, Header({})
        require_writable(self.path, overwrite=True)
        if self.path.exists():
            try:
                with safetensors.safe_open(self.path, "numpy") as file:
                    text = (file.metadata() or {})[HEADER_KEY]
                self._header = schema.parse_json(Header, text, self.path)
            except (safetensors.SafetensorError, KeyError, InputError):
                self._give_up("is damaged, or is no checkpoint of this Imitate", "Move it")

    def resume(self, run: dict[str, str], expected: Arrays) -> Arrays | None:
        """What `run` last saved, if anything. It has arrays shaped as the `expected` ones."""
        found, self._header = self._header, Header(run)
        if not found.run:
            return None
        cure = "Repeat that run's command to finish it, delete the checkpoint"
        if name := next((n for n in run | found.run if run.get(n) != found.run.get(n)), None):
            then, now = (own.get(name, "unset") for own in (found.run, run))
            self._give_up(f"is of an unfinished run where {name} was {then}, not {now}", cure)
            return None
        saved = safetensors.numpy.load_file(self.path)
        if any(name not in saved or saved[name].shape != a.shape for name, a in expected.items()):
            self._give_up("is of an unfinished run with another network", cure)
            return None
        self._header = found
        return saved

    def save(self, arrays: Arrays, *, stopped_at: int | None = None) -> None:
        """A failure only warns, since the run may yet finish or find room later."""
        if stopped_at is not None:
            self._header = replace(self._header, stops=(*self._header.stops, stopped_at))
        metadata = {HEADER_KEY: schema.to_json(self._header)}
        try:
            write_bytes(self.path, safetensors.numpy.save(arrays, metadata))
        except InputError as error:
            log.warning(f"warning    no checkpoint was saved: {error}")

    def left(self, policy: Path) -> bool:
        """Whether that is the unfinished policy which this checkpoint's run saved as it stopped."""
        if not self._header.stops:
            return False
        try:
            origin = read_policy(policy)[0].origin
        except InputError:
            return False
        run = self._header.run
        own = identity(origin.training, origin.datasets, int(run["the number of processes"]))
        return own == run and origin.updates in self._header.stops

    def remove(self) -> None:
        with writing(self.path):
            self.path.unlink(missing_ok=True)

    def _give_up(self, problem: str, cure: str) -> None:
        if not self._overwrite:
            raise InputError(
                f"{self.path} {problem}. {cure}, choose another name for --out, or add --overwrite "
                "to start afresh."
            )
        log.warning(f"warning    {self.path} {problem}; starting afresh, and replacing it")
