"""`imitate data edit`"""

import functools
import re
from dataclasses import dataclass, replace
from itertools import pairwise, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from imitate.core.errors import InputError, require_between
from imitate.core.seeds import LARGEST

if TYPE_CHECKING:
    from imitate.data.dataset import Dataset


@dataclass(frozen=True)
class Edit:
    dataset: str
    episodes: int
    steps: int
    dropped: list[str]
    """The ids that the episodes had in their sources."""
    source_steps: int
    masks: dict[str, int]
    held_out: str | None
    """The second dataset of a split. Its episodes and steps are not counted above."""
    held_out_episodes: int


def data_edit(
    *datasets: str | Path,
    out: str | Path,
    drop: str | None = None,
    drop_bad: bool = False,
    drop_flagged: str | None = None,
    only_successes: bool = False,
    mask: str | None = None,
    shift_actions: int = 0,
    trim_idle: bool = False,
    rename: str | None = None,
    resample: float | None = None,
    action_modes: str | None = None,
    split: float | None = None,
    held_out: str | Path | None = None,
    seed: int = 0,
    to: Literal["hdf5", "lerobot", "minari"] = "hdf5",
    overwrite: bool = False,
    **reading: Any,
) -> Edit:
    """Write a changed copy of a dataset, or merge several. The sources stay as they are.

    Args:
        datasets: Datasets in any format. Several are merged, in this order.
        out: The new dataset: one file if the name ends in .hdf5 or .h5, and otherwise a folder.
        drop: The ids of episodes to leave out, with commas between them.
        drop_bad: Leave out the episodes that are marked as bad.
        drop_flagged: Leave out the episodes in which `data info` finds these, with commas between:
            damaged, partial, failed, duplicate, outlier, gaps, frozen, idle, constant.
        only_successes: Keep only the episodes that are known to have succeeded.
        mask: Keep only the episodes in this mask.
        shift_actions: Move every action this many steps later, or earlier if it is negative.
        trim_idle: Cut the steps before anything happens, and all but half a second of those after.
        rename: New names for observations, as in OLD=NEW,OLD=NEW.
        resample: The new, lower rate, in steps a second.
        action_modes: What the action means, if the dataset does not say: absolute, delta, velocity
            or effort, or one for each part with its size, as in delta:6,absolute:1.
        split: The share of episodes to hold out, at random. They get the mask valid, and the rest
            the mask train.
        held_out: With --split, write the held-out episodes to this second dataset instead.
        seed: Decides the split.
        to: The format to write.
        overwrite: Replace a dataset that is there already, once the new one is complete.
    """
    from imitate.data import edits, resampling
    from imitate.data.merging import merge
    from imitate.data.opening import open_dataset
    from imitate.data.writing import write_dataset

    require_between("resample", resample, 0.01, 10_000)
    require_between("seed", seed, 0, LARGEST)
    if not datasets:
        raise InputError("there is nothing to edit. Give a dataset: imitate data edit DATASET …")
    if not (0 < split < 1 if split is not None else held_out is None):
        raise InputError("--split needs the share to hold out, between 0 and 1: --split 0.1.")
    if shift_actions and resample:
        raise InputError(
            "a step would have two lengths. Shift first, and resample in a second edit."
        )
    outs = [Path(path) for path in (out, held_out) if path is not None]
    _require_apart([Path(path) for path in datasets], outs, overwrite)

    sources = [open_dataset(path, **reading) for path in datasets]
    source_steps = sum(map(_steps, sources))
    names = _new_names(rename)
    edits.require_known("observation", names, {n for s in sources for n in s.spec.observations})
    sources = [edits.rename(source, names) for source in sources]
    if action_modes is not None:
        sources = [resampling.with_modes(source, action_modes) for source in sources]
    # Episodes are chosen as they were recorded, and rates may differ until they are resampled.
    whole = merge([_at_unknown_rate(s) for s in sources] if resample and sources[1:] else sources)
    kept = _chosen(whole, _items(drop), _items(drop_flagged), drop_bad, only_successes, mask)
    if resample is not None:
        sources = [resampling.resample(source, resample) for source in sources]

    edited = edits.keep(merge(sources), kept)
    edited = edits.shift_actions(edited, shift_actions) if shift_actions else edited
    edited = edits.trim_idle(edited) if trim_idle else edited
    train, valid = edits.split(edited, split, seed) if split else (kept, [])
    is_same = len(sources) == 1 and resample is None
    write = functools.partial(write_dataset, to=to, overwrite=overwrite, same_environment=is_same)
    if held_out is not None:
        write(edits.keep(edited, valid), Path(held_out))
        edited = edits.keep(edited, train)
    elif split:
        edited = replace(edited, masks=edited.masks | {"train": train, "valid": valid})
    write(edited, Path(out))
    return Edit(
        dataset=str(out),
        episodes=len(edited.entries),
        steps=_steps(edited),
        dropped=edits.keep(whole, set(whole.ids()).difference(kept)).ids(),
        source_steps=source_steps,
        masks={name: len(ids) for name, ids in edited.masks.items()},
        held_out=None if held_out is None else str(held_out),
        held_out_episodes=len(valid),
    )


def _chosen(
    dataset: "Dataset",
    drop: list[str],
    flags: list[str],
    drop_bad: bool,
    only_successes: bool,
    mask: str | None,
) -> list[str]:
    from imitate.data.edits import require_known
    from imitate.data.findings import Flag
    from imitate.data.inspection import Inspection

    require_known("episode", drop, set(dataset.ids()))
    require_known("flag", flags, get_args(Flag))
    ids, unwanted = dataset.ids(mask), set(drop)
    if drop_bad:
        unwanted |= {name for name, mark in dataset.marks.items() if mark == "bad"}
    if only_successes:
        if all(entry.success is None for entry in dataset.entries):
            raise InputError(
                f"{dataset.path} does not say which episodes succeeded. Mark the failures as bad "
                "in `imitate data view`, and use --drop-bad."
            )
        unwanted |= {entry.id for entry in dataset.entries if not entry.success}
    if flags:
        inspection = Inspection(dataset)
        inspection.run()
        flagged = inspection.flagged()
        unwanted |= {name for flag in flags for name in flagged.get(flag, ())}
    if not (kept := [name for name in ids if name not in unwanted]):
        raise InputError("that would leave no episode, so nothing is written. Drop fewer.")
    return kept


def _require_apart(sources: list[Path], outs: list[Path], overwrite: bool) -> None:
    """The writer knows only one source and one result, and hears of them after the long passes."""
    for out, other in [*product(outs, sources), *pairwise(outs)]:
        first, second = out.resolve(), other.resolve()
        if first.is_relative_to(second) or second.is_relative_to(first):
            raise InputError(f"writing {out} would change {other}. Choose another name.")
    for out in outs:
        if not overwrite and (out.is_file() or any(out.glob("*"))):
            raise InputError(f"{out} already exists. Choose another name, or add --overwrite.")


def _new_names(text: str | None) -> dict[str, str]:
    names = {}
    for item in _items(text):
        old, _, new = (part.strip() for part in item.partition("="))
        if old in names or not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", new):
            raise InputError(
                f"cannot rename '{item}'. Write OLD=NEW once for each observation, with letters, "
                "digits, _, -, / and dots in the new name."
            )
        names[old] = new
    return names


def _items(text: str | None) -> list[str]:
    return [item.strip() for item in (text or "").split(",") if item.strip()]


def _at_unknown_rate(dataset: "Dataset") -> "Dataset":
    return replace(dataset, spec=replace(dataset.spec, rate=None))


def _steps(dataset: "Dataset") -> int:
    return sum(entry.steps for entry in dataset.entries)
