"""`imitate data render`"""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from imitate.core.env import Env, Start
from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.spec import Arrays
from imitate.envs.cameras import parse_names, parse_size, with_cameras
from imitate.envs.replay import is_own_state

WORLDS = 32
MOST_BYTES = 2**31
"""Of the new images of one episode, which are held in memory."""


@dataclass(frozen=True)
class Rendering:
    dataset: str
    episodes: int
    steps: int
    cameras: tuple[str, ...]


def data_render(
    dataset: str | Path,
    dest: str | Path,
    /,
    *,
    cameras: str,
    image_size: str | int = "96",
    task: str | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> Rendering:
    """Draw a dataset's simulator states through other cameras, into a new dataset.

    Args:
        dataset: Episodes recorded in a MuJoCo task. They are left as they are.
        dest: The folder or .hdf5 file to make. It gets the whole episodes, masks and marks.
        cameras: The cameras to add or draw again, with commas between them.
        image_size: The side of a square image in pixels, or WIDTHxHEIGHT as in 160x120.
        task: Whose scene to draw, if not that of the task which the dataset names.
        overwrite: Replace a dataset that is at DEST already, once the new one is complete.
    """
    from imitate.commands.recorded_task import recorded_task
    from imitate.data.opening import open_dataset
    from imitate.data.writing import write_dataset

    names, size = parse_names(cameras), parse_size(image_size)
    if not names:
        raise InputError("no camera is named. Give one or more, as in --cameras front,wrist.")
    source = open_dataset(dataset, **reading)
    found = recorded_task(source.path, source.task, task)
    steps = [entry.steps for entry in source.entries]
    with closing(found.make(WORLDS)) as scene:
        env = with_cameras(scene, names, size)
        images = {name: env.spec.observations[name] for name in names}
        if (needed := (max(steps) + 1) * sum(f.size for f in images.values())) > MOST_BYTES:
            raise InputError(
                f"the longest episode's images would take {needed:,} bytes, and the limit is "
                f"{MOST_BYTES:,}. Choose a smaller --image-size, or fewer cameras at a time."
            )

        def drawn(episode_id: str) -> Episode:
            episode = source.read(episode_id)
            try:
                observations = {**episode.observations, **_draw(env, episode, names)}
            except InputError as error:
                raise InputError(f"{source.path}: episode {episode_id}: {error}") from None
            return replace(episode, observations=observations)

        spec = replace(source.spec, observations=source.spec.observations | images)
        redrawn = replace(source, spec=spec, task=found.name, load=drawn)
        write_dataset(redrawn, Path(dest), "hdf5", overwrite=overwrite)
    return Rendering(str(dest), len(steps), sum(steps), names)


def _draw(env: Env, episode: Episode, cameras: Sequence[str]) -> Arrays:
    if not episode.states or not is_own_state(env, episode.states):
        raise InputError(
            "it holds no states saved from this task, so there is nothing to draw. Give episodes "
            "that `imitate record` made in a MuJoCo task, and with --task, one like it."
        )
    rows = min(map(len, episode.states.values()))
    images = {
        name: np.empty((rows, *env.spec.observations[name].shape), np.uint8) for name in cameras
    }
    for first in range(0, rows, env.size):
        steps = np.arange(first, min(first + env.size, rows))
        starts = [Start(episode.seed or 0, episode.state_at(step)) for step in steps.tolist()]
        seen = env.reset(steps - first, starts).observations
        for name in cameras:
            images[name][steps] = seen[name]
    return images
