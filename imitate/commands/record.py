"""`imitate record`"""

import re
import shutil
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

from imitate.core import seeds
from imitate.core.episode import collect
from imitate.core.errors import InputError, require_between
from imitate.core.files import writing
from imitate.core.process import Interrupted, stop_requests
from imitate.core.progress import log, progress_bar
from imitate.core.rollout import rollout

# Fixed, so that the order of a dataset's episodes does not depend on the machine.
WORLDS = 32
SINGLE_FILE_SUFFIXES = (".hdf5", ".h5")


@dataclass(frozen=True)
class Recording:
    """What one run added to a dataset."""

    dataset: str
    episodes: int
    steps: int
    successes: int | None
    """None if the task has no success rule."""


def record(
    task: str,
    dataset: str | Path | None = None,
    /,
    *,
    by: str | Path = "expert",
    episodes: int = 100,
    seed: int = 0,
) -> Recording:
    """Record demonstrations of a task. Running it again adds new episodes.

    Args:
        task: A name from `imitate tasks`, gym:ID, or a task file.
        dataset: The folder to add to, by default datasets/TASK. A name ending in .hdf5 makes one
            file, which cannot be added to later.
        by: Who demonstrates: expert, or a policy file.
        episodes: How many to record. Failures are kept, and marked as such.
        seed: Decides the starts. Those that the dataset already has are passed over.
    """
    from imitate.commands.player import find_player
    from imitate.data.locks import claim_seed, lock
    from imitate.data.opening import open_dataset
    from imitate.data.store import Store, pack, prepare_folder
    from imitate.envs.catalogue import find_task

    require_between("episodes", episodes, 1, 1_000_000)
    require_between("seed", seed, 0, seeds.LARGEST)
    found, player = find_task(task), find_player(by)
    default = Path("datasets", re.sub(r"[^\w-]+", "-", Path(task).name.removesuffix(".toml")))
    path = Path(dataset or default)
    folder = _folder_for(path)

    lengths: list[int] = []
    verdicts: list[bool | None] = []
    with ExitStack() as held:
        env = held.enter_context(closing(found.make(min(episodes, WORLDS))))
        actor = player.actor(found, env)
        prepare_folder(folder)
        if folder != path and not held.enter_context(lock(folder, "packing", wait=False)):
            raise InputError(f"another recorder is writing {path}. Give a new name, or a folder.")
        if (free_seed := held.enter_context(claim_seed(folder, seed))) != seed:
            log.info(f"another recorder has --seed {seed} here, so this one takes {free_seed}")
        store = Store(folder, env.spec, found.name)
        recorded = {entry.seed for entry in store.earlier}
        starts = seeds.starts(seeds.Purpose.RECORDING, free_seed)
        unseen = islice((start for start in starts if start.seed not in recorded), episodes)
        stop = held.enter_context(stop_requests())
        bar = held.enter_context(progress_bar("recording", episodes, "episodes"))
        steps = takewhile(lambda _: not stop.is_set(), rollout(env, actor, unseen))
        try:
            for episode in collect(steps):
                store.append(episode)
                lengths.append(len(episode))
                verdicts.append(episode.success)
                bar.update()
            if folder != path and (lengths or recorded):
                pack(open_dataset(folder), path)
        except InputError as error:
            if not lengths:
                raise
            saved = f"The {len(lengths):,} episodes finished before that are in {folder}."
            raise InputError(f"{error} {saved}") from error
        if folder != path:
            shutil.rmtree(folder)
    judged = [verdict for verdict in verdicts if verdict is not None]
    result = Recording(str(path), len(lengths), sum(lengths), sum(judged) if judged else None)
    if stop.is_set():
        raise Interrupted(result)
    return result


def _folder_for(path: Path) -> Path:
    """HDF5 does not survive a kill, so even a single file begins as a folder."""
    with writing(path):
        if path.is_file():
            raise InputError(
                f"{path} is a file, and only folders can be added to. Give a new name."
            )
        is_single_file = path.suffix.lower() in SINGLE_FILE_SUFFIXES and not path.is_dir()
    return path.with_name(f"{path.name}.parts") if is_single_file else path
