"""What happens between a run's updates: reports, curves, rollouts and checkpoints."""

import math
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import torch

from imitate.core.errors import InputError
from imitate.core.progress import log, progress_bar
from imitate.core.spec import Arrays
from imitate.learn.checkpoint import Checkpoint
from imitate.learn.cloning import Losses
from imitate.learn.curves import Curves
from imitate.learn.selection import Judge, Selection, Trial
from imitate.learn.trainer import Trainer

REPORTS = 5
CURVE_POINTS, MEASURED_POINTS = 200, 20
CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Upkeep:
    """What a long run wants. Of several processes, only the first is given any of it."""

    checkpoint: Checkpoint | None = None
    judge: Judge | None = None
    curves: Path | None = None


class Supervisor:
    """Resumes the run with this `identity`, if the checkpoint is of it, and sees it to its end."""

    def __init__(
        self,
        trainer: Trainer,
        measure: Callable[[], Losses],
        upkeep: Upkeep,
        identity: dict[str, str],
    ) -> None:
        self._trainer, self._measure, self._upkeep = trainer, measure, upkeep
        self._selection = Selection(trainer, upkeep.judge) if upkeep.judge else None
        self._state = trainer.state() | (self._selection.state() if self._selection else {})
        self._curves: Curves | None = None
        if upkeep.checkpoint and (saved := upkeep.checkpoint.resume(identity, self._arrays())):
            for name, live in self._state.items():
                live.copy_(torch.from_numpy(saved[name]))
            where = f"update {trainer.updates:,} ({trainer.done:.0%})"
            log.info(f"resuming   at {where}, from {upkeep.checkpoint.path}")
        trainer.team.require_same(repr(identity))
        self._saved_at = trainer.seconds

    @property
    def is_finished(self) -> bool:
        return self._trainer.done == 1 and not (self._selection and self._selection.is_due)

    def run(self, stop: threading.Event, say: Callable[[str], None]) -> Trial | None:
        """Leaves the module with the weights to save, and returns the trial that chose them."""
        trainer = self._trainer
        with ExitStack() as stack:
            if self._upkeep.curves:
                curves = Curves(self._upkeep.curves, trainer.updates)
                self._curves = stack.enter_context(closing(curves))
            bar = stack.enter_context(progress_bar("training", 100, "%"))

            def report(text: str) -> None:
                with bar.external_write_mode():
                    say(f"update {trainer.updates:>7,}  {text}")

            before = trainer.done
            self._try_out(report)  # One that was interrupted.
            for done in stack.enter_context(closing(trainer.run(stop))):
                if int(CURVE_POINTS * done) > int(CURVE_POINTS * before):
                    bar.update(int(100 * done) - bar.n)
                    self._observe(before, done, report)
                self._try_out(report)
                if trainer.seconds - self._saved_at >= CHECKPOINT_SECONDS:
                    self._save()
                before = done
            if not self.is_finished:
                self._save(stopped_at=trainer.updates)
        trainer.finish()
        if not (self._selection and self.is_finished):
            return None
        self._selection.apply()
        return self._selection.best

    def losses(self) -> Losses:
        with self._trainer.evaluating():
            losses = self._measure()
        self._require_finite(losses.training)
        return losses

    def _observe(self, before: float, done: float, report: Callable[[str], None]) -> None:
        trainer = self._trainer
        reports, measures = (int(n * done) > int(n * before) for n in (REPORTS, MEASURED_POINTS))
        reports = reports and done < 1
        if reports or (measures and self._curves):
            losses = self.losses()
            self._draw({"loss/training": losses.training, "loss/held out": losses.held_out})
            if reports:
                report(str(losses))
        if self._curves:
            rate = trainer.recipe.rate(before, trainer.updates - 1)
            self._draw({"loss/batch": trainer.loss.item(), "learning rate": rate})

    def _try_out(self, report: Callable[[str], None]) -> None:
        if self._selection and self._selection.is_due:
            self._require_finite(self._trainer.loss.item())
            if trial := self._selection.try_out():
                report(f"rollouts {trial.value:.3f}")
                self._draw({"rollouts": trial.value})

    def _draw(self, points: dict[str, float | None]) -> None:
        if self._curves:
            self._curves.add(self._trainer.updates, points)

    def _save(self, stopped_at: int | None = None) -> None:
        self._saved_at = self._trainer.seconds
        if self._upkeep.checkpoint:
            self._require_finite(self._trainer.loss.item())
            if self._curves:  # What comes before a checkpoint is never drawn again.
                self._curves.flush()
            self._upkeep.checkpoint.save(self._arrays(), stopped_at=stopped_at)

    def _arrays(self) -> Arrays:
        return {name: live.cpu().contiguous().numpy() for name, live in self._state.items()}

    def _require_finite(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise InputError(
                f"training diverged: the loss is {loss} after {self._trainer.updates} updates. "
                "Lower --learning-rate."
            )
