"""Which episodes of a dataset a policy has not learned from."""

from dataclasses import fields
from typing import Any

import numpy as np

from imitate.core.errors import InputError
from imitate.data.dataset import Dataset
from imitate.data.reading import Reading
from imitate.learn.gathering import read_steps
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


def unseen_ids(dataset: Dataset, policy: Policy) -> tuple[list[str], bool]:
    """The usable episodes that it was not trained on, and whether there are any that it was."""
    inputs = choose_inputs(dataset.spec, policy.origin.training.get("obs"))
    vectors = tuple(i for i in inputs if dataset.spec.observations[i.name].kind != "image")
    data = read_steps([(dataset, None)], vectors)
    seen = set(data.episodes[np.isin(data.fingerprints(), policy.origin.learned)].tolist())
    return [name for place, name in enumerate(data.episode_ids) if place not in seen], bool(seen)
