"""Reads a LeRobot dataset, v2.0, v2.1 or v3.0, from a local folder."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from imitate.core.episode import Episode, Series
from imitate.core.errors import InputError
from imitate.core.progress import log
from imitate.core.spec import Array, Feature, Spec
from imitate.data import lfs
from imitate.data.dataset import Dataset, Entry
from imitate.data.flat import is_observed
from imitate.data.formats import companion, lerobot_meta
from imitate.data.formats.guards import explained, inside, require_modest
from imitate.data.formats.lazy_frames import LazyFrames, decode_picture
from imitate.data.formats.lerobot_meta import BOOKKEEPING, INFO, Place
from imitate.data.implied import NO_ACTION, no_actions
from imitate.data.reading import Reading

REWARD, SUCCESS = "next.reward", "next.success"


@dataclass(frozen=True)
class Contents:
    root: Path
    spec: Spec
    rate: float
    numbers: dict[str, Feature]
    """The columns that are read with the episode, which is all but images."""
    action: str | None
    places: dict[str, Place]


def recognises(path: Path) -> bool:
    return (path / INFO).is_file()


def open_dataset(path: Path, reading: Reading) -> Dataset:
    with explained(path / INFO):
        info = lerobot_meta.read_info(path)
        places = lerobot_meta.places(path, info)
        features = {
            key: feature
            for key, described in info["features"].items()
            if (feature := lerobot_meta.feature(described, f"{path / INFO}: '{key}'"))
        }
        for camera in places[0].videos:
            if not any(_is_video(path / place.videos[camera][0]) for place in places):
                log.warning("%s: '%s' is left out, since its videos are absent.", path, camera)
                del features[camera]
        action = next(filter(features.__contains__, ("action", "actions")), None)
        observations = _observed(features, action)
        unseen = [k for k in features if k not in (*observations, *BOOKKEEPING)]
        if listed := ", ".join(k for k in unseen if not k.startswith(("next.", "action"))):
            log.info("%s: these are extras, not observations: %s.", path, listed)
        rate = float(info["fps"])
        spec = Spec(observations, features[action] if action else NO_ACTION, rate=rate)
        by_id = {f"episode_{place.index}": place for place in places}
        masks = _splits(info.get("splits") or {}, by_id)
    numbers = {key: feature for key, feature in features.items() if feature.kind != "image"}
    found = Dataset(
        path=path,
        format="lerobot",
        spec=spec,
        task=None,
        entries=[Entry(name, place.steps, place.success) for name, place in by_id.items()],
        masks=masks,
        load=functools.partial(_read, Contents(path, spec, rate, numbers, action, by_id)),
    )
    return companion.restored(found, path / "meta")


def _is_video(path: Path) -> bool:
    return path.is_file() and not lfs.is_pointer(path)


def _observed(features: dict[str, Feature], action: str | None) -> dict[str, Feature]:
    """Labels, outcomes and other forms of the action would give it away, so they are extras."""
    vectors = [k for k, feature in features.items() if feature.kind != "image"]
    if any(key.startswith("observation") for key in vectors):
        unseen = [key for key in vectors if not key.startswith("observation")]
    else:  # LeRobot's convention is not followed, as in openpi's datasets.
        prefixes = ("next.", "action") if action else ("next.",)
        unseen = [
            key for key in vectors if key.startswith(prefixes) or not is_observed(key, features)
        ]
    return {k: v for k, v in features.items() if k not in (*unseen, *BOOKKEEPING, action)}


def _splits(splits: dict[str, Any], places: dict[str, Place]) -> dict[str, list[str]]:
    masks = {}
    for name, span in splits.items():
        start, _, stop = str(span).partition(":")
        if start.isdecimal() and stop.isdecimal():
            masks[name] = [
                k for k, place in places.items() if int(start) <= place.index < int(stop)
            ]
    return masks


def _read(contents: Contents, episode_id: str) -> Episode:
    from imitate.data.formats.arrow_columns import to_array
    from imitate.data.formats.lerobot_tables import episode_rows, read_rows

    root, spec = contents.root, contents.spec
    place = contents.places[episode_id]
    path = root / place.table
    lfs.require_content(path)
    with explained(f"{path}, which holds {episode_id},"):
        rows = episode_rows(path, place.index)
        if len(rows) != place.steps or not len(rows):
            raise InputError(
                f"{path} has {len(rows)} rows of {episode_id}, whose 'length' in {root / 'meta'} "
                f"is {place.steps}. Copy the dataset again, or add --skip-bad."
            )
        for key, feature in contents.numbers.items():
            require_modest(f"{path}: '{key}'", (len(rows), *feature.shape), feature.dtype)
        tables = list(read_rows(path, tuple(contents.numbers), rows))
        numbers = {
            key: np.concatenate([to_array(table[key], feature, key) for table in tables])
            for key, feature in contents.numbers.items()
        }
        times = numbers["timestamp"].ravel().astype(float)

    observations: dict[str, Series] = {}
    for key, feature in spec.observations.items():
        if key in numbers:
            observations[key] = numbers[key]
        elif key in place.videos:
            video, start = root / place.videos[key][0], place.videos[key][1]
            if not _is_video(video):
                raise InputError(
                    f"{video}, the '{key}' of {episode_id}, is absent. Download it, or add "
                    "--skip-bad."
                )
            fetch = functools.partial(_video_frames, video, start + times, contents.rate)
            observations[key] = LazyFrames(f"{video} ('{key}')", len(rows), feature, fetch)
        else:
            fetch = functools.partial(_table_frames, root, path, key, feature, rows)
            observations[key] = LazyFrames(f"{path} ('{key}')", len(rows), feature, fetch)
    used = {*observations, *BOOKKEEPING, contents.action, REWARD}
    return Episode(
        observations=observations,
        actions=numbers[contents.action] if contents.action else no_actions(len(rows)),
        rewards=numbers[REWARD].ravel() if REWARD in numbers else None,
        success=bool(numbers[SUCCESS].any()) if SUCCESS in numbers else None,
        timestamps=times,
        extras={key: values for key, values in numbers.items() if key not in used},
    )


def _video_frames(path: Path, times: Array, rate: float, steps: Array) -> Iterator[Array]:
    from imitate.data.formats import mp4

    return mp4.frames_at(path, times[steps], rate)


def _table_frames(
    root: Path, path: Path, key: str, feature: Feature, rows: Array, steps: Array
) -> Iterator[Array]:
    from imitate.data.formats.arrow_columns import to_array
    from imitate.data.formats.lerobot_tables import read_rows

    for table in read_rows(path, (key,), rows[steps]):
        if not str(table[key].type).startswith("struct"):
            yield from to_array(table[key], feature, key)
            continue
        for cell in table[key].to_pylist():
            encoded = cell["bytes"] or inside(root, cell["path"], f"{path}: '{key}'").read_bytes()
            picture = decode_picture(encoded, feature.shape)
            if picture.dtype != feature.dtype:
                raise InputError(
                    f"{path}: '{key}' holds {picture.dtype} pictures, where LeRobot's are 8-bit. "
                    f"Store them as arrays, or remove the feature from {INFO}."
                )
            yield picture
