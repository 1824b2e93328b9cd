"""Opening a dataset for recording, for every command that records."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from imitate.core import seeds
from imitate.core.env import Start
from imitate.core.errors import InputError
from imitate.core.files import writing
from imitate.core.progress import log
from imitate.core.spec import Spec
from imitate.data import hdf5
from imitate.data.locks import claim_seed, lock
from imitate.data.opening import open_dataset
from imitate.data.recorder import Recorder
from imitate.data.store import Store, pack, prepare_folder


@dataclass(frozen=True)
class Session:
    recorder: Recorder
    starts: Iterator[Start]
    """Endless, without those that the dataset has or that another recorder will use."""
    recovered: int
    """Partial episodes that were found in the journals of recorders that died."""


@contextmanager
def recording_session(
    path: Path, spec: Spec, task: str | None, *, seed: int = 0, real_time: bool = False
) -> Iterator[Session]:
    """Add to the folder `path`, or make a single file if its name ends in .hdf5."""
    folder = _folder_for(path)
    prepare_folder(folder)
    with ExitStack() as held:
        if folder != path and not held.enter_context(lock(folder, "packing", wait=False)):
            raise InputError(f"another recorder is writing {path}. Give a new name, or a folder.")
        if (free_seed := held.enter_context(claim_seed(folder, seed))) != seed:
            log.info(f"another recorder has --seed {seed} here, so this one takes {free_seed}")
        store = Store(folder, spec, task)
        if recovered := sum(entry.partial for entry in store.recovered):
            log.info(f"recovered {recovered:,} unfinished episodes, and marked them as partial")
        recorded = {entry.seed for entry in store.earlier if not entry.partial}
        starts = seeds.starts(seeds.Purpose.RECORDING, free_seed)
        recorder = Recorder(store, real_time=real_time)
        try:
            with recorder:
                yield Session(recorder, (s for s in starts if s.seed not in recorded), recovered)
            if folder != path and (recorder.kept or store.earlier):
                pack(open_dataset(folder), path)
        except InputError as error:
            if not (finished := sum(not entry.partial for entry in recorder.kept)):
                raise
            saved = f"The {finished:,} episodes finished before that are in {folder}."
            raise InputError(f"{error} {saved}") from error
        if folder != path:
            shutil.rmtree(folder)


def _folder_for(path: Path) -> Path:
    """HDF5 does not survive a kill, so even a single file begins as a folder."""
    with writing(path):
        if path.is_file():
            raise InputError(
                f"{path} is a file, and only folders can be added to. Give a new name."
            )
        is_single_file = path.suffix.lower() in hdf5.SUFFIXES and not path.is_dir()
    return path.with_name(f"{path.name}.parts") if is_single_file else path
