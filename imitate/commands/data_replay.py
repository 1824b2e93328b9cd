"""`imitate data replay`"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np

from imitate.core.env import Env
from imitate.core.episode import Episode
from imitate.core.errors import InputError, require_between
from imitate.core.progress import log, progress_bar
from imitate.core.spec import conflicts
from imitate.envs.replay import Rerun, comparable, errors, replay

if TYPE_CHECKING:
    from imitate.data.dataset import Dataset

WORLDS = 32


@dataclass(frozen=True)
class EpisodeReplay:
    """An error is the largest difference in any number observed, in that number's own unit."""

    id: str
    steps: int
    """Fewer than were recorded if the task ended sooner."""
    started_from: str
    """A saved state, a rebuilt state or the seed."""
    success: bool | None
    recorded_success: bool | None
    start_error: float | None = None
    """Before any action. None, like what follows, if there is no observation to compare."""
    error: float | None = None
    error_in: str | None = None
    """The component that strayed furthest."""
    diverged_at: int | None = None
    """How many actions had run when the error first passed the tolerance, or the task ended."""


@dataclass(frozen=True)
class Replay:
    """None stands for what the task or the dataset does not say."""

    task: str
    episodes: int
    steps: int
    successes: int | None
    recorded_successes: int | None
    tolerance: float
    diverged: int | None
    median_error: float | None
    largest_error: float | None
    results: list[EpisodeReplay]
    """In the dataset's order."""


def data_replay(
    dataset: str | Path,
    /,
    *,
    task: str | None = None,
    mask: str | None = None,
    episodes: int | None = None,
    tolerance: float = 0.01,
    **reading: Any,
) -> Replay:
    """Run a dataset's actions in the simulator, and report divergence and success.

    Args:
        dataset: A dataset in any format.
        task: Where to run them, if not in the task that the dataset names.
        mask: Replay only the episodes in this mask.
        episodes: Replay only the first so many.
        tolerance: An episode has diverged once any number observed is this far from the recording.
    """
    from imitate.commands.recorded_task import recorded_task
    from imitate.data.opening import open_dataset, require_trainable

    require_between("episodes", episodes, 1, 1_000_000)
    require_between("tolerance", tolerance, 0, 1_000_000)
    opened = open_dataset(dataset, **reading)
    if not opened.spec.action.size:
        require_trainable(opened)  # This says how to name the actions.
    ids = opened.ids(mask)[:episodes]
    found = recorded_task(opened.path, opened.task, task)
    by_id = {}
    with (
        closing(found.make(max(1, min(len(ids), WORLDS)))) as env,
        progress_bar("replaying", len(ids), "episodes") as bar,
    ):
        try:
            _require_fit(opened, env)
            for rerun in replay(env, _playable(opened, ids)):
                by_id[rerun.id] = _compare(env, rerun, tolerance)
                bar.update()
        except InputError as error:
            raise InputError(f"cannot replay {opened.path} in {found.name}: {error}") from None
    if not by_id:
        raise InputError(f"{opened.path} has no actions to replay. Check the dataset and the mask.")

    results = [by_id[episode_id] for episode_id in ids if episode_id in by_id]
    measured = [result.error for result in results if result.error is not None]
    return Replay(
        task=found.name,
        episodes=len(results),
        steps=sum(result.steps for result in results),
        successes=_count([result.success for result in results]),
        recorded_successes=_count([result.recorded_success for result in results]),
        tolerance=tolerance,
        diverged=sum(result.diverged_at is not None for result in results) if measured else None,
        median_error=median(measured) if measured else None,
        largest_error=max(measured, default=None),
        results=results,
    )


def _require_fit(dataset: "Dataset", env: Env) -> None:
    vectors = {name: f for name, f in dataset.spec.observations.items() if f.kind != "image"}
    shared = {name: f for name, f in vectors.items() if name in env.spec.observations}
    cure = "A task file's [keys] can rename, cut and join a Gymnasium environment's observations."
    if found := conflicts(replace(dataset.spec, observations=shared), env.spec):
        raise InputError(
            f"in that task, {'; '.join(found[:3])}. Give --task the one that it was recorded in. "
            + cure
        )
    if absent := [name for name in vectors if name not in shared]:
        log.warning(f"not compared, since the task lacks them: {', '.join(absent)}. {cure}")


def _playable(dataset: "Dataset", ids: list[str]) -> Iterator[tuple[str, Episode]]:
    for episode_id in ids:
        episode = dataset.read(episode_id)
        if not np.isfinite(episode.actions).all():
            raise InputError(
                f"episode {episode_id} has actions that are NaN or infinite. Add --skip-bad."
            )
        if len(episode):
            yield episode_id, episode
        else:
            log.warning(f"left out episode {episode_id}, which has no actions")


def _compare(env: Env, rerun: Rerun, tolerance: float) -> EpisodeReplay:
    recorded, replayed = rerun.recorded, rerun.replayed
    result = EpisodeReplay(
        rerun.id, len(replayed), rerun.origin, replayed.success, recorded.success
    )
    tables, components = [], []
    for name in comparable(env, recorded):
        feature = env.spec.observations[name]
        tables.append(
            errors(feature, recorded.observations[name][:], replayed.observations[name][:])
        )
        components += [f"{name}[{label}]" for label in feature.names or range(feature.size)]
    if not tables:
        return result
    table = np.hstack([rows[: min(map(len, tables))] for rows in tables])
    if not np.isfinite(table).all():
        raise InputError(
            f"episode {rerun.id} has observations that are NaN or infinite. Add --skip-bad."
        )
    strayed = np.flatnonzero(table.max(axis=1) > tolerance).tolist()
    ended_early = [len(replayed)] if len(replayed) < len(recorded) else []
    return replace(
        result,
        start_error=float(table[0].max()),
        error=float(table.max()),
        error_in=components[table.max(axis=0).argmax()],
        diverged_at=min(strayed + ended_early, default=None),
    )


def _count(verdicts: list[bool | None]) -> int | None:
    judged = [verdict for verdict in verdicts if verdict is not None]
    return sum(judged) if judged else None
