"""From a path to a Dataset, whatever its format."""

import importlib
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from imitate.core.errors import MOST_NAMES_LISTED, InputError, UnavailableError
from imitate.core.files import require_exists
from imitate.core.progress import log, progress_bar
from imitate.data import hdf5, lfs
from imitate.data.actions import candidates, with_actions
from imitate.data.annotations import annotated
from imitate.data.dataset import Dataset
from imitate.data.file_sets import files_in, open_all
from imitate.data.formats import folder
from imitate.data.formats.lazy_frames import batches
from imitate.data.reading import Reading

FORMATS = (
    "lerobot",
    "minari",
    "zarr_replay",
    "rosbag",
    "npz",
    "csv_table",
    "robomimic",
    "maniskill",
    "aloha",
    "d4rl",
)
"""Modules of `imitate.data.formats`, each with `recognises(path)` and `open_dataset(path,
reading)`. The first that recognises a path reads it."""
FILE_SETS = (hdf5.SUFFIXES, (".npz",), (".csv", ".tsv"))
"""The suffixes of files that make one dataset when they share a folder."""
OPTIONAL_LIBRARIES = ("av", "pyarrow", "rosbags", "zarr")
FLAT_FORMATS = ("csv", "d4rl", "npz")


def open_dataset(path: str | Path, **reading: Any) -> Dataset:
    """Open a dataset in any format. Episodes stay on disk until they are read.

    The keywords are the fields of `imitate.data.reading.Reading`.
    """
    path, options = Path(path), Reading(**reading)
    require_exists(path, "dataset")
    try:
        dataset = annotated(_as_stored(path, options))
    except ModuleNotFoundError as error:
        library = str(error.name).partition(".")[0]
        if library not in OPTIONAL_LIBRARIES:
            raise
        raise UnavailableError(
            f"reading {path} needs {library}, which is not installed. In your clone of Imitate, "
            "run: pip install '.[formats]'"
        ) from error
    if options.topics is not None and not dataset.format.startswith("ros"):
        raise InputError(f"{path} is not a ROS bag. Leave out --topics.")
    if options.episode_steps and dataset.format not in FLAT_FORMATS:
        raise InputError(f"{path} keeps its episodes apart already. Leave out --episode-steps.")
    if options.rate is not None:
        dataset = _at_rate(dataset, options.rate)
    if options.actions is not None:
        dataset = with_actions(dataset, options.actions)
    return _without_bad_episodes(dataset) if options.skip_bad else dataset


def require_trainable(dataset: Dataset) -> None:
    """Refuse a dataset that lacks actions or observations, saying how to get them."""
    lacks = []
    if not dataset.spec.action.size:
        names = ", ".join(list(candidates(dataset))[:MOST_NAMES_LISTED])
        cure = (
            "Name the arrays that hold them with --actions A,B, or take an array's next value "
            f"with --actions next:NAME. It has: {names}."
        )
        lacks.append(f"has no actions. {cure if names else 'Record the commands as well.'}")
    if not dataset.spec.observations:
        cure = {
            "robosuite": "Make them by replaying its states in robosuite. From version 1.0 on, "
            "robomimic's convert_robosuite.py and dataset_states_to_obs.py do that.",
            "maniskill": "Make them from its simulator states with: python -m "
            "mani_skill.trajectory.replay_trajectory --traj-path FILE --save-traj --obs-mode state",
        }.get(dataset.format, "Record what the robot senses, apart from its actions.")
        lacks.append(f"has no observations. {cure}")
    if lacks:
        raise InputError(f"{dataset.path} {' It also '.join(lacks)}")


def _as_stored(path: Path, reading: Reading) -> Dataset:
    if (path / folder.EPISODES).is_dir():
        return folder.open_folder(path)
    lfs.require_content(path)
    for name in FORMATS:
        module = importlib.import_module(f"imitate.data.formats.{name}")
        if module.recognises(path):
            return module.open_dataset(path, reading)
    if not path.is_dir():
        with hdf5.opened(path) as root:  # This says why a file is not sound HDF5.
            raise hdf5.LayoutError(
                f"it holds {', '.join(root.names()[:8]) or 'nothing'}, which is no layout in "
                "docs/formats.md. Write arrays called observations, actions and terminals."
            )
    is_part_of_ours = path.name == folder.EPISODES and (path.parent / folder.INDEX).exists()
    for suffixes in () if is_part_of_ours else FILE_SETS:
        if files := files_in(path, suffixes):
            return open_all(path, files, lambda file: _as_stored(file, reading))
    return folder.open_folder(path)  # This says that there are no episodes.


def _at_rate(dataset: Dataset, rate: float) -> Dataset:
    stated = dataset.spec.rate
    if stated is None:
        return replace(dataset, spec=replace(dataset.spec, rate=rate))
    if not math.isclose(stated, rate, rel_tol=0.01):
        raise InputError(
            f"{dataset.path} says that its rate is {stated:g} Hz, not {rate:g}. Leave out --rate, "
            "or resample it with `imitate data edit`."
        )
    return dataset


def _without_bad_episodes(dataset: Dataset) -> Dataset:
    from imitate.data.checks import episode_problem

    bad = {}
    with progress_bar("checking", len(dataset.entries), "episodes") as bar:
        for episode_id in dataset.ids():
            problem = episode_problem(dataset, episode_id) or _frame_problem(dataset, episode_id)
            if problem:
                bad[episode_id] = problem
            bar.update()
    if bad and len(bad) == len(dataset.entries):
        raise InputError(f"every episode is bad, so none is left. {next(iter(bad.values()))}")
    for episode_id, problem in bad.items():
        log.warning("Skipping %s: %s", episode_id, problem)
    return replace(
        dataset,
        entries=[entry for entry in dataset.entries if entry.id not in bad],
        masks={name: [i for i in ids if i not in bad] for name, ids in dataset.masks.items()},
    )


def _frame_problem(dataset: Dataset, episode_id: str) -> str | None:
    cameras = [name for name, f in dataset.spec.observations.items() if f.kind == "image"]
    try:
        observations = dataset.read(episode_id).observations if cameras else {}
        for name in cameras:
            for _ in batches(observations[name], observations[name].shape[0]):
                pass
    except InputError as error:
        return str(error)
    return None
