"""One run of behaviour cloning, from settings to a policy file, as a person sees it."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from imitate.core import schema
from imitate.core.progress import counted, log, progress_bar
from imitate.learn.cloning import Cloning, Losses
from imitate.learn.defaults import resolve
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.settings import TrainSettings
from imitate.policy import stored
from imitate.policy.file import Origin, Source
from imitate.policy.network import Network

REPORTS = 5
MOST_NAMED = 6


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
    for line in _describe(cloning, data):
        say(line)
    reported, began = 0, time.perf_counter()
    with progress_bar("training", 100, "%") as bar:
        for done in cloning.run():
            if stop.is_set() or done >= 1:
                break
            bar.update(int(100 * done) - bar.n)
            if int(REPORTS * done) > reported:
                reported = int(REPORTS * done)
                with bar.external_write_mode():
                    say(f"update {cloning.updates:>7,}  {cloning.losses()}")
    seconds = time.perf_counter() - began
    sources = tuple(_sources(data, cloning.held_out_episodes))
    learned = tuple(compress(data.fingerprints(), ~cloning.held_out_episodes[data.episodes]))
    origin = Origin(
        data.task, recipe.seed, sources, schema.plain(settings), cloning.updates, learned
    )
    return Fit(cloning.network, settings, origin, cloning.updates, seconds, cloning.losses())


def _sources(data: Demonstrations, held_out: np.ndarray) -> Iterator[Source]:
    first = 0
    for source in data.sources:
        own = slice(first, first := first + source.episodes)
        yield replace(source, held_out=tuple(compress(data.episode_ids[own], held_out[own])))


def _describe(cloning: Cloning, data: Demonstrations) -> Iterator[str]:
    network, held_out = cloning.network, cloning.held_out_episodes
    shape, steps = network.architecture, len(data.actions)
    episodes = counted(len(held_out), "episode")
    yield f"data       {episodes} ({held_out.sum():,} held out), {counted(steps, 'step')}"
    yield f"inputs     {', '.join(chosen.text(data.spec) for chosen in shape.inputs)}"
    if constants := cloning.constants:
        more = f" and {len(constants) - MOST_NAMED} more" if constants[MOST_NAMED:] else ""
        yield f"left out   {', '.join(constants[:MOST_NAMED])}{more}: constant"
    if not np.ptp(data.actions, axis=0).any():
        yield "warning    the action never changes, so the policy will always give that one"
    if cloning.echoes:
        echoes = ", ".join(cloning.echoes)
        yield f"left out   {echoes}: an echo of the last action (--sparsity 0 keeps it)"
    yield (
        f"network    {shape.depth}×{shape.width} on {cloning.device}; history {shape.history}, "
        f"chunk {shape.chunk}, execute {shape.execute}"
    )
    yield f"objective  {network.head.objective}"
