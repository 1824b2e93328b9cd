"""The files of one `imitate finetune`, and the curve that it shows while it runs."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from imitate.commands.figures import require_png
from imitate.commands.finetune_material import Material, Trainee, digest
from imitate.core import schema
from imitate.core.errors import InputError
from imitate.core.files import reading, require_writable, write_bytes
from imitate.core.progress import log
from imitate.core.spec import Arrays
from imitate.finetuning.judging.playoff import Candidate
from imitate.finetuning.judging.point import Point, sparkline
from imitate.finetuning.methods import Method
from imitate.learn.checkpoint import Checkpoint, identity
from imitate.policy import corrected_file
from imitate.policy.corrected import Layer
from imitate.policy.file import read_policy

SECONDS_BETWEEN_SAVES, SECONDS_BETWEEN_NOTES = 30, 10
PATIENCE = 20
"""Saving never takes more than one part in so many of the time."""


class Output:
    """Finds out at once, before any work, whether the files can be written."""

    def __init__(
        self, path: Path, trainee: Trainee, inputs: Sequence[str | Path], *, overwrite: bool
    ) -> None:
        self.path, self._trainee, self.parent = path, trainee, trainee.ancestor.sha256
        self.picture = path.with_name(f"{path.name.removesuffix('.safetensors')}.finetune.png")
        require_writable(path, overwrite=True)
        for given in map(Path, [trainee.path, *inputs]):
            if path.exists() and given.exists() and path.samefile(given):
                raise InputError(f"writing {path} would lose an input. Choose another --out.")
        with reading(trainee.path):
            self._original = trainee.path.read_bytes()
        self.checkpoint = Checkpoint(path, overwrite=overwrite)
        is_resumed = self.checkpoint.path.exists()
        self._is_ours = not path.exists() or (is_resumed and self._holds_unfinished())
        require_writable(path, overwrite=overwrite or self._is_ours)
        require_png(self.picture, overwrite=overwrite or is_resumed)

    def _holds_unfinished(self) -> bool:
        """Whether the file is what the checkpoint's run kept there."""
        try:
            origin = read_policy(self.path)[0].origin
        except InputError:
            return False
        is_unfinished = bool(origin.finetuning and origin.finetuning.get("unfinished"))
        is_child = origin.parent is not None and origin.parent.sha256 == self.parent
        return (is_unfinished and is_child) or digest(self.path) == self.parent

    def write(
        self, best: Candidate | None, material: Material, settings: dict[str, Any], finished: bool
    ) -> None:
        trainee = self._trainee
        if best:
            before = trainee.policy.origin
            progress = {"env_steps": best.env_steps} | ({} if finished else {"unfinished": True})
            origin = replace(
                before,
                task=None if trainee.told else trainee.task.name,
                seed=settings["seed"],
                datasets=material.sources,
                learned=tuple(dict.fromkeys([*before.learned, *material.fingerprints])),
                parent=trainee.ancestor,
                finetuning=settings | progress,
            )
            layers = (*trainee.stack.layers, Layer(best.correction, trainee.told))
            corrected_file.save(self.path, replace(trainee.stack, layers=layers), origin)
        elif finished or self._is_ours:  # Ctrl-C may be someone regretting --overwrite.
            write_bytes(self.path, self._original)
        else:
            return
        self._is_ours = True

    @property
    def is_written(self) -> bool:
        return self._is_ours and self.path.exists()


class Keeper:
    """Saves a run as it goes, and shows its curve on a progress bar."""

    def __init__(
        self, output: Output, material: Material, settings: dict[str, Any], bar: Any
    ) -> None:
        self._output, self._material, self._settings, self._bar = output, material, settings, bar
        bar.bar_format = "{desc}: {n_fmt} of {total_fmt} s |{bar}|{postfix}"
        bar.clear()  # Until there is a curve, since the set-up has notes to print.
        self._best: Candidate | None = None
        self._saved_at = self._noted_at = self._saving_seconds = 0.0
        self._has_begun = False

    def resume(self, method: Method, expected: Arrays) -> Arrays | None:
        self._settings |= {"method": method.name, **schema.plain(method.settings)}
        # The budget may be changed on the way.
        fixed = {k: v for k, v in self._settings.items() if k not in ("minutes", "steps")}
        run = identity(fixed | {"the policy": self._output.parent[:12]}, self._material.sources, 1)
        saved = self._output.checkpoint.resume(run, expected)
        self._has_begun = True
        return saved

    def is_due(self, best: Candidate | None) -> bool:
        wait = 0 if best is not self._best else SECONDS_BETWEEN_SAVES
        return time.perf_counter() - self._saved_at > max(wait, PATIENCE * self._saving_seconds)

    def save(self, arrays: Arrays, best: Candidate | None) -> None:
        began = time.perf_counter()
        self._output.checkpoint.save(arrays)
        if best is not self._best or not self._output.is_written:
            self._output.write(best, self._material, self._settings, finished=False)
        self._best, self._saved_at = best, time.perf_counter()
        self._saving_seconds = self._saved_at - began

    def finish(self, best: Candidate | None, *, interrupted: bool) -> bool:
        """Whether a policy is saved. A run that never got to resume leaves the files alone."""
        checkpoint = self._output.checkpoint
        if not self._has_begun and (interrupted or checkpoint.path.exists()):
            return False
        self._output.write(best, self._material, self._settings, finished=not interrupted)
        if not interrupted:
            checkpoint.remove()
        return self._output.is_written

    def show(self, curve: Sequence[Point]) -> None:
        latest = curve[-1]
        self._bar.set_postfix_str(f"{sparkline(curve)} {latest}", refresh=False)
        self._bar.update(min(int(latest.seconds), self._bar.total) - self._bar.n)
        if self._bar.disable and time.perf_counter() - self._noted_at > SECONDS_BETWEEN_NOTES:
            self._noted_at = time.perf_counter()
            log.info(f"{latest.seconds:6.0f} s   {latest}")

    def warn(self, message: str) -> None:
        self._bar.clear()
        log.warning(f"warning    {message}")
