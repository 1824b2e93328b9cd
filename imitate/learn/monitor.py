"""What a person sees of behaviour cloning while it runs."""

import threading
from collections.abc import Iterator

from imitate.core.progress import log, progress_bar
from imitate.learn.cloning import Cloning, Losses
from imitate.learn.demonstrations import Demonstrations

REPORTS = 5


def describe(cloning: Cloning, data: Demonstrations) -> Iterator[str]:
    network = cloning.network
    shape = network.architecture
    held_out = cloning.held_out_episodes.sum()
    episodes, steps = len(data.lengths), len(data.actions)
    yield f"data       {episodes:,} episodes ({held_out:,} held out), {steps:,} steps"
    yield f"inputs     {', '.join(chosen.text(data.spec) for chosen in shape.inputs)}"
    if cloning.echoes:
        echoes = ", ".join(cloning.echoes)
        yield f"left out   {echoes}, which echo the last action (--sparsity 0 keeps them)"
    yield (
        f"network    {shape.depth}×{shape.width} on {cloning.device}; sees {shape.history}, "
        f"predicts {shape.chunk} and executes {shape.execute} steps at a time"
    )
    yield f"objective  {network.head.objective}"


def run_with_progress(cloning: Cloning, stop: threading.Event) -> Losses:
    """Train until done or asked to stop, and return the final losses."""
    reported = 0
    with progress_bar("training", 100, "%") as bar:
        for done in cloning.run():
            if stop.is_set() or done >= 1:
                break
            bar.update(int(100 * done) - bar.n)
            if int(REPORTS * done) > reported:
                reported = int(REPORTS * done)
                with bar.external_write_mode():
                    log.info(f"update {cloning.updates:>7,}  {cloning.losses()}")
    return cloning.losses()
