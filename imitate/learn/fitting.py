"""One run of behaviour cloning, from settings to a policy file, as a person sees it."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from imitate.core import schema
from imitate.core.errors import InputError
from imitate.core.progress import log, progress_bar
from imitate.learn.cloning import Cloning, Losses
from imitate.learn.defaults import resolve
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.description import describe
from imitate.learn.settings import TrainSettings
from imitate.learn.trainer import Trainer
from imitate.policy import stored
from imitate.policy.file import Origin, Source
from imitate.policy.network import Network

REPORTS = 5


@dataclass(frozen=True)
class Fit:
    network: Network
    settings: TrainSettings
    """As resolved."""
    origin: Origin
    updates: int
    seconds: float
    """Spent on the updates."""
    losses: Losses

    def save(self, path: Path) -> None:
        stored.save(path, self.network, self.origin)


def fit(
    data: Demonstrations, given: TrainSettings, stop: threading.Event, *, quiet: bool = False
) -> Fit:
    """Train until done, or until `stop` is set."""
    settings, architecture, recipe = resolve(given, data)
    cloning = Cloning(data, architecture, recipe, given.device)
    say = log.debug if quiet else log.info
    for line in describe(cloning, data):
        say(line)
    trainer, reported = Trainer(cloning.objective, cloning.batches, recipe), 0

    def losses() -> Losses:
        with trainer.evaluating():
            measured = cloning.losses()
        if not np.isfinite(measured.training):
            raise InputError(
                f"training diverged: the loss is {measured.training} after {trainer.updates} "
                "updates. Lower --learning-rate."
            )
        return measured

    with progress_bar("training", 100, "%") as bar:
        for done in trainer.run(stop):
            bar.update(int(100 * done) - bar.n)
            if REPORTS > int(REPORTS * done) > reported:
                reported = int(REPORTS * done)
                with bar.external_write_mode():
                    say(f"update {trainer.updates:>7,}  {losses()}")
    trainer.finish()
    sources = tuple(_sources(data, cloning.held_out_episodes))
    learned = tuple(compress(data.fingerprints(), ~cloning.held_out_episodes[data.episodes]))
    origin = Origin(
        data.task, recipe.seed, sources, schema.plain(settings), trainer.updates, learned
    )
    return Fit(
        cloning.network, settings, origin, trainer.updates, max(trainer.seconds, 1e-9), losses()
    )


def _sources(data: Demonstrations, held_out: np.ndarray) -> Iterator[Source]:
    first = 0
    for source in data.sources:
        own = slice(first, first := first + source.episodes)
        yield replace(source, held_out=tuple(compress(data.episode_ids[own], held_out[own])))
