"""Reads ALOHA's and ACT's episode files, one or a folder of them, with raw or JPEG images."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from imitate.core.episode import Episode
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Array, Feature, Spec
from imitate.data import hdf5, implied
from imitate.data.boundaries import END_MARKS
from imitate.data.dataset import Dataset, Entry
from imitate.data.episode_groups import Layout, survey, usual_spec
from imitate.data.file_sets import files_in
from imitate.data.flat import role_of
from imitate.data.formats.lazy_frames import JPEG_START, PNG_START, LazyFrames, decode_as_stored
from imitate.data.hdf5 import Blobs, Group, LayoutError
from imitate.data.reading import Reading

LAYOUT = Layout("observations", "action", ("compress_len",))
FILES_TRIED = 3
BASE = "base_action"


def recognises(path: Path) -> bool:
    """Flat files have `observations` too, but `actions` in the plural, or ends of episodes."""
    for file in _files(path)[:FILES_TRIED]:
        if names := hdf5.top_names(file):
            is_flat = "actions" in names or not END_MARKS.isdisjoint(map(role_of, names))
            return "observations" in names and ("compress_len" in names or not is_flat)
    return False


def open_dataset(path: Path, reading: Reading) -> Dataset:
    found = _files(path)
    depth = len(path.parts) - path.is_file()
    files = {"/".join((*file.parts[depth:-1], file.stem)): file for file in found}
    if len(files) < len(found):
        raise InputError(f"{path} has episode files that differ only in suffix. Rename them.")

    def entry(name: str) -> Entry:
        with hdf5.opened(files[name]) as root:
            return Entry(name, LAYOUT.steps(root))

    entries = survey(list(files), entry)
    usual, spec = usual_spec(entries, lambda name: _spec(files[name]))
    with hdf5.opened(files[usual]) as root:
        others = [name for name in LAYOUT.observed(root)[1] if name not in spec.observations]
        if reading.actions is None and BASE in root and root.numbers(BASE).read().any():
            log.warning("%s: the base moves too. Add --actions action,%s to learn it.", path, BASE)
    implied.note_passed_over(path, others)
    load = functools.partial(_read, spec, files)
    return Dataset(path, "aloha", spec, None, entries, {}, load)


def _files(path: Path) -> list[Path]:
    return files_in(path, hdf5.SUFFIXES) if path.is_dir() else [path]


def _spec(file: Path) -> Spec:
    with hdf5.opened(file) as root:
        spec, decoded = LAYOUT.spec(root), {}
        for name, blobs in _encoded(root).items():
            first = _decode(blobs, 0)
            decoded[name] = Feature("image", first.shape, first.dtype.name)
    return replace(spec, observations=spec.observations | decoded)


def _encoded(root: Group) -> dict[str, Blobs]:
    """The compressed cameras, told by their contents: not every recorder sets `compress`."""
    if not root.is_group(LAYOUT.observations):
        return {}
    numbers, others = LAYOUT.observed(root)
    rows = [name for name, a in numbers.items() if len(a.shape) == 2 and a.dtype == np.uint8]
    found = {}
    for name in rows + others:
        blobs = root.group(LAYOUT.observations).blobs(name)
        is_camera = name.startswith("images/") and name in rows
        if len(blobs) and (is_camera or blobs[0].startswith((JPEG_START, PNG_START))):
            found[name] = blobs
    return found


def _decode(blobs: Blobs, step: int) -> Array:
    import cv2

    try:
        # ALOHA hands OpenCV its RGB frames as they are, so RGB is what comes back.
        return np.atleast_3d(decode_as_stored(blobs[step]))
    except (ValueError, cv2.error):
        raise LayoutError(
            f"{blobs.name} is not a whole JPEG or PNG image at step {step}. Copy the file again, "
            "or leave it out with --skip-bad."
        ) from None


def _read(spec: Spec, files: dict[str, Path], name: str) -> Episode:
    with hdf5.opened(files[name]) as root:
        cameras = {
            key: LazyFrames(
                f"{files[name]}: '{key}'",
                len(blobs),
                feature,
                functools.partial(_frames, files[name], key),
            )
            for key, blobs in _encoded(root).items()
            if (feature := spec.observations.get(key))
        }
        plain = {key: f for key, f in spec.observations.items() if key not in cameras}
        episode = LAYOUT.read(files[name], replace(spec, observations=plain), root)
    return replace(episode, observations={**episode.observations, **cameras})


def _frames(file: Path, name: str, steps: Array) -> Iterator[Array]:
    with hdf5.opened(file) as root:
        blobs = root.group(LAYOUT.observations).blobs(name)
        for step in steps.tolist():
            yield _decode(blobs, step)
