"""From a Dataset to a new one on disk, in any format that we write."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal, get_args

from imitate.core.episode import Episode
from imitate.core.errors import InputError, UnavailableError, unknown
from imitate.core.files import require_writable, writing, written_aside
from imitate.core.progress import progress_bar
from imitate.data import hdf5
from imitate.data.annotations import ANNOTATIONS
from imitate.data.dataset import Dataset
from imitate.data.formats import folder, lerobot, minari, minari_writer
from imitate.data.formats.robomimic_environment import copy_environment
from imitate.data.opening import open_dataset
from imitate.data.store import Store, pack, save_mark, save_mask

Format = Literal["hdf5", "lerobot", "minari"]


def write_dataset(
    dataset: Dataset, dest: Path, to: Format, *, overwrite: bool, same_environment: bool = False
) -> None:
    """One episode at a time. `dest` appears whole or not at all.

    `same_environment` says that all episodes come from `dataset.path`, under their own ids and at
    their own rate, so that what it says of its simulator is still true.
    """
    if to not in get_args(Format):
        raise unknown("format", to, get_args(Format))
    source, target = dataset.path.resolve(), dest.resolve()
    if target.is_relative_to(source) or source.is_relative_to(target):
        raise InputError(f"writing {dest} would change its source, {dataset.path}. Name another.")
    is_packed = dest.suffix.lower() in hdf5.SUFFIXES
    if is_packed and to != "hdf5":
        raise InputError(f"a {to} dataset is a folder, but {dest} names a file. Drop its suffix.")
    with progress_bar("writing", len(dataset.entries), "episodes") as bar:

        def counted(episode_id: str) -> Episode:
            bar.update()
            return dataset.load(episode_id)

        watched = replace(dataset, load=counted)
        if is_packed:
            require_writable(dest, overwrite=overwrite)
            with written_aside(dest) as aside:
                pack(watched, aside)
                if same_environment:
                    copy_environment(dataset, aside)
        else:
            write = _folder_writer(to)
            with _folder_aside(dest, overwrite) as aside:
                write(watched, aside)
    # What was said of the episodes that have been replaced is not true of these.
    if overwrite:
        with writing(dest):
            Path(f"{target}.{ANNOTATIONS}").unlink(missing_ok=True)


def _folder_writer(to: Format) -> Callable[[Dataset, Path], None]:
    if to != "lerobot":
        return minari_writer.write if to == "minari" else _write_ours
    try:
        from imitate.data.formats import lerobot_writer
    except ModuleNotFoundError as error:
        raise UnavailableError(
            f"writing for LeRobot needs {error.name}, which is not installed. In your clone of "
            "Imitate, run: pip install '.[formats]'"
        ) from error
    return lerobot_writer.write


def _write_ours(dataset: Dataset, path: Path) -> None:
    masks = {name: dataset.ids(name) for name in dataset.masks}
    store = Store(path, dataset.spec, dataset.task)
    new_ids = {old: store.append(dataset.read(old)) for old in dataset.ids()}
    written = open_dataset(path)
    for name, ids in masks.items():
        save_mask(written, name, map(new_ids.__getitem__, ids))
    for old in dataset.marks.keys() & new_ids.keys():
        save_mark(written, new_ids[old], dataset.marks[old])


@contextmanager
def _folder_aside(dest: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a hidden, empty folder named like `dest`, which it becomes if the block ends well."""
    with writing(dest):
        _require_replaceable(dest, overwrite)
        target = dest.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", ".", target.parent) as hidden:
            new, old = Path(hidden, "new", target.name), Path(hidden, "old")
            new.mkdir(parents=True)
            yield new
            for path in filter(Path.is_file, new.rglob("*")):
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            # Hours may have passed since the first look.
            _require_replaceable(dest, overwrite)
            try:
                if target.exists():
                    target.rename(old)
                new.rename(target)
            finally:
                if old.exists() and not target.exists():
                    old.rename(target)


def _require_replaceable(dest: Path, overwrite: bool) -> None:
    if not dest.exists() or (dest.is_dir() and not any(dest.iterdir())):
        return
    if not overwrite:
        raise InputError(f"{dest} already exists. Choose another name, or add --overwrite.")
    is_ours = (dest / folder.EPISODES).is_dir() and (dest / folder.INDEX).is_file()
    is_minari = minari.recognises(dest) and [path.name for path in dest.glob("[!.]*")] == ["data"]
    if not (is_ours or is_minari or lerobot.recognises(dest)):
        raise InputError(
            f"{dest} is not a dataset's folder, so even --overwrite leaves it alone. Choose "
            "another name, or remove it yourself."
        )
