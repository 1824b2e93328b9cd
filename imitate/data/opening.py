"""From a path to a Dataset, whatever its format."""

import importlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from imitate.core.errors import InputError, UnavailableError
from imitate.core.files import require_exists
from imitate.core.progress import log, progress_bar
from imitate.data.dataset import Dataset
from imitate.data.formats import folder, robomimic
from imitate.data.reading import Reading

FORMATS: tuple[str, ...] = ()
"""Modules of `imitate.data.formats`, each with `recognises(path)` and `open_dataset(path,
reading)`. The first that recognises a path reads it."""
OPTIONAL_LIBRARIES = ("av", "pyarrow", "rosbags", "zarr")


def open_dataset(path: str | Path, **reading: Any) -> Dataset:
    """Open a dataset in any format. Episodes stay on disk until they are read.

    The keywords are the fields of `imitate.data.reading.Reading`.
    """
    path, options = Path(path), Reading(**reading)
    require_exists(path, "dataset")
    try:
        dataset = _as_stored(path, options)
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        if library not in OPTIONAL_LIBRARIES:
            raise
        raise UnavailableError(
            f"reading {path} needs {library}, which is not installed. In your clone of Imitate, "
            "run: pip install '.[formats]'"
        ) from error
    return _without_bad_episodes(dataset) if options.skip_bad else dataset


def require_trainable(dataset: Dataset) -> None:
    """Refuse a dataset that lacks actions or observations, saying how to get them."""
    if not dataset.spec.action.size:
        raise InputError(f"{dataset.path} has no actions. Name them with --actions.")
    if not dataset.spec.observations:
        raise InputError(f"{dataset.path} has no observations. Record them too.")


def _as_stored(path: Path, reading: Reading) -> Dataset:
    for name in FORMATS:
        module = importlib.import_module(f"imitate.data.formats.{name}")
        if module.recognises(path):
            return module.open_dataset(path, reading)
    return folder.open_folder(path) if path.is_dir() else robomimic.open_file(path)


def _without_bad_episodes(dataset: Dataset) -> Dataset:
    from imitate.data.checks import episode_problem

    bad = set()
    with progress_bar("checking", len(dataset.entries), "episodes") as bar:
        for episode_id in dataset.ids():
            if problem := episode_problem(dataset, episode_id):
                log.warning("Skipping episode %s. %s", episode_id, problem)
                bad.add(episode_id)
            bar.update()
    return replace(dataset, entries=[entry for entry in dataset.entries if entry.id not in bad])
