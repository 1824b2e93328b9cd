"""What is wrong with a dataset."""

from collections.abc import Iterator

import numpy as np

from imitate.core.errors import InputError
from imitate.core.spec import Arrays
from imitate.data.dataset import Dataset

LARGEST_VALUE = 1e18
"""Beyond this, squares overflow the 32-bit numbers that networks use."""


def require_finite(dataset: Dataset, episode_id: str, arrays: Arrays) -> None:
    for name, values in arrays.items():
        if (
            values.dtype.kind == "f"
            and (bad := ~(np.abs(values, dtype=float) < LARGEST_VALUE)).any()
        ):
            where = tuple(np.argwhere(bad)[0])
            value = "NaN" if np.isnan(values[where]) else f"{values[where]:g}"
            raise InputError(
                f"{dataset.path}: '{name}' is {value} in episode {episode_id} at step {where[0]}. "
                "Repair or remove that episode, or leave it out with --mask."
            )


def episode_problem(dataset: Dataset, episode_id: str) -> str | None:
    """The first thing wrong with an episode. Images are left unread."""
    try:
        episode = dataset.read(episode_id)
        arrays = {
            name: episode.observations[name][:]
            for name, feature in dataset.spec.observations.items()
            if feature.kind != "image"
        }
        arrays["actions"] = episode.actions
        if episode.rewards is not None:
            arrays["rewards"] = episode.rewards
        require_finite(dataset, episode_id, arrays)
    except InputError as error:
        return str(error)
    return None if len(episode) else f"{dataset.path}: episode {episode_id} has no steps."


def mask_problems(dataset: Dataset) -> Iterator[str]:
    for mask in dataset.masks:
        try:
            dataset.ids(mask)
        except InputError as error:
            yield str(error)
