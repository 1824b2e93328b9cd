"""Which episodes of a dataset a policy has not learned from."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from imitate.core.errors import InputError
from imitate.data.dataset import Dataset
from imitate.data.formats import own
from imitate.data.reading import Reading
from imitate.learn.gathering import read_steps
from imitate.policy.file import Source
from imitate.policy.inputs import choose_inputs
from imitate.policy.policy import Policy


def common_reading(policies: list[Policy], given: dict[str, Any]) -> dict[str, Any]:
    """The keywords for `open_dataset`: those that are given, and otherwise training's."""
    reading = {name: value for name, value in given.items() if value}
    for name in {field.name for field in fields(Reading)} - reading.keys() - {"skip_bad"}:
        values = [policy.origin.training.get(name) for policy in policies]
        if any(value != values[0] for value in values):
            raise InputError(
                f"the policies were trained with different --{name.replace('_', '-')}, so their "
                "errors cannot be compared. Evaluate each on its own."
            )
        reading[name] = values[0]
    return reading


def sound_ids(dataset: Dataset) -> list[str]:
    """All but the unfinished episodes and those marked as bad."""
    return [name for name in dataset.ids(partial=False) if dataset.marks.get(name) != "bad"]


def held_out_ids(dataset: Dataset, policy: Policy, name: str) -> set[str] | None:
    """Those known to be held out from the policy, or None if `dataset` is no training set of it."""
    found = [_held_out(dataset, source, policy, name) for source in policy.origin.datasets]
    known = [ids for ids in found if ids is not None]
    return set.intersection(*known) if known else None


def _held_out(dataset: Dataset, source: Source, policy: Policy, name: str) -> set[str] | None:
    mask, obs = (policy.origin.training.get(key) for key in ("mask", "obs"))
    # What training may have read: marks can have been made before it, or after.
    selections = [dataset.ids(partial=False), sound_ids(dataset)]
    if mask in dataset.masks:
        selections = [dataset.ids(mask)]
    is_named = source.name == dataset.path.absolute().name
    held_out, counts = set(source.held_out), [len(ids) for ids in selections]

    if is_named and mask in dataset.masks and _is_same(dataset, selections[0], source, obs):
        return held_out | set(dataset.ids()).difference(selections[0])
    # Our own ids are permanent, whereas other formats number the episodes anew in each edit.
    if dataset.format == own.FORMAT and (is_named or held_out.intersection(dataset.ids())):
        return held_out
    if is_named and min(counts) <= source.episodes <= max(counts):
        return held_out
    if is_named:
        raise InputError(
            f"{name} learned from {source.episodes:,} episodes of a dataset called {source.name}, "
            f"but {dataset.path} has other episodes, so the held-out ones cannot be told. Give it "
            "as it was or, if the two share no episodes, rename it."
        )
    if any(_is_same(dataset, ids, source, obs) for ids in set(map(tuple, selections))):
        raise InputError(
            f"{dataset.path} is a copy of {source.name}, which {name} learned from, and may number "
            f"its episodes differently. Give {source.name} itself."
        )
    return None


def _is_same(dataset: Dataset, ids: Sequence[str], source: Source, obs: str | None) -> bool:
    """Whether these episodes hold the very numbers that training read."""
    chosen = [(replace(dataset, masks={"chosen": list(ids)}), "chosen")]
    # Training takes its digest before it drops the inputs that copy the action.
    return len(ids) == source.episodes and any(
        read_steps(chosen, choose_inputs(dataset.spec, text)).sources[0].sha256 == source.sha256
        for text in (obs, None)
    )
