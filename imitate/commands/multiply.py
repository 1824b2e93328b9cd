"""`imitate multiply`"""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from imitate.core import seeds
from imitate.core.errors import InputError, require_between
from imitate.core.process import Interrupted, stop_requests
from imitate.core.progress import progress_bar


@dataclass(frozen=True)
class Multiplication:
    """What one run added to a dataset."""

    dataset: str
    task: str
    episodes: int
    """All of them are successes."""
    attempts: int
    steps: int
    demonstrations: int
    """Those that it was made from."""


def multiply(
    source: str | Path,
    dataset: str | Path,
    /,
    *,
    episodes: int = 200,
    task: str | None = None,
    cameras: str | None = None,
    image_size: str | int = "96",
    noise: float = 1.0,
    seed: int = 0,
) -> Multiplication:
    """Make many successful demonstrations from a few, with the objects in new places.

    Args:
        source: A .safetensors policy, such as `imitate one-shot` makes, or a dataset of one or more
            demonstrations in a simulated task.
        dataset: The folder to add to. A name ending in .hdf5 makes one file.
        episodes: How many successes to add. Failed attempts are not kept.
        task: An arm or Fetch task, or a task file. By default, the one that the source names.
        cameras: Names with commas between them, or none. By default, the task's own.
        image_size: The side of a square image in pixels, or WIDTHxHEIGHT as in 160x120.
        noise: How much the arm is disturbed, so that `imitate train` learns to recover. At 0 the
            recorded actions are the ones to learn, as other toolkits expect.
        seed: Decides the starts, none of which `imitate eval` ever uses.
    """
    from imitate.commands.multiply_source import open_source
    from imitate.commands.recording_session import recording_session
    from imitate.commands.stage import staged
    from imitate.data.formats.folder import episode_ids
    from imitate.envs.overtime import with_time_for
    from imitate.multiplying.demonstrator import Demonstrator
    from imitate.multiplying.scenes import scene_of
    from imitate.multiplying.segments import cut
    from imitate.multiplying.sifting import Sieve

    require_between("episodes", episodes, 1, 1_000_000)
    require_between("noise", noise, 0, 3)
    require_between("seed", seed, 0, seeds.LARGEST)
    opened, path = open_source(source, task), Path(dataset)
    found = opened.task

    with ExitStack() as held:
        bare, env = held.enter_context(staged(found, episodes, cameras, image_size))
        scene = scene_of(bare, found.name)
        needed = replace(env.spec, observations={n: env.spec.observations[n] for n in scene.reads})
        sights = (
            scene.see({name: shown.observations[name][:] for name in scene.reads})
            for shown in opened.demonstrations(needed, seed)
        )
        if not (plans := [plan for sight in sights if (plan := cut(sight, scene.things))]):
            raise InputError(
                f"{source} neither grasps one of the task's objects nor ends at one, so no part "
                "of its motion can move with them. Give a demonstration that does."
            )
        actor = Demonstrator(plans, scene, noise)
        stop = held.enter_context(stop_requests())
        session = held.enter_context(recording_session(path, env.spec, found.name, seed=seed))
        recorder, sieve = session.recorder, Sieve(earlier=len(episode_ids(path)))
        recorder.keep_unfinished = False
        bar = held.enter_context(progress_bar("multiplying", episodes, "episodes"))
        for step in sieve.steps(with_time_for(actor, env), actor, session.starts, episodes):
            recorder.add(step)
            bar.update(len(recorder.kept) - bar.n)
            if stop.is_set():
                break

    steps = sum(entry.steps for entry in recorder.kept)
    made = len(recorder.kept)
    result = Multiplication(str(path), found.name, made, sieve.attempts, steps, len(plans))
    if stop.is_set():
        raise Interrupted(result)
    return result
