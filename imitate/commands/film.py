"""The video of an evaluation."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from imitate.commands.player import Player
from imitate.core.env import Env, Start
from imitate.core.progress import progress_bar
from imitate.core.rollout import rollout
from imitate.core.spec import Array
from imitate.envs.overtime import with_time_for
from imitate.envs.task import Task
from imitate.envs.video import require_encoder, write_video

EPISODES = 3
LONGEST_CLIP = 1000
"""Steps shown of each episode."""
FRAME_RATE = 25.0
"""Faster tasks skip steps to stay near this. Tasks with no clock play at it."""
VERDICT_SECONDS = 0.6


def require_filmable(path: Path, env: Env) -> None:
    """Find out before evaluating whether pictures can be drawn and encoded."""
    require_encoder(path)
    env.reset(np.array([0]), [Start(0)])
    env.render(0)


def film(path: Path, task: Task, players: list[Player], starts: list[Start], sample: bool) -> None:
    """Run the first episodes again, one at a time. They are the ones that were evaluated."""
    starts = starts[:EPISODES]
    with closing(task.make(1)) as env:
        rate = env.spec.rate or FRAME_RATE
        stride = max(1, round(rate / FRAME_RATE))

        def clip(player: Player, number: int, start: Start) -> Iterator[tuple[Array, str]]:
            caption = f"{Path(player.name).name}  episode {number}"
            actor = player.actor(task, env, sample=sample)
            steps = rollout(with_time_for(actor, env), actor, [start])
            for count, step in zip(range(LONGEST_CLIP), steps, strict=False):
                if count % stride == 0:
                    yield env.render(0), caption
                if step.ended[0] and step.outcome.success is not None:
                    verdict = f"{caption}: {'success' if step.outcome.success[0] else 'failure'}"
                    yield from [(env.render(0), verdict)] * round(VERDICT_SECONDS * rate / stride)

        def clips() -> Iterator[tuple[Array, str]]:
            with progress_bar("filming", len(players) * len(starts), "episodes") as bar:
                for player in players:
                    for number, start in enumerate(starts, 1):
                        yield from clip(player, number, start)
                        bar.update()

        write_video(path, clips(), rate / stride)
