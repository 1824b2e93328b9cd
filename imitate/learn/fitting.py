"""One run of behaviour cloning, from settings to a policy file, as a person sees it."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from imitate.core import schema
from imitate.core.progress import log
from imitate.learn.checkpoint import identity
from imitate.learn.cloning import Cloning, Losses
from imitate.learn.defaults import resolve
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.description import describe
from imitate.learn.parent import Parent
from imitate.learn.selection import Trial
from imitate.learn.settings import TrainSettings
from imitate.learn.supervision import Supervisor, Upkeep
from imitate.learn.team import ALONE, Team
from imitate.learn.trainer import Trainer
from imitate.policy import stored
from imitate.policy.file import Origin, Source
from imitate.policy.network import Network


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
    is_finished: bool
    chosen: Trial | None
    """The trial whose weights the network has, if rollouts chose them."""

    def save(self, path: Path) -> None:
        stored.save(path, self.network, self.origin)


def fit(
    data: Demonstrations,
    given: TrainSettings,
    stop: threading.Event,
    *,
    quiet: bool = False,
    upkeep: Upkeep | None = None,
    team: Team = ALONE,
    parent: Parent | None = None,
) -> Fit:
    """Train until done, or until `stop` is set."""
    upkeep = upkeep or Upkeep()
    settings, architecture, recipe = resolve(given, data, parent)
    cloning = Cloning(data, settings, architecture, recipe, parent)
    say = log.debug if quiet else log.info
    for line in describe(cloning, data):
        say(line)
    if team.size > 1:
        say(f"processes  {team.size}, each with {recipe.batch_size:,} steps of every batch")
    trainer = Trainer(cloning.objective, cloning.batches, recipe, team)
    run = identity(schema.plain(settings), data.sources, team.size)
    supervisor = Supervisor(trainer, cloning.losses, upkeep, run)
    chosen = supervisor.run(stop, say)
    if settings.rollouts and not upkeep.judge:
        settings = replace(settings, rollouts=None)
    sources = tuple(_sources(data, cloning.held_out_episodes))
    learned = tuple(compress(data.fingerprints(), ~cloning.held_out_episodes[data.episodes]))
    origin = Origin(
        data.task, recipe.seed, sources, schema.plain(settings), trainer.updates, learned
    )
    origin = replace(origin, echoes=tuple(cloning.echoes))
    if parent:  # The policy names its parent, but only the settings file says where that is.
        origin = parent.passed_on(origin)
        settings = replace(settings, init=parent.pinned(parent.path.parent))
    outcome = supervisor.losses(), supervisor.is_finished, chosen
    return Fit(cloning.network, settings, origin, trainer.updates, trainer.seconds, *outcome)


def _sources(data: Demonstrations, held_out: np.ndarray) -> Iterator[Source]:
    first = 0
    for source in data.sources:
        own = slice(first, first := first + source.episodes)
        yield replace(source, held_out=tuple(compress(data.episode_ids[own], held_out[own])))
