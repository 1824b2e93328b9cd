"""What a run of behaviour cloning chose, as lines for a person."""

from collections.abc import Iterator

import numpy as np

from imitate.core.progress import counted
from imitate.learn.cloning import Cloning
from imitate.learn.demonstrations import Demonstrations
from imitate.learn.mixing import robot_episodes

MOST_NAMED = 6


def describe(cloning: Cloning, data: Demonstrations) -> Iterator[str]:
    network, held_out = cloning.network, cloning.held_out_episodes
    shape, steps = network.architecture, len(data.actions)
    episodes = counted(len(held_out), "episode")
    yield f"data       {episodes} ({held_out.sum():,} held out), {counted(steps, 'step')}"
    if (real := robot_episodes(data)).any():
        drawn = data.lengths * cloning.repeats
        share = drawn[real[data.episodes]].sum() / drawn.sum()
        yield f"robot      {counted(real.sum(), 'episode')}, making {share:.0%} of every batch"
    if shape.inputs:
        yield f"inputs     {', '.join(chosen.text(data.spec) for chosen in shape.inputs)}"
    if shape.cameras:
        sizes = (
            f"{name} at {frames.shape[2]}×{frames.shape[1]}"
            for name, frames in data.pictures.items()
        )
        yield f"cameras    {', '.join(sizes)}; {shape.encoder} encoder"
    rotations = [f"action[{angle}]" for angle in shape.action_angles]
    rotations += [f"action[{first}:{first + 4}]" for first in shape.action_quaternions]
    rotations += [part.text(data.spec) for part in (*shape.angles, *shape.quaternions)]
    if rotations:
        yield f"rotations  {_some(rotations)}"
    if poses := [bearing.pose.text(data.spec) for bearing in shape.bearings]:
        yield f"poses      {_some(poses)}, with the robot's place in that frame"
    if anchors := [f"{anchor.observation}[{anchor.column}]" for anchor in shape.anchors]:
        yield f"actions    offsets from {_some(anchors)}"
    if cloning.constants:
        yield f"left out   {_some(cloning.constants)}: constant"
    if not np.ptp(data.actions, axis=0).any():
        yield "warning    the action never changes, so the policy will always give that one"
    if cloning.echoes:
        echoes = ", ".join(cloning.echoes)
        yield f"left out   {echoes}: an echo of the last action (--keep-echoes keeps it)"
    yield (
        f"network    {shape.trunk} {shape.depth}×{shape.width} on {cloning.device}; history "
        f"{shape.history}, chunk {shape.chunk}, execute {shape.execute}, blend {shape.blend}"
    )
    yield from cloning.transfer.lines() if cloning.transfer else ()
    yield f"objective  {network.head.objective}"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else ""
    return ", ".join(names[:MOST_NAMED]) + more
