"""What a run of behaviour cloning chose, as lines for a person."""

from collections.abc import Iterator

import numpy as np

from imitate.core.progress import counted
from imitate.learn.cloning import Cloning
from imitate.learn.demonstrations import Demonstrations

MOST_NAMED = 6


def describe(cloning: Cloning, data: Demonstrations) -> Iterator[str]:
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
